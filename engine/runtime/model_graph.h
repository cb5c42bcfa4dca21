// A fitted model as a small graph:
//
//   table -> encoders -> steps -> models -> weighted average -> calibrator -> scores
//
// The inverse of a target transform is part of each model, so the average is in the target's units.
// A single model is a chain. The members of an ensemble share the encoders and steps that they have
// in common, so a row passes through each of those once.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/base/deadline.h"
#include "engine/features/feature_step.h"
#include "engine/features/table_encoder.h"
#include "engine/learners/model.h"
#include "engine/runtime/calibrator.h"

namespace fitd {

using FeatureSteps = std::vector<std::shared_ptr<const FeatureStep>>;

// The path from a table to a model's features. Its parts never change, so copies share them.
struct Preprocessor {
  std::shared_ptr<const TableEncoder> encoder;
  FeatureSteps steps;

  std::span<const FeatureInfo> features() const {
    return steps.empty() ? encoder->features() : steps.back()->features();
  }
};

// Features after some steps. It views `input` and the steps.
class TransformedRows {
 public:
  TransformedRows(const FeatureSource& input, const FeatureSteps& steps) : input_(input) {
    for (const auto& step : steps) AddStep(*step);
  }

  void AddStep(const FeatureStep& step) { stages_.push_back(step.Apply(source())); }
  const FeatureSource& source() const { return stages_.empty() ? input_ : *stages_.back(); }

 private:
  const FeatureSource& input_;
  std::vector<std::unique_ptr<const FeatureSource>> stages_;
};

// Some rows of a table as a model sees them. It views the preprocessor and the table.
class PreprocessedRows {
 public:
  PreprocessedRows(const Preprocessor& preprocessor, const Table& table, Rows rows)
      : encoded_(*preprocessor.encoder, table, rows), transformed_(encoded_, preprocessor.steps) {}
  // The training rows, before any step.
  PreprocessedRows(const TableEncoder& encoder, std::vector<BoundColumn> training, Rows rows)
      : encoded_(encoder, std::move(training), rows), transformed_(encoded_, {}) {}
  PreprocessedRows(const PreprocessedRows&) = delete;
  PreprocessedRows& operator=(const PreprocessedRows&) = delete;

  void AddStep(const FeatureStep& step) { transformed_.AddStep(step); }
  const EncodedRows& encoded() const { return encoded_; }
  const FeatureSource& source() const { return transformed_.source(); }

 private:
  EncodedRows encoded_;
  TransformedRows transformed_;
};

// Any number of threads may share it.
class ModelGraph {
 public:
  struct Member {
    double weight = 1;
    std::string learner;
    Preprocessor preprocessor;
    std::shared_ptr<const Model> model;
    // What an explanation compares a row with: the encoder's dense features of some synthetic rows,
    // row after row; or where the model needs no more, just their means. It may be empty.
    std::vector<double> background;
  };

  ModelGraph() = default;
  // The heaviest member comes first, and the weights sum to 1. Equal encoders and steps are joined.
  explicit ModelGraph(std::vector<Member> members, std::optional<Calibrator> calibrator = {});

  // `outputs` is that of ModelShape.
  static absl::StatusOr<ModelGraph> Load(const ArchiveReader& in, std::span<const Field> inputs,
                                         Task task, size_t outputs, bool log_target = false);
  void Save(ArchiveWriter out) const;

  std::span<const Member> members() const { return members_; }
  bool is_ensemble() const { return members_.size() > 1; }
  // The only member, or the heaviest. It stands for an ensemble in what has no average, such as
  // features, auxiliary outputs and coefficients.
  const Member& primary() const { return members_.front(); }
  const std::optional<Calibrator>& calibrator() const { return calibrator_; }
  size_t encoder_count() const { return encoders_.size(); }
  void SetBackground(size_t member, std::vector<double> rows) {
    members_[member].background = std::move(rows);
  }

  // Writes equally many `scores` for each of `rows`, row after row. `counts`, if given, gets one
  // entry for each input.
  absl::Status Score(std::span<const Field> inputs, const Table& table, Rows rows,
                     std::span<double> scores, std::vector<CellCounts>* counts,
                     Deadline deadline) const;
  // The same as tensor operations; see TableEncoder::Export().
  absl::StatusOr<Tensor> Export(std::span<const Field> inputs, std::span<const Tensor> columns,
                                Task task, size_t outputs) const;

  std::span<const FeatureInfo> features() const { return primary().preprocessor.features(); }
  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput output) const {
    return primary().model->AuxiliaryColumns(output);
  }
  // A value for each of those and each of `rows`, row after row.
  std::vector<double> ScoreAuxiliary(AuxiliaryOutput output, const Table& table, Rows rows) const;
  // See TableEncoder::NameUnseen().
  void NameUnseen(size_t input, const Table& table, Rows rows,
                  std::vector<std::string>& values) const {
    primary().preprocessor.encoder->NameUnseen(input, table, rows, values);
  }

  bool gives_probabilities() const;
  bool holds_training_rows() const;
  size_t memory_bytes() const;  // See Model::memory_bytes().

 private:
  struct StepsNode {
    FeatureSteps steps;
    std::vector<size_t> members;
  };
  struct EncoderNode {
    std::shared_ptr<const TableEncoder> encoder;
    std::vector<StepsNode> branches;
  };

  std::vector<Member> members_;
  std::vector<EncoderNode> encoders_;
  std::optional<Calibrator> calibrator_;
};

}  // namespace fitd
