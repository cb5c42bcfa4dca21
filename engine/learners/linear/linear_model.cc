#include "engine/learners/linear/linear_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/learners/attribution.h"
#include "engine/math/decompositions.h"
#include "engine/math/distributions.h"
#include "engine/math/softmax.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

class LinearModel : public Model, public Attributable {
 public:
  // For each score, `coefficients` has the intercept and then a slope for each feature.
  LinearModel(const ModelShape& shape, std::vector<double> coefficients, double rank_scale)
      : task_(shape.task),
        features_(shape.features.size()),
        dense_(CountDense(shape.features)),
        outputs_(shape.outputs),
        coefficients_(std::move(coefficients)),
        rank_scale_(rank_scale) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const size_t first_scored = outputs_ - ScoreCount(task_, outputs_);
    std::array<double, FeatureBlock::kMaxRows> sums;
    for (size_t output = first_scored; output < outputs_; ++output) {
      const double* score = &coefficients_[(output - first_scored) * (features_ + 1)];
      std::fill_n(sums.begin(), rows.rows, score[0]);
      for (size_t feature = 0; feature < dense_; ++feature) {
        const double* values = rows.feature(feature);
        const double slope = score[feature + 1];
        for (size_t row = 0; row < rows.rows; ++row) sums[row] += slope * values[row];
      }
      for (size_t row = 0; row < rows.rows; ++row) {
        double sum = std::isfinite(sums[row]) ? sums[row] : SaturatedScore(score, rows, row);
        for (const auto [index, value] : rows.sparse[row]) sum += value * score[1 + dense_ + index];
        out[row * outputs_ + output] =
            rank_scale_ > 0 ? std::clamp(sum * rank_scale_, -1e300, 1e300) : sum;
      }
    }
    if (task_ != Task::kClassification) return;
    for (size_t row = 0; row < rows.rows; ++row) {
      if (first_scored == 1) out[row * outputs_] = 0;
      Softmax(out.subspan(row * outputs_, outputs_));
    }
  }

  std::optional<ScoreUnit> score_unit() const override {
    if (task_ != Task::kClassification) return ScoreUnit::kOutput;
    if (rank_scale_ > 0) return ScoreUnit::kRank;
    return outputs_ == 2 ? ScoreUnit::kLogOdds : ScoreUnit::kSoftmax;
  }

  // Against the average training row, without its words.
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override {
    const bool has_one_score = ScoreCount(task_, outputs_) < outputs_;
    const double* score = &coefficients_[has_one_score ? 0 : row.output * (features_ + 1)];
    if (has_one_score && row.output == 0) weight = -weight;
    double base = score[0];
    for (size_t feature = 0; feature < dense_; ++feature) {
      base += score[1 + feature] * row.means[feature];
      parts[feature] += weight * score[1 + feature] * (row.dense[feature] - row.means[feature]);
    }
    for (const auto [index, value] : row.sparse)
      parts[dense_ + index] += weight * score[1 + dense_ + index] * value;
    return weight * base;
  }

  bool gives_probabilities() const override { return rank_scale_ <= 0; }
  std::span<const double> coefficients() const { return coefficients_; }

  std::optional<Tensor> Export(const Tensor& features, const ModelShape& /*shape*/) const override {
    // Of two classes, the first has the score 0.
    const size_t first_scored = outputs_ - ScoreCount(task_, outputs_);
    std::vector<double> intercepts(outputs_);
    std::vector<double> slopes(features_ * outputs_);
    for (size_t output = first_scored; output < outputs_; ++output) {
      const double* score = &coefficients_[(output - first_scored) * (features_ + 1)];
      intercepts[output] = score[0];
      for (size_t j = 0; j < features_; ++j) slopes[j * outputs_ + output] = score[j + 1];
    }
    Tensor scores = TimesMatrix(features, std::move(slopes), outputs_) + intercepts;
    if (rank_scale_ > 0) scores = scores * rank_scale_;
    return task_ == Task::kClassification ? RowSoftmax(scores) : scores;
  }

  void Save(ArchiveWriter out) const override {
    out.Put("coefficients", coefficients_);
    out.PutScalar("rank_scale", rank_scale_);
  }

 private:
  // The nearest double to a score whose terms overflowed.
  double SaturatedScore(const double* score, const FeatureBlock& rows, size_t row) const {
    constexpr long double kLargest = std::numeric_limits<double>::max();
    long double sum = score[0];
    for (size_t feature = 0; feature < dense_; ++feature) {
      sum += static_cast<long double>(score[feature + 1]) * rows.feature(feature)[row];
    }
    return static_cast<double>(std::clamp(sum, -kLargest, kLargest));
  }

  Task task_;
  size_t features_;
  size_t dense_;
  size_t outputs_;
  std::vector<double> coefficients_;
  double rank_scale_;
};

// The terms of an intercept often nearly cancel, hence the wider type.
double ScoreAt(const LinearScore& score, std::span<const double> terms) {
  long double sum = 0;
  for (size_t term = 0; term < terms.size(); ++term) {
    if (score.coefficients[term] == 0) continue;
    sum += static_cast<long double>(score.coefficients[term]) * terms[term];
  }
  return static_cast<double>(sum);
}

// The intercept, then each feature's slope, in the units of the features.
std::vector<double> Unframe(const Design& design, const LinearScore& score) {
  std::vector<double> coefficients(design.features().size() + 1);
  std::vector<double> zero_row = {1};
  for (size_t term = 1; term < design.terms(); ++term) {
    const Frame& frame = design.frame(term);
    coefficients[design.feature_of(term) + 1] = score.coefficients[term] * frame.factor;
    zero_row.push_back(frame.Apply(0));
  }
  coefficients[0] = ScoreAt(score, zero_row);
  return coefficients;
}

