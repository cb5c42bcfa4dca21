#include "engine/table/readers/arrow_file.h"

#include <algorithm>

#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/conversion.h"
#include "engine/table/number_inference.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/arrow_column.h"
#include "engine/table/readers/arrow_reader.h"
#include "engine/table/readers/frame_reader.h"
#include "engine/table/spelling.h"
#include "engine/table/type_inference.h"

namespace fitd {
namespace {

absl::StatusOr<std::unique_ptr<BatchReader>> OpenArrow(std::string_view bytes,
                                                       const ReadOptions& options) {
  if (options.separator != 0 || !options.encoding.empty() || options.header ||
      options.footer_lines) {
    return Error(
        reason::kInvalidRequest,
        "the rows are Parquet, Arrow or a data frame, not text; leave out `options.separator`, "
        "`options.encoding`, `options.header` and `options.footer_lines`");
  }
  std::unique_ptr<BatchReader> reader = bytes.starts_with(kFrameSignature)
                                            ? MakeFrameReader(bytes)
                                            : std::make_unique<ArrowReader>(bytes);
  FITD_RETURN_IF_ERROR(reader->ReadSchema());
  return reader;
}

// Any other pair is converted by way of the cells' text, as in a CSV file.
bool IsReadAsNumbers(arrow_pipe::Kind kind, ColumnType type) {
  return kind == arrow_pipe::kInstant ? type == ColumnType::kDatetime
                                      : kind <= arrow_pipe::kClock && type == ColumnType::kNumber;
}

// From columns as IsReadAsNumbers() has them read.
absl::Status ConvertBatch(std::span<const Field> fields, RowPolicy policy, size_t first_row,
                          Table& table) {
  RowErrors errors(policy);
  ColumnConverter converter(errors, first_row);
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = table.columns[i];
    FITD_RETURN_IF_ERROR(column.type == ColumnType::kNumber
                             ? converter.ReplaceInfinities(fields[i], column)
                             : converter.Convert(fields[i], column));
  }
  MarkDeclaredMissing(fields, table);
  return errors.MoveTo(table);
}

absl::StatusOr<Column> ReadChild(const ArrowSchema& schema, const ArrowArray& array,
                                 const ArrowArray& batch, const Field& field) {
  const arrow_pipe::Kind kind = KindOf(schema);
  if (kind == arrow_pipe::kUnsupported)
    return UnsupportedColumn(field.name, schema.format == nullptr ? "" : schema.format);
  if (!ArrowColumn::IsComplete(schema, array) || array.length < batch.offset + batch.length)
    return Error(reason::kInvalidRequest,
                 "the array of the column {} does not suit its schema or the batch",
                 Quote(field.name));
  const ArrowColumn cells(schema, array);
  if (IsReadAsNumbers(kind, field.type)) {
    std::vector<double> numbers(batch.length);
    cells.ReadNumbers(batch.offset, numbers);
    return NumberColumn(std::move(numbers));
  }
  CategoryBuilder categories;
  std::vector<int32_t> codes(batch.length);
  std::string text;
  for (int64_t row = 0; row < batch.length; ++row) {
    text.clear();
    cells.AppendText(batch.offset + row, text);
    FITD_ASSIGN_OR_RETURN(codes[row], InternCell(text, row + 1, field.name, categories));
  }
  Column column = std::move(categories).Build(std::move(codes));
  column.spelled_by_fitd = kind == arrow_pipe::kNumber;
  return column;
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
      fmt::format("{} is stored as strings, so it is read as a {}; to read it as {}, give it "
                  "the option type={}",
                  Quote(column.name), NameOf(column.type),
                  as_text.type == ColumnType::kNumber ? "numbers" : "dates", NameOf(as_text.type)),
      column.name};
}

}  // namespace

