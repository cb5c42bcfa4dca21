#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/bayes/bayes_model.h"
#include "engine/learners/bayes/bayes_report.h"
#include "engine/learners/linear/design.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

// The log of part / whole, where smoothing by 0 or a class without rows may have left either at 0.
double LogShare(double part, double whole) {
  return std::log(whole > 0 ? std::max(part / whole, 1e-300) : 1e-300);
}

struct Moments {
  double weight = 0;
  double mean = 0;
  double variance = 0;
};

// First sums each feature by class into the tables, and then turns the sums into log likelihoods.
class BayesFit {
 public:
  BayesFit(const TrainingData& data, const Params& params)
      : data_(data),
        features_(data.features.features()),
        weights_(data.weights, data.rows()),
        alpha_(std::min(params.Number("alpha") / weights_.mean(), 1e280)),
        variance_share_(params.Number("var_smoothing")),
        tables_({data.task, features_, data.outputs}),
        priors_(BaselineAnswer(data)) {
    tables_.values.resize(tables_.starts.back() * data.outputs);
    for (size_t k = 0; k < data.outputs; ++k) {
      if (params.Boolean("fit_prior")) tables_.biases[k] = std::log(priors_[k]);
      // A class without rows must lose whatever the features say.
      if (priors_[k] == 0) tables_.biases[k] = -1e250;
    }
  }

  BayesTables Run() && {
    const size_t dense = CountDense(features_);
    ParallelFor(dense, [&](size_t j) { FitDense(j); });
    if (dense < features_.size()) SumSparse(dense);
    FinishIndicators();
    FinishCounts();
    return std::move(tables_);
  }

 private:
  void FitDense(size_t j) {
    std::vector<double> x(data_.rows());
    data_.features.Read(j, Rows::All(x.size()), x.data());
    if (features_[j].kind == FeatureKind::kNumber) return FitGaussian(j, x);
    const bool is_category = features_[j].kind == FeatureKind::kCategory;
    for (size_t row = 0; row < x.size(); ++row) {
      if (std::isnan(x[row])) continue;
      tables_.entry(j, is_category ? static_cast<size_t>(x[row]) : 0)[data_.classes[row]] +=
          weights_.relative(row) * (is_category ? 1 : std::clamp(x[row], 0.0, 1e280));
    }
    const auto levels = static_cast<size_t>(features_[j].levels);
    for (size_t k = 0; k < data_.outputs && is_category; ++k) {
      double total = 0;
      for (size_t level = 0; level < levels; ++level) total += tables_.entry(j, level)[k] += alpha_;
      for (size_t level = 0; level < levels; ++level) {
        tables_.entry(j, level)[k] = LogShare(tables_.entry(j, level)[k], total);
      }
    }
  }

  // Of each class, and last of all rows.
  std::vector<Moments> MeasureMoments(std::span<const double> x) const {
    std::vector<Moments> moments(data_.outputs + 1);
    const auto for_each_value = [&](auto visit) {
      for (size_t row = 0; row < x.size(); ++row) {
        if (std::isnan(x[row])) continue;
        visit(moments[data_.classes[row]], weights_.relative(row), x[row]);
        visit(moments.back(), weights_.relative(row), x[row]);
      }
    };
    for_each_value([](Moments& m, double weight, double value) {
      m.weight += weight;
      m.mean += weight * value;
    });
    for (Moments& m : moments) m.mean /= m.weight;
    for_each_value([](Moments& m, double weight, double value) {
      m.variance += weight * (value - m.mean) * (value - m.mean);
    });
    for (Moments& m : moments) m.variance /= m.weight;
    return moments;
  }

  void FitGaussian(size_t j, std::vector<double>& x) {
    double low = INFINITY;
    double high = -INFINITY;
    for (const double value : x) {
      low = value < low ? value : low;
      high = value > high ? value : high;
    }
    if (!(low < high)) return;
    // Within [-1, 1], no square overflows or vanishes.
    const double unit = std::ldexp(1, std::max(std::ilogb(std::max(-low, high)), -1000));
    for (double& value : x) value /= unit;
    const std::vector<Moments> moments = MeasureMoments(x);
    // Of this feature's own variance, so that a column's unit does not affect the others.
    const double floor = std::max(variance_share_, 1e-30) * moments.back().variance;
    for (size_t k = 0; k < data_.outputs; ++k) {
      const Moments& own = moments[k].weight > 0 ? moments[k] : moments.back();
      tables_.entry(j, 0)[k] = own.mean * unit;
      tables_.entry(j, 1)[k] =
          std::clamp(std::sqrt(own.variance + floor) * unit, std::numeric_limits<double>::min(),
                     std::numeric_limits<double>::max());
    }
  }

