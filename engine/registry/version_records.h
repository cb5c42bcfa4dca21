// The catalog's rows for model versions. Each function is one step of the caller's transaction.
#pragma once

#include <optional>
#include "engine/registry/log_records.h"
#include "engine/registry/reference.h"
#include "engine/store/store.h"
#include "fitd/v1/model_version.pb.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd {

struct StoredVersion {
  std::string name;
  int32_t version = 0;
  std::string blob;

  bool operator==(const StoredVersion&) const = default;
};

// A version's `model_id`.
inline std::string ModelIdOf(const std::string& blob) { return blob.substr(0, 16); }

struct StoredExperiment {
  int64_t id = 0;
  v1::Experiment settings;
  StoredVersion candidate;
};

// All that a call to a reference may reach.
struct StoredTarget {
  StoredVersion version;
  std::optional<StoredExperiment> experiment;
  std::shared_ptr<const StoredLog> log;  // Null unless it is enabled.
};

absl::StatusOr<StoredTarget> FindTarget(Catalog& catalog, std::string_view reference);
// Empty unless `reference` is an alias that has one.
absl::StatusOr<std::optional<StoredExperiment>> FindExperiment(Transaction& transaction,
                                                               const Reference& reference);

// The version that `reference` means now.
absl::StatusOr<StoredVersion> FindVersion(Transaction& transaction, const Reference& reference);

// The same, in a transaction of its own.
absl::StatusOr<StoredVersion> FindVersion(Catalog& catalog, std::string_view reference);

// Stores `file` as the next version of the model `name`, and fills in the record's identity.
absl::Status AddVersion(Transaction& transaction, const std::string& name, const Blob& file,
                        v1::ModelVersion& record);

// The whole record, with its aliases.
absl::StatusOr<v1::ModelVersion> FindRecord(Transaction& transaction, const Reference& reference);
absl::Status UpdateRecord(Transaction& transaction, v1::ModelVersion record);

// The versions in brief and without their aliases, by name and number. `condition` is SQL on the
// table `versions`.
absl::StatusOr<std::vector<v1::ModelVersion>> FindSummaries(
    Transaction& transaction, std::string_view condition,
    std::initializer_list<SqlParameter> parameters, int64_t limit = INT32_MAX);
v1::ModelVersion Summarize(const v1::ModelVersion& record);

// Deletes a version, or all of a model's if the reference has no number, unless an alias needs one.
// Adds to `blobs` those that are to be collected.
absl::StatusOr<std::vector<int32_t>> RemoveVersions(Transaction& transaction,
                                                    const Reference& reference,
                                                    const std::string& actor,
                                                    std::vector<std::string>& blobs);

// Fills in the aliases that point at the record's version.
absl::Status AddAliases(Transaction& transaction, v1::ModelVersion& record);

// Lets other servers see that the model's versions or aliases have changed. Revisions rise by
// random steps, so that a catalog that has gone back in time does not give out the same ones again.
absl::Status NoteChange(Transaction& transaction, const std::string& name);

}  // namespace fitd
