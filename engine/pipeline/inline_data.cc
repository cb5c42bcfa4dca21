#include "engine/pipeline/inline_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "engine/base/wording.h"
#include "engine/pipeline/inline_arrays.h"
#include "engine/pipeline/messages.h"
#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"
#include "engine/table/file_reader.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

using google::protobuf::Value;

// Rows as objects can name many columns in few bytes, since each may leave most of them out.
constexpr size_t kMaxInlineCells = size_t{1} << 26;

// One of the three inline forms, as columns of numbers or strings.
class InlineColumns {
 public:
  static absl::StatusOr<InlineColumns> Open(const v1::Data& data, std::span<const Field> fields) {
    InlineColumns columns(data);
    if (data.has_table()) {
      FITD_RETURN_IF_ERROR(columns.MeasureTable());
    } else if (data.has_matrix()) {
      FITD_RETURN_IF_ERROR(columns.MeasureMatrix(fields));
    } else {
      columns.MeasureRows();
    }
    return columns;
  }

  size_t rows() const { return rows_; }
  const std::vector<std::string>& names() const { return names_; }

  // As the caller sent it: strings are not yet parsed.
  absl::StatusOr<Column> Read(size_t position) const {
    FITD_ASSIGN_OR_RETURN(Column column, ReadUnchecked(position));
    // Protobuf has checked for UTF-8, but lets through NUL, which no label or level may hold.
    if (column.type == ColumnType::kCategory &&
        column.levels.text.find('\0') != std::string_view::npos) {
      return Error(reason::kMalformedValue, "the column {} holds a NUL character; remove it",
                   Quote(names_[position]));
    }
    const auto infinite = std::find_if(column.numbers.begin(), column.numbers.end(),
                                       [](double value) { return std::isinf(value); });
    if (infinite == column.numbers.end()) return column;
    return NotANumberError(fmt::format("row {}", infinite - column.numbers.begin() + 1),
                           names_[position], FormatNumber(*infinite));
  }

 private:
  explicit InlineColumns(const v1::Data& data) : data_(data) {}

  absl::Status MeasureTable() {
    names_.reserve(data_.table().columns_size());
    for (const v1::Column& column : data_.table().columns()) {
      const size_t rows = column.numbers_size() + column.strings_size() + column.arrays_size();
      if (rows > static_cast<size_t>(std::max(
                     {column.numbers_size(), column.strings_size(), column.arrays_size()}))) {
        return Error(reason::kInvalidRequest,
                     "the column {} has more than one of numbers, strings and arrays",
                     Quote(column.name()));
      }
      if (!names_.empty() && rows != rows_) {
        return Error(reason::kInvalidRequest, "the column {} has {}, but {} has {}",
                     Quote(column.name()), Count(rows, "value"), Quote(names_[0]), rows_);
      }
      rows_ = rows;
      names_.push_back(column.name());
    }
    return CheckColumnNames(names_);
  }

  absl::Status MeasureMatrix(std::span<const Field> fields) {
    const v1::Matrix& matrix = data_.matrix();
    names_.assign(matrix.column_names().begin(), matrix.column_names().end());
    if (names_.empty()) {
      for (const Field& field : fields) names_.push_back(field.name);
    }
    if (names_.empty()) return Error(reason::kInvalidRequest, "the matrix needs column_names");
    const size_t bytes = matrix.float64().size() + matrix.float32().size();
    const size_t width = matrix.has_float32() ? sizeof(float) : sizeof(double);
    if (bytes % (width * names_.size()) != 0) {
      return Error(reason::kInvalidRequest,
                   "the matrix has {}, which is no whole number of rows of {} of {} bytes",
                   Count(bytes, "byte"), Count(names_.size(), "number"), width);
    }
    rows_ = bytes / (width * names_.size());
    return CheckColumnNames(names_);
  }

  // Objects have no order, so their columns are sorted by name.
  void MeasureRows() {
    std::set<std::string_view> names;
    for (const auto& row : data_.rows()) {
      for (const auto& cell : row.fields()) names.insert(cell.first);
    }
    names_.assign(names.begin(), names.end());
    rows_ = data_.rows_size();
  }

  absl::StatusOr<Column> ReadUnchecked(size_t position) const {
    if (data_.has_matrix()) {
      return data_.matrix().has_float32()
                 ? MatrixColumn<float>(data_.matrix().float32(), position)
                 : MatrixColumn<double>(data_.matrix().float64(), position);
    }
    if (!data_.has_table()) return ObjectColumn(names_[position]);
    const v1::Column& column = data_.table().columns(static_cast<int>(position));
    if (!column.arrays().empty()) return ReadPackedArrays(column);
    if (column.strings().empty()) return Column{.numbers = {column.numbers().data(), rows_}};
    CategoryBuilder builder;
    std::vector<int32_t> codes;
    codes.reserve(rows_);
    for (const std::string& cell : column.strings()) codes.push_back(builder.Intern(Trim(cell)));
    return std::move(builder).Build(std::move(codes));
  }

  template <typename T>
  Column MatrixColumn(const std::string& bytes, size_t position) const {
    std::vector<double> numbers(rows_);
    for (size_t row = 0; row < rows_; ++row) {
      T value;
      std::memcpy(&value, &bytes[(row * names_.size() + position) * sizeof(T)], sizeof(T));
      numbers[row] = value;
    }
    return NumberColumn(std::move(numbers));
  }

