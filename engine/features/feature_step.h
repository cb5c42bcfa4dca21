#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/archive.h"
#include "engine/features/feature_source.h"

namespace fitd {

// Turns the encoded features into others. Fitted and immutable, so threads may share it.
class FeatureStep {
 public:
  virtual ~FeatureStep() = default;

  virtual std::string_view name() const = 0;
  virtual std::span<const FeatureInfo> features() const = 0;

  // The result views this step and `input`.
  virtual std::unique_ptr<const FeatureSource> Apply(const FeatureSource& input) const = 0;

  // Hands each feature's importance back to the inputs that it was made from.
  virtual std::vector<double> TraceImportances(std::span<const double> importances) const = 0;

  // Takes a linear model's intercept and coefficients, as a learner reports them for features(),
  // and makes them those of the terms in the columns' own units.
  virtual void RestoreUnits(std::span<double> /*estimates*/) const {}

  // Apply() as tensor operations, if they can say the same.
  virtual std::optional<Tensor> Export(const Tensor& inputs) const = 0;

  virtual void Save(ArchiveWriter out) const = 0;
};

}  // namespace fitd
