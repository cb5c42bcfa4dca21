#include "client/fitctl/page/hyperparameter_axis.h"

#include <algorithm>

#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {

HyperparameterAxis::HyperparameterAxis(const std::string& key,
                                       const std::vector<google::protobuf::Value>& values)
    : axis_{key} {
  std::vector<double> numbers;
  for (const google::protobuf::Value& value : values) {
    if (value.has_number_value()) numbers.push_back(value.number_value());
  }
  if (numbers.size() == values.size()) {
    axis_.spacing = SpacingFor(numbers);
    if (axis_.spacing == Spacing::kLinear && std::all_of(numbers.begin(), numbers.end(), IsWhole)) {
      axis_.spacing = Spacing::kWhole;
    }
    return;
  }
  for (const google::protobuf::Value& value : values) {
    const std::string name = ShortValueText(value);
    if (std::count(axis_.names.begin(), axis_.names.end(), name) == 0) axis_.names.push_back(name);
  }
}

double HyperparameterAxis::Place(const google::protobuf::Value& value) const {
  const std::vector<std::string>& names = axis_.names;
  if (names.empty()) return value.number_value();
  return static_cast<double>(std::find(names.begin(), names.end(), ShortValueText(value)) -
                             names.begin());
}

}  // namespace fitd::fitctl
