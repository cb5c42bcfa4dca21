#include "engine/table/readers/batch_reader.h"

#include "engine/base/wording.h"
#include "engine/table/spelling.h"

namespace fitd {

absl::Status UnsupportedColumn(std::string_view name, std::string_view type) {
  return Error(reason::kMalformedFile,
               "the column {} has the type {}, which is not supported: a cell must be a single "
               "value, or a list of numbers; flatten the column, or leave it out",
               Quote(name), Quote(type));
}

absl::StatusOr<int32_t> InternCell(std::string_view cell, size_t row, std::string_view column,
                                   CategoryBuilder& categories) {
  const size_t known = categories.categories().size();
  const int32_t code = categories.Intern(Trim(cell));
  if (categories.categories().size() == known || IsValidText(cell)) return code;
  return Error(reason::kMalformedValue,
               "row {}, column {}: {} holds a NUL character, or is not UTF-8 text", row,
               Quote(column), Quote(cell));
}

absl::Status BatchReader::Select(std::vector<Wanted> wanted) {
  wanted_ = std::move(wanted);
  for (const auto [position, as_numbers] : wanted_) {
    if (kinds_[position] == arrow_pipe::kUnsupported)
      return UnsupportedColumn(names_[position], type_names_[position]);
  }
  return Start();
}

absl::StatusOr<Table> BatchReader::Read(bool all) {
  std::vector<Sink> sinks(wanted_.size());
  for (size_t i = 0; i < sinks.size() && all; ++i) {
    wanted_[i].as_numbers ? sinks[i].numbers.reserve(stated_rows_)
                          : sinks[i].codes.reserve(stated_rows_);
  }
  const size_t first_row = rows_;
  while (!at_end_ && (all || rows_ == first_row)) {
    FITD_ASSIGN_OR_RETURN(const size_t added, ReadBatch(sinks));
    rows_ += added;
    at_end_ = added == 0;
  }
  Table table{rows_ - first_row};
  for (size_t i = 0; i < sinks.size(); ++i) {
    Column& column = table.columns.emplace_back(
        wanted_[i].as_numbers ? NumberColumn(std::move(sinks[i].numbers))
                              : std::move(sinks[i].categories).Build(std::move(sinks[i].codes)));
    column.spelled_by_fitd =
        !wanted_[i].as_numbers && kinds_[wanted_[i].position] == arrow_pipe::kNumber;
  }
  return table;
}

}  // namespace fitd
