#include "fitd/data.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "client/make_error.h"

namespace fitd::client {
namespace {

// Values that do not fill the shape give uneven lists, which the server refuses.
void Nest(std::span<const uint32_t> shape, std::span<const float> values,
          google::protobuf::ListValue& list) {
  if (shape.size() <= 1 || shape[0] == 0) {
    for (const float value : values) list.add_values()->set_number_value(value);
    if (!shape.empty() && shape[0] != values.size())
      list.add_values()->set_null_value(google::protobuf::NULL_VALUE);
    return;
  }
  for (size_t i = 0; i < std::min<size_t>(shape[0], values.size() + 1); ++i) {
    const size_t begin = i * values.size() / shape[0];
    Nest(shape.subspan(1), values.subspan(begin, (i + 1) * values.size() / shape[0] - begin),
         *list.add_values()->mutable_list_value());
  }
}

google::protobuf::Value ToMessage(const Value& value) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  google::protobuf::Value message;
  if (const auto* flag = std::get_if<bool>(&value)) {
    message.set_bool_value(*flag);
  } else if (const auto* array = std::get_if<Array>(&value)) {
    Nest(array->shape, array->values, *message.mutable_list_value());
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    message.set_string_value(*text);
  } else if (const auto* number = std::get_if<double>(&value); number && !std::isnan(*number)) {
    message.set_number_value(*number);
  } else if (const auto* whole = std::get_if<int64_t>(&value)) {
    // As a double, a long identifier would become its neighbour.
    if (*whole > kLargestExact || *whole < -kLargestExact) {
      message.set_string_value(std::to_string(*whole));
    } else {
      message.set_number_value(static_cast<double>(*whole));
    }
  } else {
    message.set_null_value(google::protobuf::NULL_VALUE);
  }
  return message;
}

v1::Data EmptyMatrix(const std::vector<std::string>& names) {
  static_assert(std::endian::native == std::endian::little, "Matrix holds little-endian numbers");
  v1::Data data;
  data.mutable_matrix()->mutable_column_names()->Assign(names.begin(), names.end());
  return data;
}

std::span<const double> NumbersOf(const v1::Column& column) {
  return {column.numbers().data(), static_cast<size_t>(column.numbers_size())};
}

absl::Status NoSuchColumn(const std::string& kind, const std::string& column) {
  return MakeError(absl::StatusCode::kInvalidArgument, "UNKNOWN_COLUMN",
                   "the response has no column of " + kind + " called \"" + column +
                       "\"; check the name, and the outputs that Predict was asked for");
}

}  // namespace

RowBuilder& RowBuilder::Add(const NamedValues& cells) {
  auto& fields = *data_.add_rows()->mutable_fields();
  for (const auto& [name, value] : cells) fields[name] = ToMessage(value);
  return *this;
}

TableBuilder& TableBuilder::AddArrays(const std::string& name, const std::vector<Array>& arrays) {
  v1::Column& column = AddColumn(name);
  for (const auto& [shape, values] : arrays) {
    v1::Array& array = *column.add_arrays();
    array.mutable_shape()->Assign(shape.begin(), shape.end());
    array.mutable_values()->Assign(values.begin(), values.end());
  }
  return *this;
}

v1::Column& TableBuilder::AddColumn(const std::string& name) {
  v1::Column& column = *data_.mutable_table()->add_columns();
  column.set_name(name);
  return column;
}

TableBuilder& TableBuilder::AddNumbers(const std::string& name,
                                       const std::vector<double>& numbers) {
  AddColumn(name).mutable_numbers()->Assign(numbers.begin(), numbers.end());
  return *this;
}

TableBuilder& TableBuilder::AddStrings(const std::string& name,
                                       const std::vector<std::string>& strings) {
  AddColumn(name).mutable_strings()->Assign(strings.begin(), strings.end());
  return *this;
}

v1::Data MatrixData(std::span<const double> values, const std::vector<std::string>& names) {
  v1::Data data = EmptyMatrix(names);
  data.mutable_matrix()->set_float64(values.data(), values.size_bytes());
  return data;
}

v1::Data MatrixData(std::span<const float> values, const std::vector<std::string>& names) {
  v1::Data data = EmptyMatrix(names);
  data.mutable_matrix()->set_float32(values.data(), values.size_bytes());
  return data;
}

v1::Data DatasetData(const std::string& name) {
  v1::Data data;
  data.set_dataset(name);
  return data;
}

v1::Data FileData(std::string content, const v1::ReadOptions& options) {
  v1::Data data;
  data.mutable_file()->set_content(std::move(content));
  *data.mutable_file()->mutable_options() = options;
  return data;
}

v1::Spec MakeSpec(const std::string& target, const std::string& learner,
                  const NamedValues& params) {
  v1::Spec spec;
  spec.add_targets(target);
  spec.set_learner(learner);
  for (const auto& [name, value] : params) {
    const auto* number = std::get_if<double>(&value);
    (*spec.mutable_params())[name] =
        ToMessage(number != nullptr && *number == 1 ? Value(std::string(kDecimalOne)) : value);
  }
  return spec;
}

int Predictions::rows() const {
  if (response_.table().columns().empty()) return 0;
  const v1::Column& first = response_.table().columns(0);
  return std::max(first.numbers_size(), first.strings_size());
}

const google::protobuf::RepeatedPtrField<std::string>& Predictions::labels() const {
  return Find("prediction").strings();
}

std::span<const double> Predictions::values() const { return NumbersOf(Find("prediction")); }

absl::StatusOr<std::span<const double>> Predictions::Probabilities(const std::string& label) const {
  return Numbers("probability_" + label);
}

absl::StatusOr<std::span<const double>> Predictions::Numbers(const std::string& column) const {
  const v1::Column& found = Find(column);
  if (found.name().empty() || !found.strings().empty()) return NoSuchColumn("numbers", column);
  return NumbersOf(found);
}

absl::StatusOr<std::vector<std::string>> Predictions::Strings(const std::string& column) const {
  const v1::Column& found = Find(column);
  if (found.name().empty() || !found.numbers().empty()) return NoSuchColumn("strings", column);
  return std::vector(found.strings().begin(), found.strings().end());
}

const v1::Column& Predictions::Find(const std::string& name) const {
  for (const v1::Column& column : response_.table().columns()) {
    if (column.name() == name) return column;
  }
  return v1::Column::default_instance();
}

}  // namespace fitd::client
