// Between the API's messages and the few types that the layers without protobuf define.
#pragma once

#include <span>

#include "engine/base/params.h"
#include "engine/base/warning.h"
#include "engine/learners/learner.h"
#include "engine/table/table_source.h"
#include "fitd/v1/data.pb.h"
#include "fitd/v1/search.pb.h"
#include "fitd/v1/spec.pb.h"
#include "fitd/v1/status.pb.h"

namespace fitd {

using ValueMap = google::protobuf::Map<std::string, google::protobuf::Value>;

// Whether `value`, or one within it, has no kind set. That is no null: a client sends it when the
// kind's name is misspelled, as Node's gRPC does for number_value in place of numberValue.
bool LacksKind(const google::protobuf::Value& value);
inline constexpr char kLacksKind[] =
    "has no kind set; set one of null_value, number_value, string_value, bool_value, list_value "
    "and struct_value, spelled as your client spells fields";

// A null value counts as not given.
absl::StatusOr<ParamMap> ToParams(const ValueMap& values);
google::protobuf::Value ToValue(const ParamValue& value);
void PutParams(const ParamMap& params, ValueMap& out);

absl::StatusOr<ReadOptions> ToReadOptions(const v1::ReadOptions& options);
v1::ReadOptions ToMessage(const ReadOptions& options);

v1::Task ToMessage(Task task);
v1::Explainability ToMessage(Explainability explainability);

void AddWarnings(std::span<const Warning> warnings,
                 google::protobuf::RepeatedPtrField<v1::Warning>& out);

v1::Error ToMessage(const absl::Status& status);

// Equal messages give equal bytes. Maps are otherwise written in an order that changes between
// runs.
std::string SerializeInOrder(const google::protobuf::MessageLite& message);

}  // namespace fitd
