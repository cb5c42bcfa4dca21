#include "engine/table/dataset.h"

#include <absl/container/flat_hash_map.h>
#include <algorithm>

#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"
#include "engine/table/conversion.h"
#include "engine/table/decimal_marks.h"

namespace fitd {
namespace {

absl::StatusOr<Column> LoadValues(const ArchiveReader& in, size_t rows) {
  Column column;
  if (in.Has("numbers")) {
    FITD_ASSIGN_OR_RETURN(column.numbers, in.Get<double>("numbers", rows));
    return column;
  }
  column.type = ColumnType::kCategory;
  FITD_ASSIGN_OR_RETURN(column.codes, in.Get<int32_t>("codes", rows));
  FITD_ASSIGN_OR_RETURN(column.categories.text, in.GetText("level_text"));
  FITD_ASSIGN_OR_RETURN(column.categories.ends, in.Get<uint64_t>("level_ends"));
  const std::span<const uint64_t> ends = column.categories.ends;
  if (!std::is_sorted(ends.begin(), ends.end()) ||
      (!ends.empty() && ends.back() > column.categories.text.size())) {
    return in.Damaged("level_ends", "is out of range");
  }
  if (!AreCodesInRange(column.codes, ends.size())) return in.Damaged("codes", "is out of range");
  if (!in.Has("packed")) return column;
  column.type = ColumnType::kArray;
  if (!ArePackedArrays(column.categories)) return in.Damaged("level_text", "holds no arrays");
  return column;
}

// Whether `field` would read the column's cells as the values that it holds.
bool HoldsValuesOf(const InferredColumn& column, const Field& field) {
  if (column.values.type == ColumnType::kCategory || column.type != field.type) return false;
  const ColumnFormat& own = column.format;
  // The field may know more than this column needed, but must not read its cells otherwise.
  const auto agree = [&](auto part) {
    return own.*part == ColumnFormat().*part || own.*part == field.format.*part;
  };
  if (!agree(&ColumnFormat::notation) || !agree(&ColumnFormat::last_year) ||
      !agree(&ColumnFormat::unit))
    return false;
  if (field.type == ColumnType::kDatetime)
    return own.date_order == DateOrder::kUnknown || own.date_order == field.format.date_order;
  if (field.type == ColumnType::kArray || column.keeps_spelling || own.decimal_mark == 0)
    return true;
  return own.decimal_mark == field.format.Or({.decimal_mark = '.'}).decimal_mark &&
         (field.format.digit_grouping || !own.digit_grouping);
}

// Takes from the columns what they can give for `fields`, and parses the
// rest again.
absl::StatusOr<Table> ReadColumns(const Dataset& dataset, std::span<const Field> fields,
                                  bool uses_inferred_formats, RowPolicy policy) {
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(dataset.names(), fields));
  fields = fields.first(positions.size());
  Table table{dataset.rows, std::vector<Column>(fields.size())};
  std::vector<Field> read_as;
  std::vector<Field> to_reread;
  std::vector<size_t> places;
  for (size_t i = 0; i < fields.size(); ++i) {
    const InferredColumn& column = dataset.columns[positions[i]];
    Field field{column.name, fields[i].type, dataset.named_format.Or(fields[i].format)};
    if (uses_inferred_formats) field.format = field.format.Or(column.format);
    read_as.push_back(field);
    const bool wants_strings =
        field.type == ColumnType::kCategory || field.type == ColumnType::kText;
    if (wants_strings ? column.values.type == ColumnType::kCategory
                      : HoldsValuesOf(column, field)) {
      table.columns[i] = column.values;
    } else if (wants_strings && column.keeps_spelling) {
      table.columns[i] = NumbersAsCategory(column.values.numbers);
    } else {
      to_reread.push_back(std::move(field));
      places.push_back(i);
    }
  }
  MarkDeclaredMissing(read_as, table);
  if (to_reread.empty()) return table;
  std::vector<Warning> known;
  FITD_ASSIGN_OR_RETURN(Table again, dataset.reread(to_reread, policy, known));
  if (again.rows != dataset.rows) {
    return Error(reason::kDamagedFile, "the dataset's bytes and columns differ; upload it again");
  }
  for (size_t i = 0; i < places.size(); ++i) table.columns[places[i]] = std::move(again.columns[i]);
  table.errors = std::move(again.errors);
  return table;
}

// Release 1.0.0 stored a date order in each column's section, and read all numbers with a point
// unless the options name a mark.
absl::StatusOr<ColumnFormat> LoadFirstFormat(const ArchiveReader& section,
                                             const ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const uint8_t order, section.GetScalar<uint8_t>("date_order"));
  if (!IsKnown(static_cast<DateOrder>(order)))
    return section.Damaged("date_order", "is out of range");
  return options.named_format().Or({static_cast<DateOrder>(order), '.'});
}

}  // namespace

