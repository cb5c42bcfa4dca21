// What a table's columns hold, in words.
#pragma once

#include <string>

#include "fitd/v1/profile.pb.h"

namespace fitd::fitctl {

std::string TypeText(const v1::ColumnProfile& profile);
// Empty if there are none.
// What is notable of how the cells are written, as in " (in kg, decimal comma)".
std::string FormatText(const v1::ColumnProfile& profile);
std::string MissingText(const v1::ColumnProfile& profile);
// A column's range, or its most frequent categories.
std::string ContentsText(const v1::ColumnProfile& profile);

}  // namespace fitd::fitctl
