#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/learners/attribution.h"
#include "engine/math/tensor.h"

namespace fitd {

inline constexpr double kLargestExponent = 700;

// The exponential, kept finite and above 0.
inline double BoundedExp(double exponent) {
  return std::exp(std::clamp(exponent, -kLargestExponent, kLargestExponent));
}

// Predicts the exponential of another model's outputs, and saves no more than that model does.
class ExponentialModel final : public Model, public Attributable {
 public:
  explicit ExponentialModel(std::shared_ptr<const Model> logarithm)
      : logarithm_(std::move(logarithm)) {}

  const Model& logarithm() const { return *logarithm_; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    logarithm_->Predict(rows, out);
    for (double& value : out) value = BoundedExp(value);
  }
  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput output) const override {
    return logarithm_->AuxiliaryColumns(output);
  }
  void PredictAuxiliary(AuxiliaryOutput output, const FeatureBlock& rows,
                        std::span<double> out) const override {
    logarithm_->PredictAuxiliary(output, rows, out);
  }
  std::optional<ScoreUnit> score_unit() const override {
    if (ScoreUnitOf(*logarithm_) != ScoreUnit::kOutput) return std::nullopt;
    return ScoreUnit::kLog;
  }
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override {
    return AttributeTo(*logarithm_, row, weight, parts);
  }
  bool holds_training_rows() const override { return logarithm_->holds_training_rows(); }
  size_t memory_bytes() const override { return logarithm_->memory_bytes(); }
  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override {
    const std::optional<Tensor> exponent = logarithm_->Export(features, shape);
    if (!exponent) return std::nullopt;
    return Exp(Clamped(*exponent, -kLargestExponent, kLargestExponent));
  }

  void Save(ArchiveWriter out) const override { logarithm_->Save(out); }

 private:
  std::shared_ptr<const Model> logarithm_;
};

}  // namespace fitd
