#include "engine/wire/inline_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <optional>
#include <set>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"
#include "engine/table/conversion.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/file_reader.h"
#include "engine/table/spelling.h"
#include "engine/table/type_inference.h"
#include "engine/wire/inline_arrays.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

using google::protobuf::Value;

// Rows as objects can name many columns in few bytes, since each may leave most of them out.
constexpr size_t kMaxInlineCells = size_t{1} << 26;

// A row-major matrix of `T` as one column after another.
template <typename T>
void Transpose(const std::string& bytes, size_t rows, size_t width, double* columns) {
  ParallelBlocks(rows, 512, [&](size_t begin, size_t end) {
    for (size_t column = 0; column < width; ++column) {
      for (size_t row = begin; row < end; ++row) {
        T value;
        std::memcpy(&value, &bytes[(row * width + column) * sizeof(T)], sizeof(T));
        columns[column * rows + row] = value;
      }
    }
  });
}

bool IsInfinite(double value) { return std::isinf(value); }

// What stands for a name that a row lacks.
const Value& NullCell() {
  static const Value* const kNull = [] {
    auto* null = new Value;
    null->set_null_value(google::protobuf::NULL_VALUE);
    return null;
  }();
  return *kNull;
}

// One of the three inline forms, as columns of numbers or strings.
class InlineColumns {
 public:
  // A matrix without names holds the `fields`.
  InlineColumns(const v1::Data& data, std::span<const Field> fields)
      : data_(data), fields_(fields) {}

  // Must come first.
  absl::Status Measure() {
    if (data_.has_table()) return MeasureTable();
    if (data_.has_matrix()) return MeasureMatrix();
    MeasureRows();
    return absl::OkStatus();
  }

  size_t rows() const { return rows_; }

  absl::StatusOr<std::vector<std::string>> Names() const {
    std::vector<std::string> names;
    names.reserve(width_);
    for (size_t i = 0; i < width_; ++i) names.push_back(NameAt(i));
    FITD_RETURN_IF_ERROR(CheckColumnNames(names));
    return names;
  }

  // Whether the columns are just the fields, in order, so that none has to be looked for.
  bool AreTheFields() const {
    if (width_ != fields_.size()) return false;
    if (data_.has_matrix() && data_.matrix().column_names().empty()) return true;
    for (size_t i = 0; i < width_; ++i) {
      if (NameAt(i) != fields_[i].name) return false;
    }
    return true;
  }

  // What the columns that were read from a matrix view.
  const std::shared_ptr<double[]>& matrix() const { return matrix_; }

  // As the caller sent it: strings are not yet parsed. Numbers that stand among strings are spelled
  // with the field's decimal mark, so that its format gives them back.
  absl::Status Read(size_t position, const Field& field, ColumnConverter& converter,
                    Column& column) {
    if (!data_.has_matrix()) {
      FITD_RETURN_IF_ERROR(ReadCells(position, column, field.format.decimal_mark));
      return converter.ReplaceInfinities(field, column);
    }
    if (!matrix_) TransposeMatrix();
    column.numbers = {matrix_.get() + position * rows_, rows_};
    return matrix_is_finite_ ? absl::OkStatus() : converter.ReplaceInfinities(field, column);
  }

 private:
  absl::Status ReadCells(size_t position, Column& column, char decimal_mark) {
    if (data_.has_table()) {
      FITD_RETURN_IF_ERROR(ReadTableColumn(position, column));
    } else {
      FITD_ASSIGN_OR_RETURN(column, ObjectColumn(NameAt(position), decimal_mark));
    }
    // Protobuf has checked for UTF-8, but lets through NUL, which no label or category may hold.
    if (column.type == ColumnType::kCategory &&
        column.categories.text.find('\0') != std::string_view::npos) {
      return Error(reason::kMalformedValue, "the column {} holds a NUL character; remove it",
                   Quote(NameAt(position)));
    }
    return absl::OkStatus();
  }

  const std::string& NameAt(size_t position) const {
    const auto at = static_cast<int>(position);
    if (data_.has_table()) return data_.table().columns(at).name();
    if (!data_.has_matrix()) return object_names_[position];
    return data_.matrix().column_names().empty() ? fields_[position].name
                                                 : data_.matrix().column_names(at);
  }