// The same in the columns' own units, with the tests.
std::vector<Coefficient> Tabulate(const Design& design, const LinearScore& score, size_t output,
                                  std::optional<double> degrees_of_freedom) {
  std::vector<Coefficient> table = {
      {std::string(design.name(0)), output, ScoreAt(score, design.Origin())}};
  for (const FeatureInfo& feature : design.features()) table.push_back({feature.name, output});
  for (size_t term = 0; term < design.terms(); ++term) {
    Coefficient& row = table[term == 0 ? 0 : design.feature_of(term) + 1];
    double unit = 1;
    if (term > 0) {
      unit = design.frame(term).factor / design.features()[design.feature_of(term)].scale;
      row.estimate = score.coefficients[term] * unit;
    }
    if (score.std_errors.empty() || !score.std_errors[term]) continue;
    const double std_error = *score.std_errors[term] * std::abs(unit);
    if (!std::isfinite(std_error)) continue;
    row.std_error = std_error;
    if (const double statistic = row.estimate / std_error; std::isfinite(statistic)) {
      row.statistic = statistic;
      row.p_value = TwoSidedPValue(statistic, degrees_of_freedom);
    }
  }
  return table;
}

}  // namespace

std::vector<std::optional<double>> StandardErrors(const Design& design, const Matrix& r,
                                                  size_t size, size_t offset) {
  // The variance of c'b is c'(R'R)^-1 c, the squared length of R'^-1 c: a sum with no cancellation.
  std::vector<std::optional<double>> errors(design.terms());
  ParallelFor(design.terms(), [&](size_t term) {
    std::vector<double> c(size);
    if (term == 0) {
      std::ranges::copy(design.Origin(), &c[offset]);
    } else {
      c[offset + term] = 1;
    }
    SolveUpperTransposed(r, c);
    errors[term] = std::sqrt(std::inner_product(c.begin(), c.end(), c.begin(), 0.0));
  });
  return errors;
}

absl::StatusOr<FitResult> MakeLinearFit(const TrainingData& data, const Design& design,
                                        std::span<const LinearScore> scores,
                                        const LinearFitOptions& options) {
  FitResult fit;
  std::vector<double> coefficients;
  size_t output = data.outputs - scores.size();
  for (const LinearScore& score : scores) {
    const std::vector<double> unframed = Unframe(design, score);
    const std::vector<Coefficient> table =
        Tabulate(design, score, output++, options.degrees_of_freedom);
    // From the end, because a slope that overflows takes the intercept with it.
    for (size_t i = table.size(); i-- > 0;) {
      if (std::isfinite(unframed[i]) && std::isfinite(table[i].estimate)) continue;
      return Error(reason::kUnsuitableData,
                   "the coefficient of {} is too large to store; express the columns in units that "
                   "bring their scales closer together",
                   Quote(table[i].term));
    }
    coefficients.insert(coefficients.end(), unframed.begin(), unframed.end());
    fit.report.coefficients.insert(fit.report.coefficients.end(), table.begin(), table.end());
  }
  fit.model = std::make_unique<LinearModel>(ModelShape{data.task, design.features(), data.outputs},
                                            std::move(coefficients), options.rank_scale);
  return fit;
}

std::unique_ptr<const Model> MakeLinearScorer(const Design& design,
                                              std::span<const LinearScore> scores) {
  std::vector<double> coefficients;
  for (const LinearScore& score : scores)
    std::ranges::copy(Unframe(design, score), std::back_inserter(coefficients));
  return std::make_unique<LinearModel>(
      ModelShape{Task::kRegression, design.features(), scores.size()}, std::move(coefficients), 0);
}

LinearScore UnframeTarget(std::vector<double> coefficients, const Frame& frame) {
  for (double& coefficient : coefficients) coefficient /= frame.factor;
  coefficients[0] += frame.shift;
  return {std::move(coefficients)};
}

std::vector<LinearScore> ScoresOf(const Model& model, const Design& design) {
  std::vector<LinearScore> scores;
  for (auto rest = dynamic_cast<const LinearModel&>(model).coefficients(); !rest.empty();
       rest = rest.subspan(design.terms())) {
    std::vector<double>& own = scores.emplace_back().coefficients;
    own.push_back(rest[0]);
    for (size_t term = 1; term < design.terms(); ++term) {
      own[0] += rest[term] * design.frame(term).shift;
      own.push_back(rest[term] / design.frame(term).factor);
    }
  }
  return scores;
}

void ReportSparsity(std::span<const LinearScore> scores, std::string_view remedy,
                    FitReport& report) {
  double nonzero = 0;
  for (const LinearScore& score : scores) {
    nonzero += std::count_if(score.coefficients.begin() + 1, score.coefficients.end(),
                             [](double slope) { return slope != 0; });
  }
  report.statistics.emplace_back("nonzero_coefficients", nonzero);
  if (nonzero > 0) return;
  report.warnings.push_back(
      {"ALL_COEFFICIENTS_ZERO",
       fmt::format("regularization set every coefficient to 0, so the model is the baseline; {}",
                   remedy)});
}

absl::StatusOr<std::unique_ptr<const Model>> LoadLinearModel(const ArchiveReader& in,
                                                             const ModelShape& shape) {
  const size_t size = ScoreCount(shape.task, shape.outputs) * (shape.features.size() + 1);
  FITD_ASSIGN_OR_RETURN(std::vector<double> coefficients, in.GetFinite("coefficients", size));
  FITD_ASSIGN_OR_RETURN(const std::vector<double> rank_scale, in.GetFinite("rank_scale", 1));
  return std::make_unique<LinearModel>(shape, std::move(coefficients), rank_scale[0]);
}

}  // namespace fitd
