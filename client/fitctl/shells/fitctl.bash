# shellcheck shell=bash
_fitctl() {
  # Not COMP_WORDS, which bash has also split at ":", "=" and "@".
  local line=${COMP_LINE:0:COMP_POINT} words candidates candidate
  # shellcheck disable=SC2162 # A backslash keeps a space within its word.
  read -a words <<<"$line"
  [[ $line != *[^\\][[:space:]] ]] || words+=('')

  COMPREPLY=()
  candidates=$("${words[0]/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
  (($? != 3)) || compopt -o default
  # bash replaces only $2, the part of the word after its last split.
  local kept=$((${#words[-1]} - ${#2}))
  while read -r candidate; do
    [[ -z $candidate ]] || COMPREPLY+=("${candidate:kept}")
    [[ $candidate != *= ]] || compopt -o nospace
  done <<<"$candidates"
}
complete -F _fitctl fitctl
