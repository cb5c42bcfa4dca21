#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/learners/bayes/bayes_model.h"
#include "engine/learners/bayes/bayes_report.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/row_weights.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

constexpr size_t kStretch = 1024;

// Sums each feature by class. It reads a stretch of rows at a time, so it holds none.
class BayesFit {
 public:
  explicit BayesFit(const TrainingData& data)
      : data_(data),
        features_(data.features.features()),
        weights_(data.weights, data.rows()),
        sums_({data.task, features_, data.outputs}) {}

  BayesSums Run() && {
    sums_.unit = weights_.mean();
    for (size_t row = 0; row < data_.rows(); ++row)
      sums_.tables.biases[data_.classes[row]] += weights_.relative(row);
    const size_t dense = CountDense(features_);
    ParallelFor(dense, [&](size_t j) {
      features_[j].kind == FeatureKind::kNumber ? MeasureNumber(j) : SumDense(j);
    });
    if (dense < features_.size()) SumSparse(dense);
    return std::move(sums_);
  }

 private:
  // Calls visit(class, weight, value) for each row that has no missing value.
  template <typename Visit>
  void ForEachValue(size_t j, Visit visit) const {
    double values[kStretch];
    for (size_t begin = 0; begin < data_.rows(); begin += kStretch) {
      const Rows rows = Rows::Range(begin, std::min(data_.rows(), begin + kStretch));
      data_.features.Read(j, rows, values);
      rows.ForEach([&](size_t i, size_t row) {
        if (!std::isnan(values[i])) visit(data_.classes[row], weights_.relative(row), values[i]);
      });
    }
  }

  void SumDense(size_t j) {
    const bool is_category = features_[j].kind == FeatureKind::kCategory;
    ForEachValue(j, [&](int32_t k, double weight, double value) {
      sums_.tables.entry(j, is_category ? static_cast<size_t>(value) : 0)[k] +=
          weight * (is_category ? 1 : std::clamp(value, 0.0, 1e280));
    });
  }

  void MeasureNumber(size_t j) {
    double low = INFINITY;
    double high = -INFINITY;
    ForEachValue(j, [&](int32_t, double, double value) {
      low = std::min(low, value);
      high = std::max(high, value);
    });
    if (low > high) return;
    // Within [-1, 1], no square overflows or vanishes.
    const double unit = std::ldexp(1, std::max(std::ilogb(std::max(-low, high)), -1000));
    std::vector<double> weights(data_.outputs);
    std::vector<double> means(data_.outputs);
    std::vector<double> squares(data_.outputs);
    ForEachValue(j, [&](int32_t k, double weight, double value) {
      weights[k] += weight;
      means[k] += weight * (value / unit);
    });
    for (size_t k = 0; k < means.size(); ++k)
      means[k] = low == high || weights[k] == 0 ? low / unit : means[k] / weights[k];
    ForEachValue(j, [&](int32_t k, double weight, double value) {
      squares[k] += weight * (value / unit - means[k]) * (value / unit - means[k]);
    });
    for (size_t k = 0; k < means.size(); ++k) {
      sums_.number_weights[j * data_.outputs + k] = weights[k];
      sums_.tables.entry(j, 0)[k] = means[k] * unit;
      sums_.tables.entry(j, 1)[k] = weights[k] > 0
                                        ? std::min(std::sqrt(squares[k] / weights[k]) * unit,
                                                   std::numeric_limits<double>::max())
                                        : 0;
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
                      sums_.tables.entry(dense).data());
  }

  const TrainingData& data_;
  const std::span<const FeatureInfo> features_;
  const RowWeights weights_;
  BayesSums sums_;
};

class NaiveBayes : public Learner {
 public:
  explicit NaiveBayes(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .wide_categories = true,
            .native_missing = true,
            .standardized = false,
            .sparse = true,
            .word_counts = true};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return sizeof(double) *
           (static_cast<double>(rows) + 2.0 * shape.features.size() * shape.outputs);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const std::span<const FeatureInfo> features = data.features.features();
    BayesSums sums = BayesFit(data).Run();
    if (const auto* parent = dynamic_cast<const BayesModel*>(context.parent))
      sums.Add(parent->sums(), features);
    auto model = std::make_unique<BayesModel>(
        features, std::move(sums),
        BayesSmoothing{params_.Number("alpha"), params_.Number("var_smoothing"),
                       params_.Boolean("fit_prior")});
    FitReport report{.learned = DescribeBayes(data, *model)};
    const size_t numbers = std::ranges::count(features, FeatureKind::kNumber, &FeatureInfo::kind);
    WarnOfInactive(params_,
                   {numbers == features.size(), {"alpha"}, "where every feature is Gaussian"},
                   report.warnings);
    WarnOfInactive(params_, {numbers == 0, {"var_smoothing"}, "where no feature is Gaussian"},
                   report.warnings);
    return FitResult{std::move(model), std::move(report)};
  }

 private:
  Params params_;
};

}  // namespace

LearnerSpec NaiveBayesSpec() {
  return {
      .name = "naive_bayes",
      .summary =
          "Bayes' rule on columns assumed to be independent: Gaussian, categorical, multinomial or "
          "Bernoulli, in any mix.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .column_options = {"distribution"},
                 .explainability = Explainability::kMedium,
                 .warm_starts = true},
      .params = WithSearchRanges(
          {{.name = "alpha",
            .type = ParamType::kNumber,
            .default_value = 1.0,
            .range = {.low = 0},
            .log_scale = true,
            .help = "Additive smoothing: added to every count of a category, word or indicator."},
           {.name = "var_smoothing",
            .type = ParamType::kNumber,
            .default_value = 1e-9,
            .range = {0, 1e9},
            .log_scale = true,
            .help =
                "The fraction of a number's variance that is added to its variance in each class."},
           {.name = "fit_prior",
            .type = ParamType::kBoolean,
            .default_value = true,
            .help = "Whether the class priors are the observed frequencies; otherwise they are "
                    "uniform."}},
          {{"alpha", {0.01, 10}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<NaiveBayes>(params);
      },
      .load = LoadBayesModel,
      .if_overfit = {Remedy::Raise("alpha")},
      .if_underfit = {Remedy::Other(
          "use logistic_regression, which allows for correlated columns")},
  };
}

}  // namespace fitd
