// The catalog's rows for model versions. Each function is one step of the caller's transaction.
#pragma once

#include <optional>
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

// Fills in the aliases that point at the record's version.
absl::Status AddAliases(Transaction& transaction, v1::ModelVersion& record);

// Lets other servers see that the model's versions or aliases have changed. Revisions rise by
// random steps, so that a catalog that has gone back in time does not give out the same ones again.
absl::Status NoteChange(Transaction& transaction, const std::string& name);

}  // namespace fitd
