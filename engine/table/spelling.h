// The text of cells and names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fitd {

// Without surrounding spaces, tabs, line ends and no-break spaces.
std::string_view Trim(std::string_view text);

// Whether `text` is UTF-8 without NUL bytes, which betray UTF-16 or a binary file.
bool IsValidText(std::string_view text);

// A key that is equal for texts that differ only in surrounding space, Unicode normal form and,
// unless `keep_case`, letter case.
std::string FoldSpelling(std::string_view text, bool keep_case = false);

// FoldSpelling(), which also ignores punctuation at the end and variants such as full-width
// letters.
std::string LooseSpelling(std::string_view text);

// At most 80 bytes: a longer text is cut between two characters, and ends in "...".
std::string Shorten(std::string_view text);

bool AreAllNumbers(const std::vector<std::string>& labels);

// Sorts by value if all are numbers, and else by bytes.
void SortLabels(std::vector<std::string>& labels);

}  // namespace fitd
