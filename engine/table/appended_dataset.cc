#include "engine/table/appended_dataset.h"

#include <algorithm>
#include <set>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/category_builder.h"

namespace fitd {
namespace {

constexpr Reason kSchemaMismatch{absl::StatusCode::kInvalidArgument, "SCHEMA_MISMATCH"};

Column JoinColumns(std::span<const Table> tables, size_t position, size_t rows) {
  const ColumnType type = tables[0].columns[position].type;
  SpillVector<double> numbers;
  SpillVector<int32_t> codes;
  type == ColumnType::kNumber ? numbers.reserve(rows) : codes.reserve(rows);
  CategoryBuilder categories;
  bool spelled_by_fitd = false;
  for (const Table& table : tables) {
    const Column& own = table.columns[position];
    numbers.insert(numbers.end(), own.numbers.begin(), own.numbers.end());
    SpillVector<int32_t> joined(own.categories.size());
    for (size_t code = 0; code < joined.size(); ++code)
      joined[code] = categories.Intern(own.categories[code]);
    for (const int32_t code : own.codes)
      codes.push_back(code == kMissingCode ? code : joined[code]);
    spelled_by_fitd |= own.spelled_by_fitd;
    Evict(own);
  }
  if (type == ColumnType::kNumber) return NumberColumn(std::move(numbers));
  Column column = std::move(categories).Build(std::move(codes));
  column.type = type;
  column.spelled_by_fitd = spelled_by_fitd;
  return column;
}

Table JoinTables(std::span<const Table> tables) {
  Table joined{.columns = std::vector<Column>(tables[0].columns.size())};
  for (const Table& table : tables) {
    for (const RowError& error : table.errors)
      joined.errors.push_back({joined.rows + error.row, error.place, error.status});
    joined.rows += table.rows;
  }
  ParallelFor(joined.columns.size(),
              [&](size_t i) { joined.columns[i] = JoinColumns(tables, i, joined.rows); });
  return joined;
}

absl::StatusOr<Table> ReadParts(std::span<const Dataset> parts, std::span<const Field> fields,
                                RowPolicy policy, std::vector<Warning>& warnings) {
  std::vector<Table> tables;
  std::set<std::string> reasons;
  warnings.clear();
  for (const Dataset& part : parts) {
    std::vector<Warning> own;
    absl::StatusOr<Table> table = part.ReadForModel(fields, policy, own);
    FITD_RETURN_IF_ERROR(
        InContext(fmt::format("file {} of the dataset", tables.size() + 1), table.status()));
    tables.push_back(*std::move(table));
    // A year of daily files would else give each warning 365 times.
    for (Warning& warning : own) {
      if (reasons.insert(warning.reason + warning.column).second)
        warnings.push_back(std::move(warning));
    }
  }
  return JoinTables(tables);
}

std::vector<Field> HeldFields(std::span<const SchemaColumn> schema) {
  std::vector<Field> fields;
  for (const SchemaColumn& column : schema)
    fields.push_back(column.is_unparsed ? Field{column.field.name, ColumnType::kCategory}
                                        : column.field);
  return fields;
}

}  // namespace

absl::StatusOr<Table> ReadBySchema(const Dataset& part, std::span<const SchemaColumn> schema,
                                   std::vector<Warning>& warnings) {
  const std::vector<Field> fields = HeldFields(schema);
  std::vector<std::string> names = part.names();
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(names, fields));
  for (const size_t position : positions) names[position].clear();
  std::erase(names, "");
  if (!names.empty()) {
    return Error(
        kSchemaMismatch,
        "the dataset has no column {}; leave it out, or upload all rows with `new_version`",
        QuoteAll(names));
  }
  return part.ReadForModel(fields, RowPolicy::kSkipEmpty, warnings);
}

absl::StatusOr<Dataset> JoinDatasets(std::vector<Dataset> parts,
                                     std::span<const SchemaColumn> schema) {
  const std::vector<Field> fields = HeldFields(schema);
  Dataset joined;
  FITD_ASSIGN_OR_RETURN(Table table,
                        ReadParts(parts, fields, RowPolicy::kSkipEmpty, joined.warnings));
  joined.rows = table.rows;
  for (size_t i = 0; i < schema.size(); ++i) {
    const Field& field = schema[i].field;
    const bool holds_numbers = field.type == ColumnType::kNumber && !schema[i].is_unparsed;
    joined.columns.push_back({field.name, field.type, std::move(table.columns[i]), holds_numbers,
                              schema[i].stray_value, field.format});
  }
  for (const Dataset& part : parts) {
    FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(part.names(), fields));
    for (size_t i = 0; i < positions.size(); ++i)
      joined.columns[i].keeps_spelling &= part.columns[positions[i]].keeps_spelling;
  }
  joined.reread = std::bind_front([](const std::shared_ptr<const std::vector<Dataset>>& all,
                                     auto&&... rest) { return ReadParts(*all, rest...); },
                                  std::make_shared<const std::vector<Dataset>>(std::move(parts)));
  return joined;
}

}  // namespace fitd