  absl::Status MeasureTable() {
    for (const v1::Column& column : data_.table().columns()) {
      const size_t rows = column.numbers_size() + column.strings_size() + column.arrays_size();
      if (rows > static_cast<size_t>(std::max(
                     {column.numbers_size(), column.strings_size(), column.arrays_size()}))) {
        return Error(reason::kInvalidRequest,
                     "the column {} has more than one of numbers, strings and arrays",
                     Quote(column.name()));
      }
      if (width_ > 0 && rows != rows_) {
        return Error(reason::kInvalidRequest, "the column {} has {}, but {} has {}",
                     Quote(column.name()), Count(rows, "value"), Quote(NameAt(0)), rows_);
      }
      rows_ = rows;
      ++width_;
    }
    return absl::OkStatus();
  }

  absl::Status MeasureMatrix() {
    const v1::Matrix& matrix = data_.matrix();
    width_ = matrix.column_names().empty() ? fields_.size() : matrix.column_names_size();
    if (width_ == 0) return Error(reason::kInvalidRequest, "the matrix needs column_names");
    const size_t bytes = matrix.float64().size() + matrix.float32().size();
    const size_t number_bytes = matrix.has_float32() ? sizeof(float) : sizeof(double);
    if (bytes % (number_bytes * width_) != 0) {
      return Error(reason::kInvalidRequest,
                   "the matrix has {}, which is no whole number of rows of {} of {} bytes",
                   Count(bytes, "byte"), Count(width_, "number"), number_bytes);
    }
    rows_ = bytes / (number_bytes * width_);
    return absl::OkStatus();
  }

  // Objects have no order, so their columns are sorted by name.
  void MeasureRows() {
    std::set<std::string_view> names;
    for (const auto& row : data_.rows()) {
      for (const auto& cell : row.fields()) names.insert(cell.first);
    }
    object_names_.assign(names.begin(), names.end());
    width_ = names.size();
    rows_ = data_.rows_size();
  }

  void TransposeMatrix() {
    matrix_ = std::make_shared_for_overwrite<double[]>(rows_ * width_);
    if (data_.matrix().has_float32()) {
      Transpose<float>(data_.matrix().float32(), rows_, width_, matrix_.get());
    } else {
      Transpose<double>(data_.matrix().float64(), rows_, width_, matrix_.get());
    }
    matrix_is_finite_ = std::none_of(matrix_.get(), matrix_.get() + rows_ * width_, IsInfinite);
  }

  absl::Status ReadTableColumn(size_t position, Column& column) {
    const v1::Column& sent = data_.table().columns(static_cast<int>(position));
    if (!sent.arrays().empty()) {
      FITD_ASSIGN_OR_RETURN(column, ReadPackedArrays(sent));
    } else if (sent.strings().empty()) {
      column.numbers = {sent.numbers().data(), rows_};
    } else if (rows_ == 1) {
      ViewOneCell(Trim(sent.strings(0)), position, column);
    } else {
      CategoryBuilder builder;
      std::vector<int32_t> codes;
      codes.reserve(rows_);
      for (const std::string& cell : sent.strings()) codes.push_back(builder.Intern(Trim(cell)));
      column = std::move(builder).Build(std::move(codes));
    }
    return absl::OkStatus();
  }

  // The commonest request has one row, whose text needs neither a copy nor a table of categories.
  void ViewOneCell(std::string_view cell, size_t position, Column& column) {
    static constexpr int32_t kOnlyCode = 0;
    column.type = ColumnType::kCategory;
    column.codes = {cell.empty() ? &kMissingCode : &kOnlyCode, 1};
    if (cell.empty()) return;
    if (!cell_sizes_) cell_sizes_ = std::make_shared_for_overwrite<uint64_t[]>(width_);
    uint64_t* size = cell_sizes_.get() + position;
    *size = cell.size();
    column.categories = {cell, {size, 1}};
    column.storage = cell_sizes_;
  }

