#include "engine/features/category_index.h"

#include <algorithm>
#include <cmath>

#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// A key that two ids claim belongs to neither.
template <typename Map, typename Key>
void Claim(Map& map, Key key, int32_t id) {
  const auto [entry, added] = map.emplace(std::move(key), id);
  if (!added && entry->second != id) entry->second = kUnseenCode;
}

// Codes such as 007, and digits past a double's precision, are not just their value.
std::optional<double> ValueOf(std::string_view category) {
  const std::optional<double> value =
      HasLeadingZero(category) ? std::nullopt : ParseNumber(category);
  return value && std::abs(*value) < 0x1p53 ? value : std::nullopt;
}

}  // namespace

bool AreBooleans(const StringList& spellings) {
  bool has[2] = {};
  std::string letters;
  for (size_t i = 0; i < spellings.size(); ++i) {
    const std::optional<bool> truth = ParseBoolean(spellings[i]);
    if (!truth && !IsMissingMarker(spellings[i])) return false;
    if (spellings[i].size() == 1) letters += FoldSpelling(spellings[i]);
    if (truth) has[*truth ? 1 : 0] = true;
  }
  // Letters such as F, N and T are more likely codes than two spellings of false.
  const bool mixes_letters = letters.find_first_of("tf") != std::string::npos &&
                             letters.find_first_of("yn") != std::string::npos;
  return has[0] && has[1] && !mixes_letters;
}

CategoryIndex::CategoryIndex(std::span<const std::string> spellings, std::span<const int32_t> ids,
                             bool keep_case)
    : keep_case_(keep_case) {
  for (size_t i = 0; i < spellings.size(); ++i) Add(spellings[i], ids[i]);
}

CategoryIndex::CategoryIndex(std::span<const std::string> labels) {
  for (size_t i = 0; i < labels.size(); ++i) Add(labels[i], static_cast<int32_t>(i));
}

void CategoryIndex::Add(const std::string& spelling, int32_t id) {
  exact_.emplace(spelling, id);
  id_count_ = std::max<size_t>(id_count_, id + 1);
  Claim(folded_, FoldSpelling(spelling, keep_case_), id);
  const bool is_code =
      spelling.size() <= 15 && spelling.find_first_not_of("0123456789") == std::string::npos;
  if (const std::optional<double> value = is_code ? ParseNumber(spelling) : ValueOf(spelling))
    Claim(numbers_, *value, id);
  if (const std::optional<bool> truth = ParseBoolean(spelling)) {
    Claim(booleans_, *truth, id);
  } else {
    are_booleans_ = are_booleans_ && (IsMissingMarker(spelling) || spelling == kMissingCategory);
  }
}

int32_t CategoryIndex::Find(std::string_view category, bool is_number) const {
  if (const auto same = exact_.find(absl::string_view(category.data(), category.size()));
      same != exact_.end()) {
    return same->second;
  }
  if (const auto alike = folded_.find(FoldSpelling(category, keep_case_)); alike != folded_.end()) {
    return alike->second;
  }
  if (are_booleans_ && booleans_.size() == 2) {
    if (const std::optional<bool> truth = ParseBoolean(Trim(category))) return booleans_.at(*truth);
  }
  const std::optional<double> value = ValueOf(category);
  const bool whole = value && *value == std::floor(*value) &&
                     category.find_first_of("eE") == std::string_view::npos;
  if (!value || !(is_number || whole)) return kUnseenCode;
  const auto equal = numbers_.find(*value);
  return equal == numbers_.end() ? kUnseenCode : equal->second;
}

std::vector<int32_t> CategoryIndex::FindAll(const Column& column, Rows rows) const {
  std::vector<int32_t> ids;
  FindAll(column, rows, ids);
  return ids;
}

void CategoryIndex::FindAll(const Column& column, Rows rows, std::vector<int32_t>& ids) const {
  ids.assign(column.categories.size(), kUnseenCode);
  const auto find = [&](size_t code) {
    ids[code] = Find(column.categories[code], column.spelled_by_fitd);
  };
  if (ids.size() <= rows.size()) {
    for (size_t code = 0; code < ids.size(); ++code) find(code);
  } else {
    rows.ForEach([&](size_t, size_t row) {
      if (column.codes[row] != kMissingCode) find(column.codes[row]);
    });
  }
}

std::vector<std::string> CategoryIndex::Spellings() const {
  std::vector<std::string> spellings;
  for (const auto& entry : exact_) spellings.push_back(entry.first);
  return spellings;
}

}  // namespace fitd
