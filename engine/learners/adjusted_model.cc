#include "engine/learners/adjusted_model.h"

#include <algorithm>
#include <cmath>

#include "engine/math/tensor.h"

namespace fitd {
namespace {

constexpr double kMaxSharpness = 10;

class AdjustedModel final : public Model {
 public:
  AdjustedModel(std::shared_ptr<const Model> model, size_t outputs, Adjustment adjustment)
      : model_(std::move(model)), outputs_(outputs), adjustment_(std::move(adjustment)) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    model_->Predict(rows, out);
    adjustment_.Apply(outputs_, out.first(rows.rows * outputs_));
  }
  bool gives_probabilities() const override { return model_->gives_probabilities(); }
  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput output) const override {
    return model_->AuxiliaryColumns(output);
  }
  void PredictAuxiliary(AuxiliaryOutput output, const FeatureBlock& rows,
                        std::span<double> out) const override {
    model_->PredictAuxiliary(output, rows, out);
  }
  bool holds_training_rows() const override { return model_->holds_training_rows(); }
  size_t memory_bytes() const override { return model_->memory_bytes(); }

  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override {
    std::optional<Tensor> scores = model_->Export(features, shape);
    if (!scores) return std::nullopt;
    if (adjustment_.sharpness != 1) {
      const Tensor powers = Op("Pow", {*scores, adjustment_.sharpness});
      return powers / RowSums(powers);
    }
    std::vector<double> lows;
    std::vector<double> highs;
    for (size_t k = 0; k < outputs_; ++k) {
      lows.push_back(adjustment_.bounds[2 * k]);
      highs.push_back(adjustment_.bounds[2 * k + 1]);
    }
    return Clamped(*scores, lows, highs);
  }

  void Save(ArchiveWriter out) const override {
    model_->Save(out);
    if (!adjustment_.bounds.empty()) out.Put("adjustment/bounds", adjustment_.bounds);
    if (adjustment_.sharpness != 1) out.PutScalar("adjustment/sharpness", adjustment_.sharpness);
  }

 private:
  std::shared_ptr<const Model> model_;
  size_t outputs_;
  Adjustment adjustment_;
};

}  // namespace

void Adjustment::Apply(size_t outputs, std::span<double> scores) const {
  for (size_t first = 0; first < scores.size(); first += outputs) {
    const std::span<double> row = scores.subspan(first, outputs);
    for (size_t k = 0; k < bounds.size() / 2; ++k)
      row[k] = std::clamp(row[k], bounds[2 * k], bounds[2 * k + 1]);
    if (sharpness == 1) continue;
    double sum = 0;
    for (double& probability : row) sum += probability = std::pow(probability, sharpness);
    for (double& probability : row) probability /= sum;
  }
}

std::shared_ptr<const Model> Adjust(std::shared_ptr<const Model> model, size_t outputs,
                                    Adjustment adjustment) {
  if (adjustment.changes_nothing()) return model;
  return std::make_shared<AdjustedModel>(std::move(model), outputs, std::move(adjustment));
}

absl::StatusOr<Adjustment> LoadAdjustment(const ArchiveReader& in, const ModelShape& shape) {
  const ArchiveReader section = in.Section("adjustment");
  Adjustment adjustment;
  if (shape.task == Task::kRegression && section.Has("bounds")) {
    FITD_ASSIGN_OR_RETURN(adjustment.bounds, section.GetFinite("bounds", 2 * shape.outputs));
    for (size_t k = 0; k < shape.outputs; ++k) {
      if (adjustment.bounds[2 * k] > adjustment.bounds[2 * k + 1])
        return section.Damaged("bounds", "is out of order");
    }
  }
  if (shape.task == Task::kClassification && section.Has("sharpness")) {
    FITD_ASSIGN_OR_RETURN(adjustment.sharpness, section.GetScalar<double>("sharpness"));
    if (!(adjustment.sharpness > 0 && adjustment.sharpness <= kMaxSharpness))
      return section.Damaged("sharpness", "is out of range");
  }
  return adjustment;
}

}  // namespace fitd
