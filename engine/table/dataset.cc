#include "engine/table/dataset.h"

#include <algorithm>

#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"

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
  FITD_ASSIGN_OR_RETURN(column.levels.text, in.GetText("level_text"));
  FITD_ASSIGN_OR_RETURN(column.levels.ends, in.Get<uint64_t>("level_ends"));
  const std::span<const uint64_t> ends = column.levels.ends;
  if (!std::is_sorted(ends.begin(), ends.end()) ||
      (!ends.empty() && ends.back() > column.levels.text.size())) {
    return in.Damaged("level_ends", "is out of range");
  }
  bool in_range = true;
  for (const int32_t code : column.codes)
    in_range &= static_cast<uint32_t>(code) + 1 <= ends.size();
  if (!in_range) return in.Damaged("codes", "is out of range");
  if (!in.Has("packed")) return column;
  column.type = ColumnType::kArray;
  if (!ArePackedArrays(column.levels)) return in.Damaged("level_text", "holds no arrays");
  return column;
}

}  // namespace

std::vector<std::string> Dataset::names() const {
  std::vector<std::string> all;
  for (const InferredColumn& column : columns) all.push_back(column.name);
  return all;
}

absl::StatusOr<Table> Dataset::Read(std::span<const Field> fields) const {
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(names(), fields));
  Table table{rows, std::vector<Column>(fields.size())};
  std::vector<Field> to_reread;
  std::vector<size_t> places;
  for (size_t i = 0; i < fields.size(); ++i) {
    const InferredColumn& column = columns[positions[i]];
    const ColumnType wanted = fields[i].type;
    const bool wants_strings = wanted == ColumnType::kCategory || wanted == ColumnType::kText;
    const bool has_strings = column.values.type == ColumnType::kCategory;
    if (wants_strings ? has_strings : !has_strings && column.type == wanted) {
      table.columns[i] = column.values;
    } else if (wants_strings && column.keeps_spelling) {
      table.columns[i] = NumbersAsCategory(column.values.numbers);
    } else {
      const bool decided = column.date_order != DateOrder::kUnknown;
      to_reread.push_back(
          {column.name, fields[i].type, decided ? column.date_order : fields[i].date_order});
      places.push_back(i);
    }
  }
  if (to_reread.empty()) return table;
  FITD_ASSIGN_OR_RETURN(Table again, reread(to_reread));
  if (again.rows != rows) {
    return Error(reason::kDamagedFile, "the dataset's bytes and columns differ; upload it again");
  }
  for (size_t i = 0; i < places.size(); ++i) table.columns[places[i]] = std::move(again.columns[i]);
  return table;
}

void Dataset::Save(ArchiveWriter out) const {
  out.PutScalar<uint64_t>("rows", rows);
  out.PutStrings("names", names());
  for (size_t i = 0; i < columns.size(); ++i) {
    const InferredColumn& column = columns[i];
    ArchiveWriter section = out.Section(std::to_string(i));
    section.PutScalar("type", static_cast<uint8_t>(column.type));
    section.PutScalar<uint8_t>("keeps_spelling", column.keeps_spelling);
    section.PutScalar("date_order", static_cast<uint8_t>(column.date_order));
    section.PutText("stray_value", column.stray_value);
    if (column.values.type == ColumnType::kNumber) {
      section.Borrow("numbers", column.values.numbers);
    } else {
      if (column.values.type == ColumnType::kArray) section.PutScalar<uint8_t>("packed", 1);
      section.Borrow("codes", column.values.codes);
      section.Borrow("level_text", std::span<const char>(column.values.levels.text));
      section.Borrow("level_ends", column.values.levels.ends);
    }
  }
}

absl::StatusOr<Dataset> Dataset::Load(const ArchiveReader& in,
                                      const std::shared_ptr<const void>& storage) {
  Dataset dataset;
  FITD_ASSIGN_OR_RETURN(dataset.rows, in.GetScalar<uint64_t>("rows"));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> names, in.GetStrings("names"));
  for (size_t i = 0; i < names.size(); ++i) {
    const ArchiveReader section = in.Section(std::to_string(i));
    InferredColumn& column = dataset.columns.emplace_back(InferredColumn{std::move(names[i])});
    FITD_ASSIGN_OR_RETURN(const uint8_t type, section.GetScalar<uint8_t>("type"));
    column.type = static_cast<ColumnType>(type);
    if (!IsKnown(column.type)) return section.Damaged("type", "is out of range");
    FITD_ASSIGN_OR_RETURN(const uint8_t order, section.GetScalar<uint8_t>("date_order"));
    column.date_order = static_cast<DateOrder>(order);
    if (!IsKnown(column.date_order)) return section.Damaged("date_order", "is out of range");
    FITD_ASSIGN_OR_RETURN(column.keeps_spelling, section.GetScalar<uint8_t>("keeps_spelling"));
    FITD_ASSIGN_OR_RETURN(column.stray_value, section.GetText("stray_value"));
    FITD_ASSIGN_OR_RETURN(column.values, LoadValues(section, dataset.rows));
    column.keeps_spelling &= column.values.type == ColumnType::kNumber;
    column.values.storage = storage;
  }
  return dataset;
}

}  // namespace fitd
