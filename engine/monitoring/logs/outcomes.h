#pragma once

#include "engine/evaluation/evaluator.h"
#include "engine/monitoring/logs/segment_store.h"
#include "engine/registry/loaded_model.h"

namespace fitd {

// The outcomes of one call, which arrive in batches and are stored all or none.
class OutcomeUpload {
 public:
  // They are read as the targets of `model`.
  static absl::StatusOr<OutcomeUpload> Start(Store& store, std::shared_ptr<const StoredLog> log,
                                             ModelHandle model);

  // The targets, and then the key.
  const std::vector<Field>& fields() const { return fields_; }
  absl::Status Add(const Table& table);
  // `warnings` are those from reading the rows.
  absl::StatusOr<v1::RecordOutcomesResponse> Finish(std::vector<Warning> warnings,
                                                    Deadline deadline);

 private:
  OutcomeUpload(Store& store, std::shared_ptr<const StoredLog> log, ModelHandle model,
                Evaluator evaluator, std::vector<Field> targets);

  absl::Status Publish();
  absl::Status CountMatches(Deadline deadline, std::vector<Warning>& warnings);

  Store& store_;
  std::shared_ptr<const StoredLog> log_;
  ModelHandle model_;
  Evaluator evaluator_;
  std::vector<Field> fields_;
  SegmentBuilder rows_;
  std::vector<NewSegment> published_;
  std::vector<std::string> unknown_labels_;
  v1::RecordOutcomesResponse response_;
};

Warning UnknownOutcomes(const std::string& version, std::span<const std::string> labels);

}  // namespace fitd