  absl::StatusOr<Column> ObjectColumn(const std::string& name, char decimal_mark) const {
    std::vector<const Value*> cells;
    bool has_words = false;
    for (const auto& row : data_.rows()) {
      const auto cell = row.fields().find(name);
      const Value& value = cell == row.fields().end() ? NullCell() : cell->second;
      if (LacksKind(value)) {
        return Error(reason::kMalformedValue, "row {}, column {}: a value {}", cells.size() + 1,
                     Quote(name), kLacksKind);
      }
      if (value.has_struct_value()) {
        return Error(reason::kMalformedValue, "row {}, column {}: a cell cannot be an object",
                     cells.size() + 1, Quote(name));
      }
      has_words = has_words || value.has_string_value() || value.has_bool_value();
      cells.push_back(&value);
    }
    if (const auto list = std::ranges::find_if(cells, &Value::has_list_value);
        list != cells.end()) {
      if (std::all_of(cells.begin(), list, std::mem_fn(&Value::has_null_value)))
        return ReadListCells(cells, name);
      return Error(reason::kMalformedValue, "row {}, column {}: a list stands among single values",
                   list - cells.begin() + 1, Quote(name));
    }
    const auto number_of = [](const Value* cell) {
      return cell->has_number_value() ? cell->number_value() : kMissing;
    };
    if (!has_words) {
      std::vector<double> numbers(cells.size());
      std::transform(cells.begin(), cells.end(), numbers.begin(), number_of);
      return NumberColumn(std::move(numbers));
    }
    CategoryBuilder builder;
    std::vector<int32_t> codes;
    for (const Value* cell : cells) {
      if (cell->has_bool_value()) {
        codes.push_back(builder.Intern(cell->bool_value() ? "true" : "false"));
      } else if (std::isnan(number_of(cell))) {
        codes.push_back(builder.Intern(Trim(cell->string_value())));
      } else {
        std::string text = FormatNumber(cell->number_value());
        if (decimal_mark != 0) std::ranges::replace(text, '.', decimal_mark);
        codes.push_back(builder.Intern(text));
      }
    }
    return std::move(builder).Build(std::move(codes));
  }

  const v1::Data& data_;
  std::span<const Field> fields_;
  size_t rows_ = 0;
  size_t width_ = 0;
  std::vector<std::string> object_names_;
  std::shared_ptr<double[]> matrix_;
  bool matrix_is_finite_ = false;  // Apart from missing values.
  std::shared_ptr<uint64_t[]> cell_sizes_;
};

// For a column that states its type, which is then not inferred.
absl::StatusOr<InferredColumn> WithStatedType(const v1::Column& sent, Column values) {
  const auto type = static_cast<ColumnType>(sent.type());
  if (!v1::ColumnType_IsValid(sent.type()))
    return Error(reason::kInvalidRequest, "the column {} has the unknown type {}",
                 Quote(sent.name()), static_cast<int>(sent.type()));
  InferredColumn column{sent.name(), type};
  // Strings may still show how their numbers or dates are written.
  if (values.type == ColumnType::kCategory && HoldsNumbers(type))
    column.format = InferLoneColumn(sent.name(), values, {}).format;
  column.keeps_spelling = values.type == ColumnType::kNumber && type == ColumnType::kNumber;
  const absl::StatusOr<Column> converted = Converted(column.field(), values);
  if (!converted.ok() && values.type != ColumnType::kCategory) return converted.status();
  column.values = converted.value_or(std::move(values));
  return column;
}

absl::Status CheckCells(size_t rows, size_t columns) {
  if (rows * columns <= kMaxInlineCells) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "{} rows of {} columns pass the limit of {} cells in a request; send them as a file",
               rows, columns, kMaxInlineCells);
}

// For training, which takes the table apart, so that each column must keep its own values alive.
absl::StatusOr<Table> DecodeApart(const v1::Data& data, std::span<const Field> fields) {
  std::vector<Warning> none;
  FITD_ASSIGN_OR_RETURN(Table table, DecodeData(data, fields, none));
  for (Column& column : table.columns) {
    if (!column.storage) column.storage = table.storage;
  }
  return table;
}

}  // namespace

