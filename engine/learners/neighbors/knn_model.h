#pragma once

#include <vector>

#include "engine/learners/model.h"
#include "engine/learners/neighbors/examples.h"
#include "engine/learners/neighbors/neighbor_search.h"

namespace fitd {

enum class Ties : uint8_t { kNearest, kGrow, kRandom };  // Stored by number.

struct Voting {
  uint64_t neighbors;
  bool by_distance;
  Ties ties;
  uint64_t seed;
};

// Predicts from the nearest of the training rows that it holds.
class KnnModel : public Model {
 public:
  KnnModel(size_t outputs, Voting voting, Metric metric, Points points, Examples examples,
           std::vector<uint32_t> row_numbers);

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;

  // Each row's outputs for each of `counts` in turn, which ascend.
  void PredictForCounts(const FeatureBlock& rows, std::span<const uint64_t> counts,
                        std::span<double> out) const;

  // Each training row's outputs from the other rows.
  std::vector<double> PredictLeavingOut() const;

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override;

  void PredictAuxiliary(AuxiliaryOutput auxiliary, const FeatureBlock& rows,
                        std::span<double> out) const override;

  bool holds_training_rows() const override { return true; }

  void Save(ArchiveWriter out) const override;

 private:
  Points Embed(const FeatureBlock& rows) const;

  void PredictionOf(const Points& queries, size_t query, Neighbors neighbors,
                    std::span<double> out) const;

  // By distance, it is in proportion to 1 / distance; so rows at distance 0 silence all others.
  double Say(const Neighbors& neighbors, size_t i) const;

  void Average(const Neighbors& neighbors, std::span<double> means) const;

  void Vote(const Points& queries, size_t query, Neighbors neighbors,
            std::span<double> votes) const;

  size_t outputs_;
  Voting voting_;
  NeighborSearch search_;
  Examples examples_;
  std::vector<uint32_t> row_numbers_;
};

}  // namespace fitd
