#include "client/fitctl/spec_file.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include "client/fitctl/flag_values.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"
#include "fitd/data.h"
#include "fitd/files.h"

namespace fitd::fitctl {
namespace {

using google::protobuf::Value;
using google::protobuf::util::JsonStringToMessage;

// `json` with 0 for each number that is written as 1.0. Strings stay as they are.
std::string ZeroDecimalOnes(const std::string& json) {
  std::string changed;
  for (size_t begin = 0, end = 1; begin < json.size(); begin = end++) {
    if (json[begin] == '"') {
      while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
      changed += json.substr(begin, ++end - begin);
    } else if (std::string_view("-0123456789").find(json[begin]) != std::string_view::npos) {
      end = std::min(json.find_first_not_of("+-.eE0123456789", begin), json.size());
      const std::string number = json.substr(begin, end - begin);
      changed += ParseHyperparameter(number).string_value() == client::kDecimalOne ? "0" : number;
    } else {
      changed += json[begin];
    }
  }
  return changed;
}

// Parsing forgets how a number was written. So the text is parsed again with each 1.0 changed, and
// the hyperparameters that differ are those.
void MarkDecimalOnes(const std::string& json, v1::Spec& spec) {
  v1::Spec changed;
  if (!JsonStringToMessage(ZeroDecimalOnes(json), &changed).ok()) return;
  const auto mark = [](const Value& other, Value& value) {
    if (value.number_value() != other.number_value()) value.set_string_value(client::kDecimalOne);
  };
  const auto mark_map = [&](const auto& others, auto& values) {
    for (auto& [name, value] : values) mark(others.at(name), value);
  };
  const auto mark_dimension = [&](const v1::Dimension& other, v1::Dimension& dimension) {
    for (int i = 0; i < other.values_size(); ++i)
      mark(other.values(i), *dimension.mutable_values(i));
  };
  mark_map(changed.params(), *spec.mutable_params());
  for (int i = 0; i < spec.steps_size(); ++i)
    mark_map(changed.steps(i).options(), *spec.mutable_steps(i)->mutable_options());
  for (int i = 0; i < spec.search().space_size(); ++i)
    mark_dimension(changed.search().space(i), *spec.mutable_search()->mutable_space(i));
  if (spec.diagnosis().has_validation_curve()) {
    mark_dimension(changed.diagnosis().validation_curve(),
                   *spec.mutable_diagnosis()->mutable_validation_curve());
  }
}

}  // namespace

v1::Spec ReadSpec(const std::string& path) {
  constexpr size_t kLargestSpec = 16'000'000;
  client::Source file = client::Source::File(path);
  std::string json;
  std::string piece;
  for (bool more = true; more; json += piece) {
    const absl::StatusOr<bool> read = file.Read(piece);
    if (!read.ok()) Fail(std::string(read.status().message()));
    if (json.size() > kLargestSpec) {
      Fail(fmt::format("\"{}\" is not a spec: it is over {}", path, ByteSize(kLargestSpec)));
    }
    more = *read;
  }
  if (json.starts_with("\xEF\xBB\xBF")) json.erase(0, 3);
  if (!IsUtf8(json)) Fail(fmt::format("\"{}\" is not UTF-8 text; save it as UTF-8", path));
  v1::Spec spec;
  if (const auto status = JsonStringToMessage(json, &spec); !status.ok()) {
    const std::string cause = status.message().ToString();
    Fail(fmt::format("\"{}\" is not a spec: {}", path, cause.substr(0, cause.find('\n'))),
         {R"(A spec looks like: {"targets": ["species"], "params": {"max_depth": 4}})"});
  }
  MarkDecimalOnes(json, spec);
  return spec;
}

}  // namespace fitd::fitctl
