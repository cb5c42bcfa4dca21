#include "engine/wire/messages.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/date_text.h"
#include "engine/table/readers/file_reader.h"

namespace fitd {

using google::protobuf::Value;

bool LacksKind(const Value& value) {
  if (value.has_list_value()) return std::ranges::any_of(value.list_value().values(), LacksKind);
  if (!value.has_struct_value()) return value.kind_case() == Value::KIND_NOT_SET;
  const ValueMap& fields = value.struct_value().fields();
  return std::any_of(fields.begin(), fields.end(),
                     [](const auto& field) { return LacksKind(field.second); });
}

absl::StatusOr<ParamMap> ToParams(const ValueMap& values) {
  ParamMap params;
  for (const auto& [name, value] : values) {
    if (LacksKind(value))
      return Error(reason::kInvalidParameter, "a value of {} {}", Quote(name), kLacksKind);
    if (value.has_bool_value()) {
      params.emplace(name, value.bool_value());
    } else if (value.has_number_value()) {
      params.emplace(name, value.number_value());
    } else if (value.has_string_value()) {
      params.emplace(name, value.string_value());
    } else if (value.has_struct_value()) {
      NamedNumbers numbers;
      for (const auto& [key, entry] : value.struct_value().fields()) {
        numbers[key] = entry.has_number_value() ? entry.number_value() : NAN;
      }
      params.emplace(name, std::move(numbers));
    } else if (value.has_list_value()) {
      std::vector<std::string> texts;
      std::vector<double> numbers;
      for (const Value& entry : value.list_value().values()) {
        if (entry.has_string_value()) texts.push_back(entry.string_value());
        if (entry.has_number_value()) numbers.push_back(entry.number_value());
      }
      if (std::max(std::ssize(texts), std::ssize(numbers)) < value.list_value().values_size()) {
        return Error(reason::kInvalidParameter,
                     "the list {} must hold only strings, or only numbers", Quote(name));
      }
      params.emplace(name, numbers.empty() ? ParamValue(std::move(texts)) : std::move(numbers));
    }
  }
  return params;
}

Value ToValue(const ParamValue& value) {
  Value message;
  if (const auto* flag = std::get_if<bool>(&value)) message.set_bool_value(*flag);
  if (const auto* number = std::get_if<double>(&value)) message.set_number_value(*number);
  if (const auto* text = std::get_if<std::string>(&value)) message.set_string_value(*text);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    google::protobuf::ListValue& list = *message.mutable_list_value();
    for (const std::string& text : *texts) list.add_values()->set_string_value(text);
  }
  if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
    google::protobuf::ListValue& list = *message.mutable_list_value();
    for (const double number : *numbers) list.add_values()->set_number_value(number);
  }
  if (const auto* named = std::get_if<NamedNumbers>(&value)) {
    ValueMap& fields = *message.mutable_struct_value()->mutable_fields();
    for (const auto& [name, number] : *named) fields[name].set_number_value(number);
  }
  return message;
}

void PutParams(const ParamMap& params, ValueMap& out) {
  for (const auto& [name, value] : params) out[name] = ToValue(value);
}

absl::StatusOr<ReadOptions> ToReadOptions(const v1::ReadOptions& options) {
  return ParseReadOptions(
      {options.separator(), options.decimal_mark(), options.encoding(), options.date_order(),
       options.has_header() ? std::optional(options.header()) : std::nullopt,
       options.has_footer_lines() ? std::optional<size_t>(options.footer_lines()) : std::nullopt});
}

v1::ReadOptions ToMessage(const ReadOptions& options) {
  v1::ReadOptions message;
  if (options.header) message.set_header(*options.header);
  if (options.footer_lines) message.set_footer_lines(*options.footer_lines);
  if (options.separator != 0) message.set_separator(std::string(1, options.separator));
  if (options.decimal_mark != 0) message.set_decimal_mark(std::string(1, options.decimal_mark));
  message.set_encoding(options.encoding);
  if (options.date_order != DateOrder::kUnknown)
    message.set_date_order(std::string(NameOf(options.date_order)));
  return message;
}

v1::Task ToMessage(Task task) {
  static_assert(v1::TASK_CLASSIFICATION == 1 && v1::Task_MAX == std::size(kTasks));
  return static_cast<v1::Task>(static_cast<int>(task) + 1);
}

v1::Explainability ToMessage(Explainability explainability) {
  if (explainability == Explainability::kHigh) return v1::EXPLAINABILITY_HIGH;
  return explainability == Explainability::kMedium ? v1::EXPLAINABILITY_MEDIUM
                                                   : v1::EXPLAINABILITY_LOW;
}

void AddWarnings(std::span<const Warning> warnings,
                 google::protobuf::RepeatedPtrField<v1::Warning>& out) {
  for (const Warning& warning : warnings) {
    v1::Warning& message = *out.Add();
    message.set_reason(warning.reason);
    message.set_message(warning.message);
    message.set_column(warning.column);
  }
}

v1::Error ToMessage(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
  error.set_reason(ReasonOf(status));
  return error;
}

std::string SerializeInOrder(const google::protobuf::MessageLite& message) {
  std::string bytes;
  google::protobuf::io::StringOutputStream sink(&bytes);
  google::protobuf::io::CodedOutputStream out(&sink);
  out.SetSerializationDeterministic(true);
  message.SerializeToCodedStream(&out);
  out.Trim();
  return bytes;
}

}  // namespace fitd
