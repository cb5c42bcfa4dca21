#include "server/http/inference_request.h"

#include <absl/strings/numbers.h>
#include <simdjson.h>

#include "engine/base/wording.h"
#include "engine/table/table.h"
#include "server/inference/tensors.h"

namespace fitd {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using Member = simdjson::simdjson_result<element>;

absl::Status Need(simdjson::error_code error, std::string_view what) {
  return error == simdjson::SUCCESS ? absl::OkStatus()
                                    : Error(reason::kInvalidRequest, "the request needs {}", what);
}

// An absent or null member leaves `value` as it is.
template <typename Value>
absl::Status ReadOptional(Member member, std::string_view what, Value& value) {
  if (member.error() != simdjson::SUCCESS || member.is_null()) return absl::OkStatus();
  return Need(member.get(value), what);
}

// Appends the values of `data`, which is flat, or nested from the dimension `depth` on.
bool Flatten(array data, const InputTensor& tensor, int depth, std::vector<element>& values) {
  const bool nested = data.begin() != data.end() && (*data.begin()).is_array();
  if (nested && depth + 1 >= tensor.shape_size()) return false;
  int64_t count = 0;
  for (const element each : data) {
    ++count;
    if (each.is_array() != nested ||
        (nested && !Flatten(each.get_array().value_unsafe(), tensor, depth + 1, values)))
      return false;
    if (!nested) values.push_back(each);
  }
  return (depth == 0 && !nested) || count == tensor.shape(depth);
}

// Null is a missing value. Numbers become FP64, which holds every other type but the 64-bit
// integers.
absl::Status ReadValues(const std::vector<element>& values, InputTensor& tensor) {
  const std::string type = tensor.datatype();
  inference::InferTensorContents& contents = *tensor.mutable_contents();
  const bool has_missing = std::ranges::any_of(values, &element::is_null);
  // As texts they keep their spelling, whatever the column's type.
  const bool as_text =
      type == "BYTES" || (has_missing && (type == "BOOL" || type.ends_with("INT64")));
  const bool exact = !as_text && (type == "BOOL" || type.ends_with("INT64"));
  if (!exact) tensor.set_datatype(as_text ? "BYTES" : "FP64");
  for (const element value : values) {
    if (value.is_null()) {
      as_text ? contents.add_bytes_contents("") : contents.add_fp64_contents(kMissing);
    } else if (type == "BYTES" && value.is_string()) {
      contents.add_bytes_contents(std::string(value.get_string().value_unsafe()));
    } else if (as_text && !value.is_object() && !value.is_string()) {
      contents.add_bytes_contents(simdjson::minify(value));
    } else if (type == "BOOL" && value.is_bool()) {
      contents.add_bool_contents(value.get_bool().value_unsafe());
    } else if (type == "INT64" && value.is_int64()) {
      contents.add_int64_contents(value.get_int64().value_unsafe());
    } else if (type == "UINT64" && value.is_uint64()) {
      contents.add_uint64_contents(value.get_uint64().value_unsafe());
    } else if (!exact && value.is_number()) {
      contents.add_fp64_contents(value.get_double().value_unsafe());
    } else {
      return Error(reason::kMalformedValue, "the tensor {} of type {} cannot hold {}",
                   Quote(tensor.name()), type, Quote(simdjson::minify(value)));
    }
  }
  return absl::OkStatus();
}

// Takes a binary tensor's bytes off the start of `binary`.
absl::Status ReadInput(element json, std::string_view& binary,
                       inference::ModelInferRequest& message) {
  InputTensor& tensor = *message.add_inputs();
  std::string& raw = *message.add_raw_input_contents();
  std::string_view name;
  std::string_view datatype;
  array shape;
  FITD_RETURN_IF_ERROR(Need(json["name"].get(name), R"(a "name" for each input)"));
  FITD_RETURN_IF_ERROR(Need(json["datatype"].get(datatype), R"(a "datatype" for each input)"));
  FITD_RETURN_IF_ERROR(Need(json["shape"].get(shape), R"(a "shape" for each input)"));
  tensor.set_name(std::string(name));
  tensor.set_datatype(std::string(datatype));
  FITD_RETURN_IF_ERROR(CheckDatatype(tensor));
  for (const element each : shape) {
    int64_t side = 0;
    FITD_RETURN_IF_ERROR(Need(each.get(side), "whole numbers in a shape"));
    tensor.add_shape(side);
  }
  FITD_RETURN_IF_ERROR(CountElements(tensor).status());

  if (uint64_t size = 0; json["parameters"]["binary_data_size"].get(size) == simdjson::SUCCESS) {
    if (size > binary.size())
      return Error(reason::kInvalidRequest, "the body ends within the tensor {}", Quote(name));
    raw = binary.substr(0, size);
    binary.remove_prefix(size);
    return absl::OkStatus();
  }
  array data;
  FITD_RETURN_IF_ERROR(
      Need(json["data"].get(data), R"(a list "data" or a "binary_data_size" for each input)"));
  std::vector<element> values;
  if (Flatten(data, tensor, 0, values)) return ReadValues(values, tensor);
  return Error(reason::kInvalidRequest,
               "the data of the tensor {} is neither flat nor nested as its shape", Quote(name));
}

absl::Status ReadOutput(element json, bool binary, inference::ModelInferRequest& message) {
  std::string_view name;
  FITD_RETURN_IF_ERROR(Need(json["name"].get(name), R"(a "name" for each output)"));
  FITD_RETURN_IF_ERROR(
      ReadOptional(json["parameters"]["binary_data"], R"(true or false as "binary_data")", binary));
  auto& output = *message.add_outputs();
  output.set_name(std::string(name));
  (*output.mutable_parameters())["binary_data"].set_bool_param(binary);
  if (int64_t count = 0; json["parameters"]["classification"].get(count) == simdjson::SUCCESS) {
    (*output.mutable_parameters())["classification"].set_int64_param(count);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HttpInferRequest> HttpInferRequest::Parse(const HttpRequest& request) {
  size_t json_length = request.body.size();
  if (!request.json_length.empty() &&
      (!absl::SimpleAtoi(request.json_length, &json_length) || json_length > request.body.size())) {
    return Error(reason::kInvalidRequest,
                 "Inference-Header-Content-Length is {}, but the body has {}",
                 Quote(request.json_length), Count(request.body.size(), "byte"));
  }
  simdjson::dom::parser parser;
  element json;
  if (const simdjson::error_code error = parser.parse(request.body.data(), json_length).get(json)) {
    return Error(reason::kInvalidRequest,
                 "the body is not valid JSON (write a missing value as null, never NaN): {}",
                 simdjson::error_message(error));
  }
  HttpInferRequest parsed;
  std::string_view id = "";
  FITD_RETURN_IF_ERROR(ReadOptional(json["id"], R"(a string as "id")", id));
  parsed.message.set_id(std::string(id));
  std::string_view key = "";
  FITD_RETURN_IF_ERROR(
      ReadOptional(json["parameters"]["routing_key"], R"(a string as "routing_key")", key));
  if (!key.empty())
    (*parsed.message.mutable_parameters())["routing_key"].set_string_param(std::string(key));
  FITD_RETURN_IF_ERROR(ReadOptional(json["parameters"]["binary_data_output"],
                                    R"(true or false as "binary_data_output")",
                                    parsed.binary_by_default));

  array list;
  FITD_RETURN_IF_ERROR(Need(json["inputs"].get(list), R"(a list "inputs")"));
  std::string_view binary = std::string_view(request.body).substr(json_length);
  for (const element input : list) FITD_RETURN_IF_ERROR(ReadInput(input, binary, parsed.message));
  if (!binary.empty())
    return Error(reason::kInvalidRequest, "the body has {} after its last tensor",
                 Count(binary.size(), "byte"));

  if (json["outputs"].error() != simdjson::SUCCESS || json["outputs"].is_null()) return parsed;
  FITD_RETURN_IF_ERROR(Need(json["outputs"].get(list), R"(a list as "outputs")"));
  for (const element output : list)
    FITD_RETURN_IF_ERROR(ReadOutput(output, parsed.binary_by_default, parsed.message));
  return parsed;
}

bool HttpInferRequest::WantsBinary(int position) const {
  return message.outputs().empty()
             ? binary_by_default
             : message.outputs(position).parameters().at("binary_data").bool_param();
}

}  // namespace fitd
