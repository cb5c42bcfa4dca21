#include "engine/registry/pruning.h"

#include <map>

#include "engine/registry/dataset_records.h"
#include "engine/registry/records.h"
#include "engine/registry/version_records.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

// Why each version must stay.
using Needs = std::map<int64_t, std::string>;

// `versions` ascend.
absl::StatusOr<v1::Pruning> Choose(std::span<const int32_t> versions, size_t keep,
                                   const Needs& needs) {
  if (keep == 0)
    return Error(reason::kInvalidRequest, "`keep` must be at least 1; to keep none, delete it");
  v1::Pruning pruning;
  for (const int32_t version : versions.first(versions.size() - std::min(keep, versions.size()))) {
    if (const auto need = needs.find(version); need != needs.end()) {
      v1::SparedVersion& spared = *pruning.add_spared();
      spared.set_version(version);
      spared.set_reason(need->second);
    } else {
      pruning.add_versions(version);
    }
  }
  return pruning;
}

absl::StatusOr<Needs> NeededVersions(Transaction& transaction, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      transaction.Query("SELECT alias, version, candidate, (SELECT earlier.version FROM "
                        "alias_history own JOIN alias_history earlier ON earlier.id = own.replaced "
                        "WHERE own.id = aliases.move) FROM aliases WHERE name = ?1 ORDER BY alias",
                        {name}));
  constexpr std::string_view kUses[] = {"points at it", "is trying it", "would roll back to it"};
  Needs needs;
  for (size_t use = 0; use < std::size(kUses); ++use) {
    for (const SqlRow& row : aliases)
      needs.emplace(row[use + 1].integer, fmt::format("{}@{} {}", name, row[0].text, kUses[use]));
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows jobs,
                        transaction.Query("SELECT summary, request FROM jobs WHERE state <= ?1",
                                          {int64_t{v1::JOB_STATE_RUNNING}}));
  for (const SqlRow& row : jobs) {
    v1::Job job;
    v1::TrainRequest request;
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], job));
    if (job.kind() == v1::JOB_KIND_TRAIN) FITD_RETURN_IF_ERROR(ParseRecord(row[1], request));
    const absl::StatusOr<Reference> source =
        Reference::Parse(job.has_retraining() ? job.retraining().source() : request.parent());
    if (source.ok() && source->name == name)
      needs.emplace(source->version, fmt::format("the job {} starts from it", job.id()));
  }
  return needs;
}

absl::StatusOr<Needs> NeededDatasets(Transaction& transaction,
                                     std::span<const StoredDataset> versions,
                                     const std::string& prefix) {
  FITD_ASSIGN_OR_RETURN(const auto models, FindSummaries(transaction, "version > 0", {}));
  std::map<std::string, std::string> trained;  // By the hash of the rows.
  for (const v1::ModelVersion& model : models) {
    if (model.provenance().dataset() != versions[0].record.name()) continue;
    trained[model.provenance().data_hash()] =
        model.name().starts_with(prefix) ? VersionName(model.name(), model.version()) : "a model";
  }
  Needs needs;
  for (const StoredDataset& version : versions) {
    const v1::Dataset& record = version.record;
    if (const auto model = trained.find(record.data_hash()); model != trained.end())
      needs.emplace(record.version(), model->second + " was trained on it");
    FITD_ASSIGN_OR_RETURN(const std::string job, JobUsing(transaction, record));
    if (!job.empty()) needs.emplace(record.version(), fmt::format("the job {} uses it", job));
  }
  return needs;
}

}  // namespace

absl::StatusOr<v1::Pruning> PruneVersions(Transaction& transaction,
                                          const v1::PruneVersionsRequest& request,
                                          const std::string& actor,
                                          std::vector<std::string>& blobs) {
  const std::string& name = request.model();
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_RETURN_IF_ERROR(FindVersion(transaction, {name}).status());
  FITD_ASSIGN_OR_RETURN(const auto summaries, FindSummaries(transaction, "name = ?1", {name}));
  std::vector<int32_t> numbers;
  std::map<int32_t, int64_t> sizes;
  for (const v1::ModelVersion& version : summaries)
    sizes[numbers.emplace_back(version.version())] = version.size_bytes();
  FITD_ASSIGN_OR_RETURN(const Needs needs, NeededVersions(transaction, name));
  FITD_ASSIGN_OR_RETURN(v1::Pruning pruning, Choose(numbers, request.keep(), needs));
  for (const int32_t version : pruning.versions()) {
    pruning.set_size_bytes(pruning.size_bytes() + sizes[version]);
    if (!request.dry_run())
      FITD_RETURN_IF_ERROR(RemoveVersions(transaction, {name, version}, actor, blobs).status());
  }
  return pruning;
}

absl::StatusOr<v1::Pruning> PruneDataset(Transaction& transaction,
                                         const v1::PruneDatasetRequest& request,
                                         const std::string& prefix,
                                         std::vector<std::string>& blobs) {
  const std::string& name = request.name();
  FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
  FITD_RETURN_IF_ERROR(FindDataset(transaction, name).status());
  FITD_ASSIGN_OR_RETURN(const auto versions, FindDatasetVersions(transaction, name));
  std::vector<int32_t> numbers;
  for (const StoredDataset& version : versions) {
    if (!version.is_pruned) numbers.push_back(version.record.version());
  }
  FITD_ASSIGN_OR_RETURN(const Needs needs, NeededDatasets(transaction, versions, prefix));
  FITD_ASSIGN_OR_RETURN(v1::Pruning pruning, Choose(numbers, request.keep(), needs));

  // From the newest back, since a version reads the files before it.
  int32_t first_read = INT32_MAX;
  for (size_t i = versions.size(); i-- > 0;) {
    const v1::Dataset& record = versions[i].record;
    const bool goes = std::ranges::binary_search(pruning.versions(), record.version());
    if (!goes && !versions[i].is_pruned) first_read = versions[i].first_version;
    if (record.version() < first_read) {
      const int64_t before = record.appended_rows() > 0 ? versions[i - 1].record.size_bytes() : 0;
      pruning.set_size_bytes(pruning.size_bytes() + record.size_bytes() - before);
      if (!request.dry_run()) FITD_RETURN_IF_ERROR(RemoveDataset(transaction, versions[i], blobs));
    } else if (goes && !request.dry_run()) {
      FITD_RETURN_IF_ERROR(
          transaction.Run("UPDATE datasets SET is_pruned = 1 WHERE name = ?1 AND version = ?2",
                          {name, record.version()}));
    }
  }
  return pruning;
}

}  // namespace fitd