  void SumSparse(size_t dense) {
    constexpr size_t kRowsPerItem = 16'384;
    const SparseRows rows = data_.features.sparse();
    const size_t classes = data_.outputs;
    const auto add_rows = [&](size_t begin, size_t end, std::span<double> sums) {
      for (size_t row = begin * kRowsPerItem; row < std::min(end * kRowsPerItem, data_.rows());
           ++row) {
        const double weight = weights_.relative(row);
        double* own = &sums[data_.classes[row]];
        for (const auto [index, value] : rows[row]) own[index * classes] += weight * value;
      }
    };
    std::ranges::copy(OrderedSum(BlockCount(data_.rows(), kRowsPerItem),
                                 (features_.size() - dense) * classes, add_rows),
                      tables_.entry(dense).data());
  }

  // Bernoulli: x log p + (1 - x) log (1 - p), whose constant part goes to the bias.
  void FinishIndicators() {
    for (size_t j = 0; j < features_.size(); ++j) {
      if (features_[j].kind != FeatureKind::kIndicator) continue;
      for (size_t k = 0; k < data_.outputs; ++k) {
        double& value = tables_.entry(j)[k];
        const double rows = priors_[k] * static_cast<double>(data_.rows());
        const double absent = LogShare(std::max(rows - value, 0.0) + alpha_, rows + 2 * alpha_);
        value = LogShare(value + alpha_, rows + 2 * alpha_) - absent;
        tables_.biases[k] += absent;
      }
    }
  }

  // The words of each text are one multinomial, and all columns of counts together are another.
  void FinishCounts() {
    std::map<int64_t, std::vector<size_t>> groups;
    for (size_t j = 0; j < features_.size(); ++j) {
      const FeatureInfo& feature = features_[j];
      if (feature.kind == FeatureKind::kCount)
        groups[feature.sparse ? feature.column : int64_t{-1}].push_back(j);
    }
    for (const auto& entry : groups) {
      const std::vector<size_t>& group = entry.second;
      std::vector<double> totals(data_.outputs);
      for (const size_t j : group) {
        for (size_t k = 0; k < totals.size(); ++k) totals[k] += tables_.entry(j)[k] += alpha_;
      }
      ParallelBlocks(group.size(), 16'384, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const std::span<double> values = tables_.entry(group[i]);
          for (size_t k = 0; k < totals.size(); ++k) values[k] = LogShare(values[k], totals[k]);
        }
      });
    }
  }

  const TrainingData& data_;
  const std::span<const FeatureInfo> features_;
  const RowWeights weights_;
  const double alpha_;  // In units of the mean weight.
  const double variance_share_;
  BayesTables tables_;
  const std::vector<double> priors_;
};

class NaiveBayes : public Learner {
 public:
  explicit NaiveBayes(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .native_gaps = true,
            .standardized = false,
            .sparse = true,
            .word_counts = true};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return sizeof(double) *
           (static_cast<double>(rows) + 2.0 * shape.features.size() * shape.outputs);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& /*context*/) const override {
    BayesTables tables = BayesFit(data, params_).Run();
    FitResult fit;
    fit.report.learned = DescribeBayes(data, tables);
    fit.model =
        MakeBayesModel({data.task, data.features.features(), data.outputs}, std::move(tables));
    return fit;
  }

 private:
  Params params_;
};

}  // namespace

LearnerSpec NaiveBayesSpec() {
  return {
      .name = "naive_bayes",
      .summary =
          "Bayes' rule on columns taken as independent: Gaussian, categorical, multinomial or "
          "Bernoulli, in any mix.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .column_options = {"distribution"},
                 .explainability = Explainability::kMedium},
      .params = WithSearchRanges(
          {{.name = "alpha",
            .type = ParamType::kNumber,
            .default_value = 1.0,
            .range = {.low = 0},
            .log_scale = true,
            .help = "Added to every count of a level, word or indicator."},
           {.name = "var_smoothing",
            .type = ParamType::kNumber,
            .default_value = 1e-9,
            .range = {0, 1e9},
            .log_scale = true,
            .help =
                "The share of a number's variance that is added to its variance in each class."},
           {.name = "fit_prior",
            .type = ParamType::kBoolean,
            .default_value = true,
            .help =
                "Whether the classes' shares count; if not, all are equally likely beforehand."}},
          {{"alpha", {0.01, 10}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<NaiveBayes>(params);
      },
      .load = LoadBayesModel,
      .if_overfit = "raise alpha",
      .if_underfit = "use logistic_regression, which allows for related columns",
  };
}

}  // namespace fitd
