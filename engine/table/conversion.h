// From the numbers or strings that a source holds to the type and format that a field asks for.
#pragma once

#include "engine/table/decimal_marks.h"
#include "engine/table/row_errors.h"

namespace fitd {

// Converts the columns of one table. A malformed cell becomes a missing value and an error of its
// row.
class ColumnConverter {
 public:
  // Messages count rows from `first_row`.
  explicit ColumnConverter(RowErrors& errors, size_t first_row = 1)
      : errors_(errors), first_row_(first_row) {}

  // `column` has finite numbers, strings or arrays.
  absl::Status Convert(const Field& field, Column& column);
  absl::Status ReplaceInfinities(const Field& field, Column& column);

 private:
  absl::Status ParseNumbers(const Field& field, Column& column);
  absl::Status ParseArrays(const Field& field, Column& column);
  // Adds error(place, code) for each row whose category is among the `bad` ones.
  absl::Status Report(const Column& strings, const std::vector<bool>& bad,
                      absl::FunctionRef<absl::Status(const std::string&, int32_t)> error);

  RowErrors& errors_;
  size_t first_row_;
  std::optional<DecimalMarkVotes> open_marks_;
};

// `column` as `field`, unless any cell is malformed.
absl::StatusOr<Column> Converted(const Field& field, Column column);

// For a table that a parser of text made: parses its arrays, which are still strings, and marks the
// declared missing values. Messages count rows from `first_row`.
absl::Status FinishParsedTable(std::span<const Field> fields, RowPolicy policy, size_t first_row,
                               Table& table);

// Makes the values that the field's format declares as missing so. A number or date matches by its
// value, however it is written. Every source of tables ends with this.
void MarkDeclaredMissing(std::span<const Field> fields, Table& table);

}  // namespace fitd
