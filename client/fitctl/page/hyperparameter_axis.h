// An axis for the values of a hyperparameter, which may be numbers or words.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
#include <vector>

#include "client/fitctl/page/scale.h"

namespace fitd::fitctl {

// Numbers lie where they belong. If any value is not one, all lie side by side, as they first came.
class HyperparameterAxis {
 public:
  HyperparameterAxis(const std::string& key, const std::vector<google::protobuf::Value>& values);

  const Axis& axis() const { return axis_; }
  // Of one of the values.
  double Place(const google::protobuf::Value& value) const;

 private:
  Axis axis_;
};

}  // namespace fitd::fitctl
