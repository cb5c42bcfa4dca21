// Raw rows in, scores out: fitted preprocessing together with the model that it feeds.
#pragma once

#include <memory>
#include <vector>

#include "engine/base/deadline.h"
#include "engine/features/feature_step.h"
#include "engine/features/table_encoder.h"
#include "engine/pipeline/conformal.h"
#include "engine/pipeline/output_spec.h"
#include "engine/pipeline/seen_rows.h"

namespace fitd {

class DriftBaseline;

// Immutable once built, so any number of threads may share it.
struct Pipeline {
  struct Member {
    double weight = 1;
    std::string learner;
    TableEncoder encoder;
    std::vector<std::unique_ptr<const FeatureStep>> steps;
    std::unique_ptr<const Model> model;
    // What an explanation sets a row against: the encoder's dense features of some synthetic rows,
    // row after row; or where the model needs no more, just their means. It may be empty.
    std::vector<double> background;

    // What the model sees.
    std::span<const FeatureInfo> features() const {
      return steps.empty() ? encoder.features() : steps.back()->features();
    }
  };

  std::vector<Field> inputs;
  OutputSpec output_spec;
  std::vector<double> baseline;  // The answer that ignores the inputs.
  std::vector<Member> members;   // Usually one. Their weights sum to 1.
  HeldOutErrors held_out_errors;
  std::shared_ptr<const DriftBaseline> drift;  // Null if the training rows are not known.
  std::vector<SeenRows> seen_rows;  // Of this fit, and then of those that it went on from.

  // outcome.outputs() finite scores for each of `rows`, row after row. The first columns of `table`
  // are the `inputs`. A few rows stay on the calling thread. `counts`, if given, gets one entry for
  // each input.
  absl::StatusOr<std::vector<double>> Score(const Table& table, Rows rows,
                                            std::vector<CellCounts>* counts = nullptr,
                                            Deadline deadline = {}) const;

  // Like Score(), for the first member's AuxiliaryColumns().
  std::vector<double> ScoreAuxiliary(AuxiliaryOutput auxiliary, const Table& table,
                                     Rows rows) const;

  bool holds_training_rows() const;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<Pipeline> Load(const ArchiveReader& in);
};

// Some rows of a table as a member's model sees them. It views both.
class MemberRows {
 public:
  MemberRows(const Pipeline::Member& member, const Table& table, Rows rows);
  // The training rows, before any step.
  MemberRows(const TableEncoder& encoder, std::vector<BoundColumn> training, Rows rows)
      : encoded_(encoder, std::move(training), rows) {}

  void AddStep(const FeatureStep& step) { stages_.push_back(step.Apply(source())); }

  const EncodedRows& encoded() const { return encoded_; }
  const FeatureSource& source() const { return stages_.empty() ? encoded_ : *stages_.back(); }

 private:
  EncodedRows encoded_;
  std::vector<std::unique_ptr<const FeatureSource>> stages_;
};

}  // namespace fitd