  absl::StatusOr<Column> ObjectColumn(const std::string& name) const {
    std::vector<const Value*> cells;
    bool has_words = false;
    for (const auto& row : data_.rows()) {
      const auto cell = row.fields().find(name);
      const Value& value = cell == row.fields().end() ? Value::default_instance() : cell->second;
      if (value.has_struct_value()) {
        return Error(reason::kMalformedValue, "row {}, column {}: a cell cannot be an object",
                     cells.size() + 1, Quote(name));
      }
      has_words = has_words || value.has_string_value() || value.has_bool_value();
      cells.push_back(&value);
    }
    if (const auto list = std::ranges::find_if(cells, &Value::has_list_value);
        list != cells.end()) {
      const auto is_gap = [](const Value* cell) {
        return cell->has_null_value() || cell->kind_case() == Value::KIND_NOT_SET;
      };
      if (std::all_of(cells.begin(), list, is_gap)) return ReadListCells(cells, name);
      return Error(reason::kMalformedValue, "row {}, column {}: a list stands among single values",
                   list - cells.begin() + 1, Quote(name));
    }
    const auto number_of = [](const Value* cell) {
      return cell->has_number_value() ? cell->number_value() : kGap;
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
        codes.push_back(builder.Intern(FormatNumber(cell->number_value())));
      }
    }
    return std::move(builder).Build(std::move(codes));
  }

  const v1::Data& data_;
  size_t rows_ = 0;
  std::vector<std::string> names_;
};

absl::Status CheckCells(size_t rows, size_t columns) {
  if (rows * columns <= kMaxInlineCells) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "{} rows of {} columns pass the limit of {} cells in a request; send them as a file",
               rows, columns, kMaxInlineCells);
}

}  // namespace

absl::Status CheckOneSource(const v1::Data& data) {
  const int sources = data.has_table() + !data.rows().empty() + data.has_matrix() +
                      !data.dataset().empty() + data.has_file();
  if (sources == 1) return absl::OkStatus();
  return Error(sources == 0 ? reason::kEmptyTable : reason::kInvalidRequest,
               "the request has {}; set one of table, rows, matrix, dataset and file in `data`",
               sources == 0 ? "no rows" : "rows in several forms");
}

absl::StatusOr<Table> DecodeData(const v1::Data& data, std::span<const Field> fields,
                                 std::vector<Warning>& warnings) {
  if (data.has_file()) {
    FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(data.file().options()));
    FileStream file(options, {fields.begin(), fields.end()});
    FITD_ASSIGN_OR_RETURN(Table table, file.Add(data.file().content(), /*last=*/true));
    for (Warning& warning : file.warnings()) warnings.push_back(std::move(warning));
    return table;
  }
  FITD_ASSIGN_OR_RETURN(const InlineColumns columns, InlineColumns::Open(data, fields));
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(columns.names(), fields));
  FITD_RETURN_IF_ERROR(CheckCells(columns.rows(), fields.size()));
  Table table{columns.rows()};
  table.columns.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    FITD_ASSIGN_OR_RETURN(Column column, columns.Read(positions[i]));
    if (column.type == ColumnType::kNumber && fields[i].type != ColumnType::kNumber) {
      column = NumbersAsCategory(column.numbers);
    }
    if (column.type == ColumnType::kCategory && HoldsNumbers(fields[i].type)) {
      FITD_ASSIGN_OR_RETURN(column, ParseLevels(column, fields[i]));
    }
    if (column.type == ColumnType::kCategory && fields[i].type == ColumnType::kArray) {
      FITD_ASSIGN_OR_RETURN(column, ParseArrays(column, fields[i].name));
    }
    if (column.type == ColumnType::kArray && fields[i].type != ColumnType::kArray) {
      return Error(reason::kMalformedValue, "the column {} holds arrays, but is read as a {}",
                   Quote(fields[i].name), NameOf(fields[i].type));
    }
    table.columns.push_back(std::move(column));
  }
  return table;
}

absl::StatusOr<Dataset> InferData(const std::shared_ptr<const v1::Data>& data) {
  FITD_ASSIGN_OR_RETURN(const InlineColumns columns, InlineColumns::Open(*data, {}));
  FITD_RETURN_IF_ERROR(CheckColumnNames(columns.names()));
  FITD_RETURN_IF_ERROR(CheckCells(columns.rows(), columns.names().size()));
  if (columns.rows() == 0 || columns.names().empty()) {
    return Error(reason::kEmptyTable, "the table has no rows");
  }
  Dataset dataset{.rows = columns.rows(), .reread = [data](std::span<const Field> fields) {
                    std::vector<Warning> none;
                    return DecodeData(*data, fields, none);
                  }};
  for (const std::string& name : columns.names()) {
    if (name.empty() || !IsValidText(name)) {
      return Error(reason::kInvalidRequest, "column {} has no name", dataset.columns.size() + 1);
    }
    FITD_ASSIGN_OR_RETURN(Column column, columns.Read(dataset.columns.size()));
    const ColumnType type = column.type;
    dataset.columns.push_back(type == ColumnType::kCategory
                                  ? InferColumn(name, std::move(column), {})
                                  : InferredColumn{name, type, std::move(column),
                                                   /*keeps_spelling=*/type == ColumnType::kNumber});
  }
  return dataset;
}

}  // namespace fitd
