#include "engine/table/conversion.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"
#include "engine/table/cells.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

void MarkMissingNumbers(const Field& field, Column& column) {
  ColumnFormat plain = field.format;
  std::vector<double> values;
  for (const std::string& marker : std::exchange(plain.missing, {})) {
    if (const std::optional<double> value = ParseCell(marker, field.type, plain))
      values.push_back(*value);
  }
  SpillVector<double> numbers(column.numbers.begin(), column.numbers.end());
  for (const double value : values) std::ranges::replace(numbers, value, kMissing);
  column = NumberColumn(std::move(numbers));
}

void MarkMissingCategories(const Field& field, Column& column) {
  CategoryBuilder kept;
  SpillVector<int32_t> new_codes;
  for (size_t code = 0; code < column.categories.size(); ++code) {
    const std::string_view category = column.categories[code];
    new_codes.push_back(
        kept.Intern(std::ranges::count(field.format.missing, category) > 0 ? "" : category));
  }
  SpillVector<int32_t> codes;
  codes.reserve(column.codes.size());
  for (const int32_t code : column.codes)
    codes.push_back(code == kMissingCode ? code : new_codes[code]);
  const bool spelled_by_fitd = column.spelled_by_fitd;
  column = std::move(kept).Build(std::move(codes));
  column.spelled_by_fitd = spelled_by_fitd;
}

}  // namespace

absl::Status ColumnConverter::Report(
    const Column& strings, const std::vector<bool>& bad,
    absl::FunctionRef<absl::Status(const std::string&, int32_t)> error) {
  for (size_t row = 0; !bad.empty() && row < strings.codes.size(); ++row) {
    const int32_t code = strings.codes[row];
    if (code == kMissingCode || !bad[code]) continue;
    const std::string place = fmt::format("row {}", first_row_ + row);
    FITD_RETURN_IF_ERROR(errors_.Add({row, place, error(place, code)}));
  }
  return absl::OkStatus();
}

absl::Status ColumnConverter::ParseNumbers(const Field& field, Column& column) {
  if (field.type == ColumnType::kNumber && field.format.decimal_mark == 0) {
    if (!open_marks_) open_marks_.emplace();
    for (size_t code = 0; code < column.categories.size(); ++code)
      open_marks_->Watch(column.categories[code]);
    FITD_RETURN_IF_ERROR(CheckOneMark(*open_marks_));
  }
  SpillVector<double> values(column.categories.size());
  std::vector<bool> bad;
  for (size_t code = 0; code < values.size(); ++code) {
    const std::optional<double> value =
        ParseCell(column.categories[code], field.type, field.format);
    values[code] = value.value_or(kMissing);
    if (value) continue;
    bad.resize(values.size());
    bad[code] = true;
  }
  FITD_RETURN_IF_ERROR(Report(column, bad, [&](const std::string& place, int32_t code) {
    return BadCellError(place, field, column.categories[code]);
  }));
  SpillVector<double> numbers;
  numbers.reserve(column.codes.size());
  for (const int32_t code : column.codes)
    numbers.push_back(code == kMissingCode ? kMissing : values[code]);
  column = NumberColumn(std::move(numbers));
  return absl::OkStatus();
}

absl::Status ColumnConverter::ParseArrays(const Field& field, Column& column) {
  ArrayBuilder builder;
  std::vector<bool> bad(column.categories.size());
  SpillVector<int32_t> new_codes;
  for (int32_t code = 0, arrays = 0; code < std::ssize(bad); ++code) {
    bad[code] = !builder.AddJson(column.categories[code]).empty();
    new_codes.push_back(bad[code] ? kMissingCode : arrays++);
  }
  FITD_RETURN_IF_ERROR(Report(column, bad, [&](const std::string& place, int32_t code) {
    const std::string_view cell = column.categories[code];
    return Error(reason::kMalformedValue, "{}, column {}: {} is not an array of numbers: {}", place,
                 Quote(field.name), Quote(cell), ArrayBuilder().AddJson(cell));
  }));
  SpillVector<int32_t> codes;
  for (const int32_t code : column.codes)
    codes.push_back(code == kMissingCode ? code : new_codes[code]);
  column = std::move(builder).Build(codes);
  return absl::OkStatus();
}

absl::Status ColumnConverter::Convert(const Field& field, Column& column) {
  if (column.type == ColumnType::kNumber && field.type != ColumnType::kNumber)
    column = NumbersAsCategory(column.numbers);
  if (column.type == ColumnType::kCategory && HoldsNumbers(field.type))
    return ParseNumbers(field, column);
  if (column.type == ColumnType::kCategory && field.type == ColumnType::kArray)
    return ParseArrays(field, column);
  if (column.type != ColumnType::kArray || field.type == ColumnType::kArray)
    return absl::OkStatus();
  return Error(reason::kMalformedValue, "the column {} holds arrays, but is read as a {}",
               Quote(field.name), NameOf(field.type));
}

absl::Status ColumnConverter::ReplaceInfinities(const Field& field, Column& column) {
  if (std::ranges::none_of(column.numbers, [](double value) { return std::isinf(value); }))
    return absl::OkStatus();
  SpillVector<double> numbers(column.numbers.begin(), column.numbers.end());
  for (size_t row = 0; row < numbers.size(); ++row) {
    if (!std::isinf(numbers[row])) continue;
    const std::string cell = FormatNumber(std::exchange(numbers[row], kMissing));
    if (std::ranges::count(field.format.missing, cell) > 0) continue;
    const std::string place = fmt::format("row {}", first_row_ + row);
    FITD_RETURN_IF_ERROR(
        errors_.Add({row, place, BadCellError(place, {field.name, ColumnType::kNumber}, cell)}));
  }
  column = NumberColumn(std::move(numbers));
  return absl::OkStatus();
}

absl::StatusOr<Column> Converted(const Field& field, Column column) {
  RowErrors errors;
  FITD_RETURN_IF_ERROR(ColumnConverter(errors).Convert(field, column));
  return column;
}

void MarkDeclaredMissing(std::span<const Field> fields, Table& table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (fields[i].format.missing.empty()) continue;
    if (table.columns[i].type == ColumnType::kNumber)
      MarkMissingNumbers(fields[i], table.columns[i]);
    if (table.columns[i].type == ColumnType::kCategory)
      MarkMissingCategories(fields[i], table.columns[i]);
  }
}

absl::Status FinishParsedTable(std::span<const Field> fields, RowPolicy policy, size_t first_row,
                               Table& table) {
  MarkDeclaredMissing(fields, table);
  if (table.columns.empty() || std::ranges::count(fields, ColumnType::kArray, &Field::type) == 0)
    return absl::OkStatus();
  RowErrors errors(policy);
  for (RowError& error : table.errors) FITD_RETURN_IF_ERROR(errors.Add(std::move(error)));
  ColumnConverter converter(errors, first_row);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].type == ColumnType::kArray)
      FITD_RETURN_IF_ERROR(converter.Convert(fields[i], table.columns[i]));
  }
  return errors.MoveTo(table);
}

}  // namespace fitd
