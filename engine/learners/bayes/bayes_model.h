#pragma once

#include <memory>
#include <vector>

#include "engine/learners/bayes/bayes_sums.h"

namespace fitd {

class BayesModel final : public Model {
 public:
  BayesModel(std::span<const FeatureInfo> features, BayesSums sums,
             const BayesSmoothing& smoothing);

  const BayesSums& sums() const { return sums_; }
  const BayesTables& tables() const { return tables_; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  void Save(ArchiveWriter out) const override;

 private:
  void AddFeature(size_t j, size_t k, std::span<const double> x, double* scores) const;

  BayesSums sums_;
  BayesSmoothing smoothing_;
  BayesTables tables_;
  std::vector<FeatureKind> kinds_;  // Of the dense features.
  std::vector<double> log_deviations_;
};

absl::StatusOr<std::unique_ptr<const Model>> LoadBayesModel(const ArchiveReader& in,
                                                            const ModelShape& shape);

}  // namespace fitd
