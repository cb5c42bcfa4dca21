#include "engine/embedded/row_reader.h"

#include "engine/base/wording.h"
#include "engine/table/cells.h"
#include "engine/table/conversion.h"
#include "engine/table/spelling.h"

namespace fitd {

bool RowReader::View(const Field& field, const fitd_cell& cell, Slot& slot, Column& column) {
  const auto view_number = [&](double number) {
    slot.number = number;
    column.type = ColumnType::kNumber;
    column.numbers = {&slot.number, 1};
    column.codes = {};
  };
  if (cell.text == nullptr && (field.type == ColumnType::kNumber || !std::isnan(cell.number))) {
    view_number(cell.number);
    return field.type == ColumnType::kNumber && !std::isinf(cell.number);
  }
  const std::string_view text = cell.text == nullptr ? "" : Trim({cell.text, cell.text_size});
  // Where the decimal mark is open, a comma must agree with the row's other cells.
  if (HoldsNumbers(field.type) && text.find(',') == std::string_view::npos) {
    if (const std::optional<double> number = ParseCell(text, field.type, field.format)) {
      view_number(*number);
      return true;
    }
  }
  slot.code = text.empty() ? kMissingCode : 0;
  slot.text_size = text.size();
  column.type = ColumnType::kCategory;
  column.numbers = {};
  column.codes = {&slot.code, 1};
  column.categories = {text, {&slot.text_size, text.empty() ? 0U : 1U}};
  column.spelled_by_fitd = false;
  return (field.type == ColumnType::kCategory || field.type == ColumnType::kText) &&
         IsValidText(text);
}

absl::Status RowReader::Read(std::span<const Field> fields, std::span<const fitd_cell> cells,
                             bool keeps_malformed) {
  if (cells.size() != fields.size()) {
    return Error(reason::kInvalidRequest, "the row has {}, but the model has {}",
                 Count(cells.size(), "cell"), Count(fields.size(), "input"));
  }
  table_.columns.resize(fields.size());
  table_.errors.clear();
  slots_.resize(fields.size());
  // There are no other rows to list, or to advise on.
  RowErrors errors(keeps_malformed ? RowPolicy::kKeepMalformed : RowPolicy::kSkipEmpty);
  ColumnConverter converter(errors);
  bool is_plain = true;
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = table_.columns[i];
    is_plain &= fields[i].format.missing.empty();
    if (View(fields[i], cells[i], slots_[i], column)) continue;
    is_plain = false;
    if (column.type == ColumnType::kCategory && !IsValidText(column.categories.text)) {
      return Error(reason::kMalformedValue,
                   "the column {} holds a NUL character, or is not UTF-8 text",
                   Quote(fields[i].name));
    }
    FITD_RETURN_IF_ERROR(converter.ReplaceInfinities(fields[i], column));
    FITD_RETURN_IF_ERROR(converter.Convert(fields[i], column));
  }
  if (is_plain) return absl::OkStatus();
  MarkDeclaredMissing(fields, table_);
  return errors.MoveTo(table_);
}

}  // namespace fitd
