#include "server/inference/inputs.h"

#include <absl/container/flat_hash_map.h>

#include "engine/base/wording.h"

namespace fitd {
namespace {

absl::Status ReadMatrix(const InputTensor& tensor, const std::string* raw,
                        std::span<const Field> fields, v1::Data& data) {
  FITD_ASSIGN_OR_RETURN(const size_t count, CountElements(tensor));
  if (raw != nullptr && tensor.datatype() == "FP32" && raw->size() == count * sizeof(float)) {
    data.mutable_matrix()->set_float32(*raw);
    return absl::OkStatus();
  }
  if (raw != nullptr && tensor.datatype() == "FP64" && raw->size() == count * sizeof(double)) {
    data.mutable_matrix()->set_float64(*raw);
    return absl::OkStatus();
  }
  const bool has_categories = !std::ranges::all_of(fields, HoldsNumbers, &Field::type);
  FITD_ASSIGN_OR_RETURN(const v1::Column all, ReadElements(tensor, raw, has_categories));
  for (size_t k = 0; k < fields.size(); ++k) {
    v1::Column& column = *data.mutable_table()->add_columns();
    column.set_name(fields[k].name);
    for (auto at = static_cast<int>(k); std::cmp_less(at, count);
         at += static_cast<int>(fields.size())) {
      if (all.strings().empty()) {
        column.add_numbers(all.numbers(at));
      } else {
        column.add_strings(all.strings(at));
      }
    }
  }
  return absl::OkStatus();
}

// `field` is null if the model has no column of exactly that name.
absl::Status ReadColumn(const InputTensor& tensor, const std::string* raw, const Field* field,
                        v1::Column& column) {
  const bool is_array = field != nullptr && field->type == ColumnType::kArray;
  FITD_ASSIGN_OR_RETURN(
      column,
      ReadElements(tensor, raw, field != nullptr && !HoldsNumbers(field->type) && !is_array));
  column.set_name(field != nullptr ? field->name : tensor.name());
  const int64_t width = (column.numbers_size() + column.strings_size()) / tensor.shape(0);
  if (width == 1 && (!is_array || column.numbers().empty())) return absl::OkStatus();
  if (column.numbers().empty() || (field != nullptr && !is_array)) {
    return Error(reason::kInvalidRequest,
                 "the tensor {} has {} values for each row, but needs one: the shape [rows, 1]",
                 Quote(tensor.name()), width);
  }
  for (auto row = column.numbers().begin(); row != column.numbers().end(); row += width) {
    v1::Array& array = *column.add_arrays();
    array.mutable_shape()->Add(tensor.shape().begin() + 1, tensor.shape().end());
    array.mutable_values()->Add(row, row + width);
  }
  column.clear_numbers();
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadInputs(const inference::ModelInferRequest& request, std::span<const Field> fields,
                        v1::Data& data) {
  const auto& tensors = request.inputs();
  const auto& raws = request.raw_input_contents();
  if (!raws.empty() && raws.size() != tensors.size()) {
    return Error(reason::kInvalidRequest, "the request has {} but {}",
                 Count(tensors.size(), "input"), Count(raws.size(), "raw content"));
  }
  // An empty entry leaves room for a typed tensor among raw ones.
  const auto raw_of = [&](int i) { return raws.empty() || raws[i].empty() ? nullptr : &raws[i]; };
  for (int i = 0; i < raws.size(); ++i) {
    if (raw_of(i) == nullptr || !tensors[i].has_contents()) continue;
    if (tensors[i].contents().ByteSizeLong() == 0) continue;
    return Error(reason::kInvalidRequest, "the tensor {} has both raw and typed contents",
                 Quote(tensors[i].name()));
  }
  if (tensors.size() == 1 && fields.size() == 1) {
    return ReadColumn(tensors[0], raw_of(0), &fields[0], *data.mutable_table()->add_columns());
  }
  if (tensors.size() == 1 && tensors[0].shape_size() == 2) {
    const int64_t width = tensors[0].shape(1);
    if (std::cmp_equal(width, fields.size()))
      return ReadMatrix(tensors[0], raw_of(0), fields, data);
    if (width > 1) {
      return Error(reason::kInvalidRequest,
                   "the tensor {} has {} columns, but the model reads {}; its metadata lists them",
                   Quote(tensors[0].name()), width, fields.size());
    }
  }
  absl::flat_hash_map<std::string_view, const Field*> by_name;
  for (const Field& field : fields) by_name[field.name] = &field;
  for (int i = 0; i < tensors.size(); ++i) {
    FITD_RETURN_IF_ERROR(ReadColumn(tensors[i], raw_of(i), by_name[tensors[i].name()],
                                    *data.mutable_table()->add_columns()));
  }
  return absl::OkStatus();
}

}  // namespace fitd
