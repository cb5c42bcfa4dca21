#include "engine/learners/trees/scoring/boosted_model.h"

#include <cmath>

#include "engine/learners/trees/forest_export.h"
#include "engine/math/softmax.h"

namespace fitd {

absl::StatusOr<std::unique_ptr<const Model>> BoostedModel::Load(const ArchiveReader& in,
                                                                const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(Forest forest, LoadForest(in, shape.features, ScoreCount(shape)));
  uint8_t link = 0;
  if (in.Has("link")) {
    FITD_ASSIGN_OR_RETURN(link, in.GetScalar<uint8_t>("link"));
    if (shape.task != Task::kRegression || link > static_cast<uint8_t>(Link::kLogistic))
      return in.Damaged("link", "is out of range");
  }
  return std::make_unique<BoostedModel>(shape.task, std::move(forest), static_cast<Link>(link));
}

void BoostedModel::Save(ArchiveWriter out) const {
  SaveForest(forest(), out);
  if (link_ != Link::kNone) out.PutScalar("link", static_cast<uint8_t>(link_));
}

std::optional<ScoreUnit> BoostedModel::score_unit() const {
  if (forest().has_linear_leaves()) return std::nullopt;
  if (task_ == Task::kClassification)
    return forest().outputs() == 1 ? ScoreUnit::kLogOdds : ScoreUnit::kSoftmax;
  if (link_ == Link::kNone) return ScoreUnit::kOutput;
  return link_ == Link::kExponential ? ScoreUnit::kLog : ScoreUnit::kLogit;
}

double BoostedModel::Attribute(const RowToExplain& row, double weight,
                               std::span<double> parts) const {
  if (score_unit() != ScoreUnit::kLogOdds) return shap_.Attribute(row, row.output, weight, parts);
  return shap_.Attribute(row, 0, row.output == 1 ? weight : -weight, parts);
}

void BoostedModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  const size_t scores = forest().outputs();
  evaluator_.Evaluate(rows, out.first(rows.rows * scores));
  Finish(task_, link_, scores, rows.rows, out);
}

void BoostedModel::Finish(Task task, Link link, size_t scores, size_t rows, std::span<double> out) {
  for (double& sum : out.first(link == Link::kNone ? 0 : rows * scores))
    sum = link == Link::kExponential ? std::exp(sum) : 1 / (1 + std::exp(-sum));
  if (task != Task::kClassification) return;
  if (scores > 1) {
    for (size_t row = 0; row < rows; ++row) Softmax(out.subspan(row * scores, scores));
    return;
  }
  // Backwards, since each score makes way for two probabilities.
  for (size_t row = rows; row-- > 0;) {
    const double odds = std::exp(-std::abs(out[row]));  // Of the less likely class.
    const size_t likely = out[row] > 0 ? 1 : 0;
    out[2 * row + likely] = 1 / (1 + odds);
    out[2 * row + 1 - likely] = odds / (1 + odds);
  }
}

std::optional<Tensor> BoostedModel::Export(const Tensor& features, const ModelShape& shape) const {
  const Tensor sums = ExportForest(forest(), features, shape.features);
  if (task_ != Task::kClassification)
    return link_ == Link::kNone ? sums : link_ == Link::kExponential ? Exp(sums) : Logistic(sums);
  return RowSoftmax(forest().outputs() > 1 ? sums : sums * std::vector{0.0, 1.0});
}

}  // namespace fitd
