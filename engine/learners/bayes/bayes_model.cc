#include "engine/learners/bayes/bayes_model.h"

#include <algorithm>
#include <cmath>

#include "engine/math/softmax.h"

namespace fitd {
namespace {

// Bounds each feature's part of a score, so that their sum stays finite.
constexpr double kHuge = 1e200;

absl::StatusOr<double> LoadNotNegative(const ArchiveReader& in, std::string_view name) {
  FITD_ASSIGN_OR_RETURN(const std::vector<double> values, in.GetFinite(name, 1));
  if (values[0] < 0) return in.Damaged(name, "is out of range");
  return values[0];
}

}  // namespace

BayesModel::BayesModel(std::span<const FeatureInfo> features, BayesSums sums,
                       const BayesSmoothing& smoothing)
    : sums_(std::move(sums)),
      smoothing_(smoothing),
      tables_(ToLikelihoods(sums_, features, smoothing)) {
  for (const FeatureInfo& feature : features.first(CountDense(features))) {
    const size_t j = kinds_.size();
    kinds_.push_back(feature.kind);
    for (size_t k = 0; k < tables_.classes; ++k) {
      log_deviations_.push_back(
          feature.kind == FeatureKind::kNumber ? std::log(tables_.entry(j, 1)[k]) : 0);
    }
  }
}

void BayesModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  const size_t classes = tables_.classes;
  for (size_t k = 0; k < classes; ++k) {
    double scores[FeatureBlock::kMaxRows];
    std::fill_n(scores, rows.rows, tables_.biases[k]);
    for (size_t j = 0; j < kinds_.size(); ++j)
      AddFeature(j, k, {rows.feature(j), rows.rows}, scores);
    for (size_t row = 0; row < rows.rows; ++row) out[row * classes + k] = scores[row];
  }
  // Each sparse feature has one entry.
  const double* words = tables_.values.data() + tables_.starts[kinds_.size()] * classes;
  for (size_t row = 0; row < rows.rows; ++row) {
    const std::span<double> scores = out.subspan(row * classes, classes);
    for (const auto [index, value] : rows.sparse[row]) {
      for (size_t k = 0; k < classes; ++k) scores[k] += value * words[index * classes + k];
    }
    Softmax(scores);
  }
}

void BayesModel::AddFeature(size_t j, size_t k, std::span<const double> x, double* scores) const {
  const double first = tables_.entry(j)[k];
  if (kinds_[j] == FeatureKind::kNumber) {
    const double deviation = tables_.entry(j, 1)[k];
    if (deviation <= 0) return;
    const double offset = log_deviations_[j * tables_.classes + k];
    for (size_t row = 0; row < x.size(); ++row) {
      const double z = (x[row] - first) / deviation;
      scores[row] -= std::isnan(z) ? 0 : std::min(z * z, kHuge) / 2 + offset;
    }
  } else if (kinds_[j] == FeatureKind::kCategory) {
    const auto categories = static_cast<double>(tables_.starts[j + 1] - tables_.starts[j]);
    for (size_t row = 0; row < x.size(); ++row) {
      if (x[row] >= 0 && x[row] < categories)
        scores[row] += tables_.entry(j, static_cast<size_t>(x[row]))[k];
    }
  } else {
    for (size_t row = 0; row < x.size(); ++row) {
      scores[row] += std::isnan(x[row]) ? 0 : first * std::clamp(x[row], 0.0, kHuge);
    }
  }
}

void BayesModel::Save(ArchiveWriter out) const {
  out.Put("class_totals", sums_.tables.biases);
  out.Borrow("sums", std::span(sums_.tables.values));
  out.Put("number_weights", sums_.number_weights);
  out.PutScalar("weight_unit", sums_.unit);
  out.PutScalar("alpha", smoothing_.alpha);
  out.PutScalar("var_smoothing", smoothing_.variance_fraction);
  out.PutScalar("fit_prior", static_cast<uint8_t>(smoothing_.fit_prior));
}

absl::StatusOr<std::unique_ptr<const Model>> LoadBayesModel(const ArchiveReader& in,
                                                            const ModelShape& shape) {
  BayesSums sums(shape);
  FITD_ASSIGN_OR_RETURN(sums.tables.biases, in.GetFinite("class_totals", shape.outputs));
  FITD_ASSIGN_OR_RETURN(sums.tables.values, in.GetFinite("sums", sums.tables.values.size()));
  FITD_ASSIGN_OR_RETURN(sums.number_weights,
                        in.GetFinite("number_weights", sums.number_weights.size()));
  FITD_ASSIGN_OR_RETURN(sums.unit, LoadNotNegative(in, "weight_unit"));
  if (sums.unit == 0) return in.Damaged("weight_unit", "is out of range");
  FITD_ASSIGN_OR_RETURN(const double alpha, LoadNotNegative(in, "alpha"));
  FITD_ASSIGN_OR_RETURN(const double variance_fraction, LoadNotNegative(in, "var_smoothing"));
  FITD_ASSIGN_OR_RETURN(const uint8_t fit_prior, in.GetScalar<uint8_t>("fit_prior"));
  return std::make_unique<BayesModel>(shape.features, std::move(sums),
                                      BayesSmoothing{alpha, variance_fraction, fit_prior != 0});
}

}  // namespace fitd
