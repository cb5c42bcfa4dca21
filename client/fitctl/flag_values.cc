#include "client/fitctl/flag_values.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include "client/fitctl/text/terminal.h"
#include "fitd/data.h"

namespace fitd::fitctl {

std::vector<std::string> SplitAtCommas(const std::string& text) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  int depth = 0;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '[' || c == '{')) ++depth;
    if (!quoted && (c == ']' || c == '}') && depth > 0) --depth;
    if (c == ',' && !quoted && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

google::protobuf::Value ParseValue(const std::string& text) {
  google::protobuf::Value value;
  if (!google::protobuf::util::JsonStringToMessage(text, &value).ok()) value.set_string_value(text);
  return value;
}

google::protobuf::Value ParseHyperparameter(const std::string& text) {
  google::protobuf::Value value = ParseValue(text);
  if (value.number_value() == 1 && text.find_first_of(".eE") != std::string::npos)
    value.set_string_value(client::kDecimalOne);
  return value;
}

std::vector<std::string> ColumnNames(const std::string& flag,
                                     const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string& name : SplitAtCommas(list)) {
      if (name.empty()) FailUsage(fmt::format("{} has an empty name in \"{}\"", flag, list));
      const bool quoted = name.size() > 2 && name.starts_with('"') && name.ends_with('"');
      names.push_back(quoted ? name.substr(1, name.size() - 2) : name);
    }
  }
  return names;
}

}  // namespace fitd::fitctl
