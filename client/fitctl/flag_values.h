// Lists and JSON values within a flag's text.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
#include <vector>

namespace fitd::fitctl {

// Splits at the commas that are outside double quotes, brackets and braces. The quotes stay.
std::vector<std::string> SplitAtCommas(const std::string& text);

// The names in the `lists` that `flag` was given, such as a,"b, c".
std::vector<std::string> ColumnNames(const std::string& flag,
                                     const std::vector<std::string>& lists);

// JSON where `text` parses as JSON, and else a string.
google::protobuf::Value ParseValue(const std::string& text);

// The same for a hyperparameter, where 1.0 must stay apart from 1.
google::protobuf::Value ParseHyperparameter(const std::string& text);

}  // namespace fitd::fitctl
