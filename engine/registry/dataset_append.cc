#include "engine/registry/dataset_append.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/store/digest.h"
#include "engine/table/summary.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr Reason kDatasetChanged{absl::StatusCode::kAborted, "DATASET_CHANGED"};
// Each is two mapped files, of the 65,530 that Linux allows a process.
constexpr int32_t kMaxFiles = 5000;

// A column that has had no value so far has no type yet.
bool IsEmptyColumn(const v1::ColumnProfile& column, const v1::Dataset& dataset) {
  return column.gaps() == dataset.rows();
}

v1::ColumnProfile TypeOnly(v1::ColumnProfile column) {
  column.clear_gaps();
  column.clear_numbers();
  column.clear_arrays();
  if (column.has_categories()) column.mutable_categories()->Clear();
  return column;
}

}  // namespace

absl::Status CheckAppended(const Dataset& rows, const v1::Dataset& newest, v1::Dataset& added) {
  v1::Dataset joined;
  const std::vector<std::string> names = rows.names();
  for (const v1::ColumnProfile& column : newest.columns()) {
    const absl::StatusOr<size_t> own =
        IsEmptyColumn(column, newest) ? FindColumn(names, column.name()) : absl::NotFoundError("");
    *joined.add_columns() = TypeOnly(own.ok() ? added.columns(static_cast<int>(*own)) : column);
    joined.mutable_columns()->rbegin()->set_name(column.name());
  }
  std::vector<Warning> warnings;
  const absl::StatusOr<Table> table = ReadBySchema(rows, SchemaOf(joined), warnings);
  FITD_RETURN_IF_ERROR(
      InContext(fmt::format("the rows do not suit {}", Quote(newest.name())), table.status()));
  for (int i = 0; i < joined.columns_size(); ++i) {
    const ColumnSummary summary = Summarize(table->columns[i], Rows::All(table->rows));
    joined.mutable_columns(i)->set_gaps(summary.numbers.missing + summary.categories.missing);
  }
  added.mutable_columns()->Swap(joined.mutable_columns());
  return absl::OkStatus();
}

absl::StatusOr<v1::Dataset> InsertAppended(Transaction& transaction, StoredDataset added) {
  v1::Dataset& record = added.record;
  FITD_ASSIGN_OR_RETURN(StoredDataset newest, FindDataset(transaction, record.name()));
  v1::Dataset& before = newest.record;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows same,
      transaction.Query(
          "SELECT version FROM datasets WHERE source_blob = ?1 AND name = ?2 AND version >= ?3",
          {added.source_blob, record.name(), newest.first_version}));
  if (!same.empty()) {
    before.clear_warnings();
    AddWarnings({{{"ALREADY_APPENDED",
                   fmt::format("version {} already added this very file, so nothing is appended",
                               same[0][0].integer)}}},
                *before.mutable_warnings());
    return std::move(before);
  }
  if (before.version() - newest.first_version + 1 >= kMaxFiles ||
      size_t{before.rows()} + record.rows() > kMaxRows) {
    return Error(reason::kLimitExceeded,
                 "a dataset has at most {} files and {} rows; start again with `new_version`",
                 kMaxFiles, kMaxRows);
  }
  bool is_unchanged = before.columns_size() == record.columns_size();
  for (int i = 0; is_unchanged && i < record.columns_size(); ++i) {
    const v1::ColumnProfile& column = before.columns(i);
    v1::ColumnProfile& own = *record.mutable_columns(i);
    is_unchanged = IsEmptyColumn(column, before)
                       ? column.name() == own.name()
                       : SerializeInOrder(TypeOnly(column)) == SerializeInOrder(TypeOnly(own));
    own.set_gaps(own.gaps() + column.gaps());
  }
  if (!is_unchanged) {
    return Error(kDatasetChanged, "the columns of {} have changed meanwhile; append again",
                 Quote(record.name()));
  }
  added.first_version = newest.first_version;
  record.set_version(before.version() + 1);
  record.set_appended_rows(record.rows());
  record.set_rows(before.rows() + record.rows());
  record.set_size_bytes(before.size_bytes() + record.size_bytes());
  record.set_data_hash(Sha256(before.data_hash() + record.data_hash()));
  FITD_RETURN_IF_ERROR(InsertDataset(transaction, added));
  return std::move(record);
}

}  // namespace fitd
