// The elements of the Open Inference Protocol's tensors, raw and typed.
#pragma once

#include <span>
#include "engine/base/status.h"
#include "fitd/v1/data.pb.h"
#include "inference/inference.pb.h"

namespace fitd {

using InputTensor = inference::ModelInferRequest::InferInputTensor;

// The product of the tensor's dimensions, each of which must be at least 1.
absl::StatusOr<size_t> CountElements(const InputTensor& tensor);

absl::Status CheckDatatype(const InputTensor& tensor);

// All elements as the numbers or strings of one column. `raw` is null for a typed tensor. With
// `as_categories`, booleans and 64-bit integers become text, since no number says the same.
absl::StatusOr<v1::Column> ReadElements(const InputTensor& tensor, const std::string* raw,
                                        bool as_categories);

// These append the raw form of FP64 and BYTES elements.
void AppendRaw(std::span<const double> numbers, std::string& raw);
void AppendRaw(std::string_view text, std::string& raw);

}  // namespace fitd
