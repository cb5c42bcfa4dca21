// Lists and JSON values within a flag's text.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
#include <vector>

namespace fitd::fitctl {

// Splits at the commas that are outside double quotes, brackets and braces. The quotes stay.
std::vector<std::string> SplitAtCommas(const std::string& text);

// JSON where `text` parses as JSON, and else a string.
google::protobuf::Value ParseValue(const std::string& text);

}  // namespace fitd::fitctl