absl::Status CheckOneSource(const v1::Data& data) {
  const int sources = data.has_table() + !data.rows().empty() + data.has_matrix() +
                      !data.dataset().empty() + data.has_file();
  if (sources == 1) return absl::OkStatus();
  return Error(sources == 0 ? reason::kEmptyTable : reason::kInvalidRequest,
               "the request has {}; set one of table, rows, matrix, dataset and file in its data",
               sources == 0 ? "no rows" : "rows in several forms");
}

absl::StatusOr<Table> DecodeData(const v1::Data& data, std::span<const Field> fields,
                                 std::vector<Warning>& warnings, RowPolicy policy) {
  if (data.has_file()) {
    FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(data.file().options()));
    FileStream file(options, {fields.begin(), fields.end()}, policy);
    FITD_ASSIGN_OR_RETURN(Table table, file.ReadAll(data.file().content()));
    for (Warning& warning : file.warnings()) warnings.push_back(std::move(warning));
    return table;
  }
  InlineColumns columns(data, fields);
  FITD_RETURN_IF_ERROR(columns.Measure());
  std::vector<size_t> positions;
  if (!columns.AreTheFields()) {
    FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, columns.Names());
    FITD_ASSIGN_OR_RETURN(positions, FindColumns(names, fields));
    fields = fields.first(positions.size());
  }
  FITD_RETURN_IF_ERROR(CheckCells(columns.rows(), fields.size()));
  // Copies of one, since GCC clears each new one with `rep stos`, which is slow to start.
  static const Column kEmpty;
  Table table{columns.rows(), std::vector(fields.size(), kEmpty)};
  RowErrors errors(policy);
  ColumnConverter converter(errors);
  for (size_t i = 0; i < fields.size(); ++i) {
    Column& column = table.columns[i];
    FITD_RETURN_IF_ERROR(
        columns.Read(positions.empty() ? i : positions[i], fields[i], converter, column));
    if (column.type != fields[i].type) FITD_RETURN_IF_ERROR(converter.Convert(fields[i], column));
  }
  table.storage = columns.matrix();
  FITD_RETURN_IF_ERROR(errors.MoveTo(table));
  MarkDeclaredMissing(fields, table);
  return table;
}

absl::StatusOr<Dataset> InferData(const std::shared_ptr<const v1::Data>& data) {
  InlineColumns columns(*data, {});
  FITD_RETURN_IF_ERROR(columns.Measure());
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, columns.Names());
  FITD_RETURN_IF_ERROR(CheckCells(columns.rows(), names.size()));
  if (columns.rows() == 0 || names.empty()) {
    return Error(reason::kEmptyTable, "the table has no rows");
  }
  Dataset dataset{
      .rows = columns.rows(),
      .reread = [data](std::span<const Field> fields, RowPolicy /*policy*/,
                       std::vector<Warning>& /*warnings*/) { return DecodeApart(*data, fields); }};
  RowErrors errors;
  ColumnConverter converter(errors);
  for (const std::string& name : names) {
    if (name.empty() || !IsValidText(name)) {
      return Error(reason::kInvalidRequest, "column {} has no name", dataset.columns.size() + 1);
    }
    Column column;
    FITD_RETURN_IF_ERROR(columns.Read(dataset.columns.size(), {name}, converter, column));
    if (data->has_matrix()) column.storage = columns.matrix();
    if (const auto at = static_cast<int>(dataset.columns.size());
        data->has_table() && data->table().columns(at).type() != v1::COLUMN_TYPE_UNSPECIFIED) {
      FITD_ASSIGN_OR_RETURN(dataset.columns.emplace_back(),
                            WithStatedType(data->table().columns(at), std::move(column)));
      continue;
    }
    const ColumnType type = column.type;
    dataset.columns.push_back(type == ColumnType::kCategory
                                  ? InferLoneColumn(name, std::move(column), {})
                                  : InferredColumn{name, type, std::move(column),
                                                   /*keeps_spelling=*/type == ColumnType::kNumber});
    InferFromNumbers(dataset.columns.back());
  }
  return dataset;
}

}  // namespace fitd