bool IsArrowFile(std::string_view start) {
  using std::string_view_literals::operator""sv;
  return start.starts_with("PAR1\x15") || start.starts_with("ARROW1\0"sv) ||
         start.starts_with("\xFF\xFF\xFF\xFF") || start.starts_with(kFrameSignature);
}

absl::StatusOr<Dataset> InferArrow(std::string_view bytes, const ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const std::unique_ptr<BatchReader> reader, OpenArrow(bytes, options));
  Dataset dataset;
  std::vector<BatchReader::Wanted> wanted;
  for (size_t position = 0; position < reader->names().size(); ++position) {
    if (reader->names()[position].empty()) continue;
    const ColumnType type = TypeOfKind(reader->kind(position));
    dataset.columns.push_back({reader->names()[position], type});
    wanted.push_back({position, HoldsNumbers(type)});
  }
  if (wanted.empty()) return Error(reason::kEmptyTable, "the file has no named column");
  FITD_RETURN_IF_ERROR(reader->Select(wanted));
  FITD_ASSIGN_OR_RETURN(Table table, reader->Read(/*all=*/true));
  if (table.rows == 0) return Error(reason::kEmptyTable, "the file has no rows");
  dataset.rows = table.rows;

  std::vector<std::optional<Warning>> doubts(wanted.size());
  ParallelFor(wanted.size(), [&](size_t i) {
    InferredColumn& column = dataset.columns[i];
    const arrow_pipe::Kind kind = reader->kind(wanted[i].position);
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
  FITD_ASSIGN_OR_RETURN(const std::unique_ptr<BatchReader> reader, OpenArrow(bytes, options));
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, reader->Find(fields));
  fields = fields.first(positions.size());
  std::vector<BatchReader::Wanted> wanted;
  wanted.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i)
    wanted.push_back({positions[i], IsReadAsNumbers(reader->kind(positions[i]), fields[i].type)});
  FITD_RETURN_IF_ERROR(reader->Select(wanted));

  for (size_t first_row = 1;;) {
    FITD_ASSIGN_OR_RETURN(Table table, reader->Read(all_at_once));
    FITD_RETURN_IF_ERROR(
        ConvertBatch(fields, policy, std::exchange(first_row, first_row + table.rows), table));
    const bool last = all_at_once || table.rows == 0;
    FITD_RETURN_IF_ERROR(take(std::move(table), last));
    if (last) return absl::OkStatus();
  }
}

absl::StatusOr<Table> ReadArrowBatch(const ArrowSchema& schema, const ArrowArray& batch,
                                     const ReadOptions& options, std::span<const Field> fields,
                                     RowPolicy policy) {
  if (schema.release == nullptr || batch.release == nullptr ||
      schema.format != std::string_view("+s") || schema.n_children != batch.n_children ||
      batch.length < 0 || batch.offset < 0 || batch.null_count > 0) {
    return Error(reason::kInvalidRequest,
                 "expected a record batch: an array of structs without nulls, and its schema");
  }
  if (std::cmp_greater(batch.length, kMaxRows))
    return Error(reason::kLimitExceeded, "the batch has more than {} rows", kMaxRows);
  std::vector<std::string> names;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    names.emplace_back(child->name == nullptr ? "" : Trim(child->name));
  FITD_RETURN_IF_ERROR(CheckColumnNames(names));
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(names, fields));
  std::vector<absl::StatusOr<Column>> columns(fields.size());
  ParallelFor(fields.size(), [&](size_t i) {
    columns[i] =
        ReadChild(*schema.children[positions[i]], *batch.children[positions[i]], batch, fields[i]);
  });
  Table table{static_cast<size_t>(batch.length)};
  std::vector<Field> formatted(fields.begin(), fields.end());
  for (size_t i = 0; i < fields.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(table.columns.emplace_back(), std::move(columns[i]));
    formatted[i].format = options.named_format().Or(fields[i].format);
  }
  FITD_RETURN_IF_ERROR(ConvertBatch(formatted, policy, 1, table));
  return table;
}

}  // namespace fitd
