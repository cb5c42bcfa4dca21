#include "engine/learners/bayes/bayes_model.h"

#include <cmath>

#include "engine/math/softmax.h"

namespace fitd {
namespace {

// Bounds each feature's part of a score, so that their sum stays finite.
constexpr double kHuge = 1e200;

class BayesModel : public Model {
 public:
  BayesModel(const ModelShape& shape, BayesTables tables) : tables_(std::move(tables)) {
    for (const FeatureInfo& feature : shape.features.first(CountDense(shape.features))) {
      const size_t j = kinds_.size();
      kinds_.push_back(feature.kind);
      for (size_t k = 0; k < tables_.classes; ++k) {
        log_deviations_.push_back(
            feature.kind == FeatureKind::kNumber ? std::log(tables_.entry(j, 1)[k]) : 0);
      }
    }
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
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

  void Save(ArchiveWriter out) const override {
    out.Put("biases", tables_.biases);
    out.Put("values", tables_.values);
  }

 private:
  void AddFeature(size_t j, size_t k, std::span<const double> x, double* scores) const {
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
      const auto levels = static_cast<double>(tables_.starts[j + 1] - tables_.starts[j]);
      for (size_t row = 0; row < x.size(); ++row) {
        if (x[row] >= 0 && x[row] < levels)
          scores[row] += tables_.entry(j, static_cast<size_t>(x[row]))[k];
      }
    } else {
      for (size_t row = 0; row < x.size(); ++row) {
        scores[row] += std::isnan(x[row]) ? 0 : first * std::clamp(x[row], 0.0, kHuge);
      }
    }
  }

  BayesTables tables_;
  std::vector<FeatureKind> kinds_;  // Of the dense features.
  std::vector<double> log_deviations_;
};

}  // namespace

BayesTables::BayesTables(const ModelShape& shape)
    : classes(shape.outputs), starts{0}, biases(classes) {
  for (const FeatureInfo& feature : shape.features) {
    starts.push_back(starts.back() + (feature.kind == FeatureKind::kNumber     ? 2
                                      : feature.kind == FeatureKind::kCategory ? feature.levels
                                                                               : 1));
  }
}

std::unique_ptr<const Model> MakeBayesModel(const ModelShape& shape, BayesTables tables) {
  return std::make_unique<BayesModel>(shape, std::move(tables));
}

absl::StatusOr<std::unique_ptr<const Model>> LoadBayesModel(const ArchiveReader& in,
                                                            const ModelShape& shape) {
  BayesTables tables(shape);
  FITD_ASSIGN_OR_RETURN(tables.biases, in.GetFinite("biases", shape.outputs));
  FITD_ASSIGN_OR_RETURN(tables.values,
                        in.GetFinite("values", tables.starts.back() * shape.outputs));
  return MakeBayesModel(shape, std::move(tables));
}

}  // namespace fitd
