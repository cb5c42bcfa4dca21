#include "engine/table/readers/arrow_file.h"

#include <algorithm>

#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/conversion.h"
#include "engine/table/number_inference.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/arrow_reader.h"
#include "engine/table/type_inference.h"

namespace fitd {
namespace {

absl::Status OpenArrow(const ReadOptions& options, ArrowReader& reader) {
  if (options.separator == 0 && options.encoding.empty() && !options.header &&
      !options.footer_lines)
    return reader.ReadSchema();
  return Error(reason::kInvalidRequest,
               "the file is Parquet or Arrow, not text; leave out `options.separator`, "
               "`options.encoding`, `options.header` and `options.footer_lines`");
}

// Any other pair is converted by way of the cells' text, as in a CSV file.
bool IsReadAsNumbers(arrow_pipe::Kind kind, ColumnType type) {
  return kind == arrow_pipe::kInstant ? type == ColumnType::kDatetime
                                      : kind <= arrow_pipe::kClock && type == ColumnType::kNumber;
}

ColumnType TypeOfKind(arrow_pipe::Kind kind) {
  if (kind == arrow_pipe::kNumber || kind == arrow_pipe::kClock) return ColumnType::kNumber;
  return kind == arrow_pipe::kInstant ? ColumnType::kDatetime
         : kind == arrow_pipe::kList  ? ColumnType::kArray
                                      : ColumnType::kCategory;
}

void DescribeNumbers(InferredColumn& column) {
  const std::span<const double> numbers = column.values.numbers;
  double largest = 0;
  for (const double value : numbers) largest = std::max(largest, std::abs(value));
  // Longer whole numbers may have been rounded.
  column.keeps_spelling = largest < 1e15 && column.format.notation == Notation::kPlain;
  InferBooleans(column);
  if (!std::isinf(largest)) return;
  column.stray_value =
      FormatNumber(*std::ranges::find_if(numbers, [](double value) { return std::isinf(value); }));
  column.values = NumbersAsCategory(numbers);
}

// A data frame leaves dates and amounts as strings unless it is told to parse them.
// The format is kept for a user who then asks for that type.
std::optional<Warning> DoubtOfStrings(InferredColumn& column) {
  if (column.values.categories.size() <= kFewCategories) return std::nullopt;
  const InferredColumn as_text = InferLoneColumn(column.name, column.values, {});
  if (!HoldsNumbers(as_text.type)) return std::nullopt;
  column.format = as_text.format;
  return Warning{
      "STRINGS_KEPT",
      fmt::format("the file stores {} as strings, so it is read as a {}; to read it as {}, give it "
                  "the option type={}",
                  Quote(column.name), NameOf(column.type),
                  as_text.type == ColumnType::kNumber ? "numbers" : "dates", NameOf(as_text.type)),
      column.name};
}

}  // namespace

bool IsArrowFile(std::string_view start) {
  using std::string_view_literals::operator""sv;
  return start.starts_with("PAR1\x15") || start.starts_with("ARROW1\0"sv) ||
         start.starts_with("\xFF\xFF\xFF\xFF");
}

absl::StatusOr<Dataset> InferArrow(std::string_view bytes, const ReadOptions& options) {
  ArrowReader reader(bytes);
  FITD_RETURN_IF_ERROR(OpenArrow(options, reader));
  Dataset dataset;
  std::vector<ArrowReader::Wanted> wanted;
  for (size_t position = 0; position < reader.names().size(); ++position) {
    if (reader.names()[position].empty()) continue;
    const ColumnType type = TypeOfKind(reader.kind(position));
    dataset.columns.push_back({reader.names()[position], type});
    wanted.push_back({position, HoldsNumbers(type)});
  }
  if (wanted.empty()) return Error(reason::kEmptyTable, "the file has no named column");
  FITD_RETURN_IF_ERROR(reader.Select(wanted));
  FITD_ASSIGN_OR_RETURN(Table table, reader.Read(/*all=*/true));
  if (table.rows == 0) return Error(reason::kEmptyTable, "the file has no rows");
  dataset.rows = table.rows;

  std::vector<std::optional<Warning>> doubts(wanted.size());
  ParallelFor(wanted.size(), [&](size_t i) {
    InferredColumn& column = dataset.columns[i];
    const arrow_pipe::Kind kind = reader.kind(wanted[i].position);
    column.values = std::move(table.columns[i]);
    if (kind == arrow_pipe::kClock) column.format.notation = Notation::kHoursFirst;
    if (column.type == ColumnType::kNumber) DescribeNumbers(column);
    if (column.type == ColumnType::kArray) InferArrays(column);
    if (kind == arrow_pipe::kString) {
      column.type = TypeOfStrings(column.values);
      doubts[i] = DoubtOfStrings(column);
    }
    Evict(column.values);
  });
  for (std::optional<Warning>& doubt : doubts) {
    if (doubt) dataset.warnings.push_back(*std::move(doubt));
  }
  return dataset;
}

absl::Status ReadArrow(std::string_view bytes, const ReadOptions& options,
                       std::span<const Field> fields, RowPolicy policy, bool all_at_once,
                       absl::FunctionRef<absl::Status(Table, bool last)> take) {
  ArrowReader reader(bytes);
  FITD_RETURN_IF_ERROR(OpenArrow(options, reader));
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(reader.names(), fields));
  std::vector<ArrowReader::Wanted> wanted;
  wanted.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i)
    wanted.push_back({positions[i], IsReadAsNumbers(reader.kind(positions[i]), fields[i].type)});
  FITD_RETURN_IF_ERROR(reader.Select(wanted));

  for (size_t first_row = 1;;) {
    FITD_ASSIGN_OR_RETURN(Table table, reader.Read(all_at_once));
    RowErrors errors(policy);
    ColumnConverter converter(errors, std::exchange(first_row, first_row + table.rows));
    for (size_t i = 0; i < fields.size(); ++i) {
      FITD_RETURN_IF_ERROR(wanted[i].as_numbers
                               ? converter.ReplaceInfinities(fields[i], table.columns[i])
                               : converter.Convert(fields[i], table.columns[i]));
    }
    FITD_RETURN_IF_ERROR(errors.MoveTo(table));
    MarkDeclaredMissing(fields, table);
    const bool last = all_at_once || table.rows == 0;
    FITD_RETURN_IF_ERROR(take(std::move(table), last));
    if (last) return absl::OkStatus();
  }
}

}  // namespace fitd