std::vector<std::string> Dataset::names() const {
  std::vector<std::string> all;
  for (const InferredColumn& column : columns) all.push_back(column.name);
  return all;
}

absl::StatusOr<Table> Dataset::Read(std::span<const Field> fields) const {
  return ReadColumns(*this, fields, /*uses_inferred_formats=*/true, RowPolicy::kSkipEmpty);
}

absl::StatusOr<Table> Dataset::ReadForModel(std::span<const Field> fields, RowPolicy policy,
                                            std::vector<Warning>& own_warnings) const {
  own_warnings = warnings;
  // The columns lack the empty rows, and a warning may be about a decimal mark that the model
  // knows.
  const bool is_in_doubt = std::ranges::any_of(warnings, [&](const Warning& warning) {
    return warning.reason == kAssumedMarkWarning ||
           (warning.reason == kEmptyRowsWarning && policy != RowPolicy::kSkipEmpty);
  });
  if (!is_in_doubt) return ReadColumns(*this, fields, /*uses_inferred_formats=*/false, policy);
  std::vector<Field> overridden(fields.begin(), fields.end());
  for (Field& field : overridden) field.format = named_format.Or(field.format);
  return reread(overridden, policy, own_warnings);
}

void Dataset::Save(ArchiveWriter out) const {
  out.PutScalar<uint64_t>("rows", rows);
  out.PutStrings("names", names());
  std::vector<ColumnFormat> formats;
  for (const InferredColumn& column : columns) formats.push_back(column.format);
  SaveFormats(formats, "column_", out);
  SaveFormats({&named_format, 1}, "named_", out);
  for (size_t i = 0; i < columns.size(); ++i) {
    const InferredColumn& column = columns[i];
    ArchiveWriter section = out.Section(std::to_string(i));
    section.PutScalar("type", static_cast<uint8_t>(column.type));
    section.PutScalar<uint8_t>("keeps_spelling", column.keeps_spelling);
    section.PutText("stray_value", column.stray_value);
    if (column.values.type == ColumnType::kNumber) {
      section.Borrow("numbers", column.values.numbers);
    } else {
      if (column.values.type == ColumnType::kArray) section.PutScalar<uint8_t>("packed", 1);
      section.Borrow("codes", column.values.codes);
      section.Borrow("level_text", std::span<const char>(column.values.categories.text));
      section.Borrow("level_ends", column.values.categories.ends);
    }
  }
}

absl::StatusOr<Dataset> Dataset::Load(const ArchiveReader& in,
                                      const std::shared_ptr<const void>& storage,
                                      const ReadOptions& options) {
  Dataset dataset;
  FITD_ASSIGN_OR_RETURN(dataset.rows, in.GetScalar<uint64_t>("rows"));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> names, in.GetStrings("names"));
  const bool has_formats = in.Has("column_date_orders");
  FITD_ASSIGN_OR_RETURN(const auto formats, LoadFormats(in, "column_", names.size()));
  FITD_ASSIGN_OR_RETURN(const auto named, LoadFormats(in, "named_", 1));
  dataset.named_format = has_formats ? named[0] : options.named_format();
  for (size_t i = 0; i < names.size(); ++i) {
    const ArchiveReader section = in.Section(std::to_string(i));
    InferredColumn& column = dataset.columns.emplace_back(InferredColumn{std::move(names[i])});
    FITD_ASSIGN_OR_RETURN(const uint8_t type, section.GetScalar<uint8_t>("type"));
    column.type = static_cast<ColumnType>(type);
    if (!IsKnown(column.type)) return section.Damaged("type", "is out of range");
    column.format = formats[i];
    if (!has_formats) {
      FITD_ASSIGN_OR_RETURN(column.format, LoadFirstFormat(section, options));
    }
    FITD_ASSIGN_OR_RETURN(column.keeps_spelling, section.GetScalar<uint8_t>("keeps_spelling"));
    FITD_ASSIGN_OR_RETURN(column.stray_value, section.GetText("stray_value"));
    FITD_ASSIGN_OR_RETURN(column.values, LoadValues(section, dataset.rows));
    column.keeps_spelling &= column.values.type == ColumnType::kNumber;
    column.values.storage = storage;
  }
  return dataset;
}

void KeepFormats(std::span<const Field> fields, Dataset& dataset) {
  absl::flat_hash_map<std::string_view, const Field*> by_name;
  for (const Field& field : fields) by_name[field.name] = &field;
  for (InferredColumn& column : dataset.columns) {
    const Field* field = by_name[column.name];
    if (field != nullptr && field->type == column.type && HoldsNumbers(column.type))
      column.format = column.format.Or(field->format);
  }
}

}  // namespace fitd
