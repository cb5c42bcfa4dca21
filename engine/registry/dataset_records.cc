#include "engine/registry/dataset_records.h"

#include <absl/strings/numbers.h>

#include "engine/base/wording.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "engine/registry/reference.h"

namespace fitd {
namespace {

constexpr int64_t kTemporarySeconds = 3600;

// The version is 0 unless the text ends in one.
std::pair<std::string, int32_t> SplitReference(const std::string& reference) {
  const size_t colon = reference.rfind(':');
  int32_t version = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(reference.substr(colon + 1), &version) ||
      version <= 0)
    return {reference, 0};
  return {reference.substr(0, colon), version};
}

absl::Status ExplainNoDataset(Transaction& transaction, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows names,
      transaction.Query(
          "SELECT DISTINCT name FROM datasets WHERE expire_seconds IS NULL LIMIT 10000"));
  return Error(reason::kDatasetNotFound, "there is no dataset {}; {}", Quote(name),
               names.empty() ? "upload it first" : Suggest(name, FirstCells(names)));
}

}  // namespace

bool IsTemporaryDataset(std::string_view name) { return name.starts_with('~'); }

std::string ReferenceTo(const v1::Dataset& dataset) {
  return IsTemporaryDataset(dataset.name()) ? dataset.name()
                                            : VersionName(dataset.name(), dataset.version());
}

absl::StatusOr<std::vector<StoredDataset>> FindDatasetVersions(Transaction& transaction,
                                                               const std::string& name,
                                                               int32_t first, int32_t last) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT record, is_inline, source_blob, columns_blob, first_version, "
                        "is_pruned, version FROM datasets WHERE name = ?1 AND version BETWEEN ?2 "
                        "AND ?3 ORDER BY version",
                        {name, first, last}));
  std::vector<StoredDataset> versions;
  for (const SqlRow& row : rows) {
    StoredDataset& stored =
        versions.emplace_back(StoredDataset{.is_inline = row[1].integer != 0,
                                            .source_blob = row[2].text,
                                            .columns_blob = row[3].text,
                                            .first_version = static_cast<int32_t>(row[4].integer),
                                            .is_pruned = row[5].integer != 0});
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], stored.record));
    stored.record.set_version(static_cast<int32_t>(row[6].integer));
  }
  return versions;
}

absl::StatusOr<StoredDataset> FindDataset(Transaction& transaction, const std::string& reference) {
  const auto [name, asked] = SplitReference(reference);
  FITD_ASSIGN_OR_RETURN(
      const SqlRows last,
      transaction.Query("SELECT max(version) FROM datasets WHERE name = ?1", {name}));
  const auto newest = static_cast<int32_t>(last[0][0].integer);
  if (newest == 0) return ExplainNoDataset(transaction, name);
  const int32_t version = asked > 0 ? asked : newest;
  FITD_ASSIGN_OR_RETURN(auto found, FindDatasetVersions(transaction, name, version, version));
  if (!found.empty() && !found[0].is_pruned) return std::move(found[0]);
  return Error(reason::kDatasetNotFound, "the dataset {} {} version {}; its newest is {}",
               Quote(name), version > newest ? "has no" : "no longer has", version, newest);
}

absl::StatusOr<v1::ListDatasetsResponse> ListDatasets(Transaction& transaction,
                                                      const v1::ListDatasetsRequest& request,
                                                      const std::string& prefix) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  if (!request.name().empty()) {
    FITD_RETURN_IF_ERROR(CheckName(request.name(), "dataset"));
    FITD_RETURN_IF_ERROR(FindDataset(transaction, request.name()).status());
  }
  const auto [after, version] = SplitReference(request.page_token());
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          "SELECT summary, name || ':' || version, version FROM datasets own WHERE expire_seconds "
          "IS NULL AND is_pruned = 0 AND (name, version) > (?1, ?2) AND substr(name, 1, "
          "length(?3)) = ?3 AND (name = ?4 OR (?4 = '' AND version = (SELECT max(version) FROM "
          "datasets WHERE name = own.name))) ORDER BY name, version LIMIT ?5",
          {after, request.name().empty() ? INT32_MAX : version, prefix, request.name(), size + 1}));
  v1::ListDatasetsResponse page;
  FITD_RETURN_IF_ERROR(
      FillPage(rows, size, *page.mutable_datasets(), *page.mutable_next_page_token()));
  for (int i = 0; i < page.datasets_size(); ++i)
    page.mutable_datasets(i)->set_version(static_cast<int32_t>(rows[i][2].integer));
  return page;
}

absl::Status InsertDataset(Transaction& transaction, const StoredDataset& stored) {
  const v1::Dataset& record = stored.record;
  v1::Dataset summary = record;
  summary.clear_columns();
  summary.clear_warnings();
  SqlParameter expiry;
  if (IsTemporaryDataset(record.name()))
    expiry = record.create_time().seconds() + kTemporarySeconds;
  return transaction.Run(
      "INSERT INTO datasets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0)",
      {record.name(), stored.source_blob, int64_t{stored.is_inline}, stored.columns_blob, expiry,
       SqlBytes{summary.SerializeAsString()}, SqlBytes{record.SerializeAsString()},
       record.version(), stored.first_version});
}

absl::StatusOr<std::string> JobUsing(Transaction& transaction, const v1::Dataset& dataset) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows jobs,
      transaction.Query("SELECT id FROM jobs WHERE dataset = ?1 LIMIT 1", {ReferenceTo(dataset)}));
  return jobs.empty() ? "" : jobs[0][0].text;
}

absl::Status RemoveDataset(Transaction& transaction, const StoredDataset& stored,
                           std::vector<std::string>& blobs) {
  const v1::Dataset& record = stored.record;
  FITD_ASSIGN_OR_RETURN(const std::string job, JobUsing(transaction, record));
  if (!job.empty()) {
    return Error(reason::kInUse, "the job {} uses the dataset {}; wait for it, or cancel it", job,
                 Quote(record.name()));
  }
  // A temporary one goes when its job ends, before the caller has read why that failed.
  if (!IsTemporaryDataset(record.name()))
    FITD_RETURN_IF_ERROR(EraseJobsOf(transaction, DatasetSource(record.name(), record.version())));
  blobs.push_back(stored.source_blob);
  if (!stored.columns_blob.empty()) blobs.push_back(stored.columns_blob);
  return transaction.Run("DELETE FROM datasets WHERE name = ?1 AND version = ?2",
                         {record.name(), record.version()});
}

}  // namespace fitd
