// A small booster finds the numbers that matter. Of their combinations, the step keeps those whose
// quantiles explain most of that booster's errors.
#include "engine/runtime/arithmetic_step.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/all_learners.h"
#include "engine/learners/blocks.h"
#include "engine/math/tensor.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

constexpr size_t kCombinedNumbers = 7;
constexpr size_t kMaxCombinations = 100;
constexpr size_t kScoredRows = 8192;
constexpr size_t kQuantiles = 16;

// factor * b + a with one rounding, since a tree's threshold may lie within the last digit. The
// product's error is Dekker's (1971), and the sum's is Knuth's.
Tensor FusedMultiplyAdd(double factor, const Tensor& b, const Tensor& a) {
  const Tensor product = b * factor;
  const Tensor sum = a + product;
  if (std::abs(factor) == 1) return sum;
  const double factor_high = std::bit_cast<double>(std::bit_cast<uint64_t>(factor) >> 27 << 27);
  const double factor_low = factor - factor_high;
  const Tensor spread = b * (0x1p27 + 1);
  const Tensor high = spread - (spread - b);
  const Tensor low = b - high;
  const Tensor product_error =
      high * factor_high - product + high * factor_low + low * factor_high + low * factor_low;
  const Tensor added = sum - a;
  const Tensor sum_error = (a - (sum - added)) + (product - added);
  return sum + Imputed(sum_error + product_error, 0.0);
}

struct Combination {
  // Stored by number.
  enum class Operation : uint8_t { kSum, kProduct, kRatio };

  Operation operation;
  uint32_t left;
  uint32_t right;
  double factor = 1;  // Of the right one in a sum.

  // A result that is not finite is a missing value.
  double operator()(double a, double b) const {
    const double result = operation == Operation::kSum       ? std::fma(factor, b, a)
                          : operation == Operation::kProduct ? a * b
                                                             : a / b;
    return std::isfinite(result) ? result : kMissing;
  }

  Tensor Export(const Tensor& inputs) const {
    const Tensor a = ColumnRange(inputs, left, 1);
    const Tensor b = ColumnRange(inputs, right, 1);
    const Tensor result = operation == Operation::kSum       ? FusedMultiplyAdd(factor, b, a)
                          : operation == Operation::kProduct ? a * b
                                                             : a / b;
    return Where(IsBelow(Op("Abs", {result}), HUGE_VAL), result, kMissing);
  }

  std::string Name(std::span<const FeatureInfo> inputs) const {
    const std::string sign = operation == Operation::kSum       ? fmt::format("{:+.3g}*", factor)
                             : operation == Operation::kProduct ? "*"
                                                                : "/";
    return inputs[left].name + sign + inputs[right].name;
  }

  void Read(const FeatureSource& input, Rows rows, double* out) const {
    input.Read(left, rows, out);
    double values[512];
    for (size_t begin = 0; begin < rows.size(); begin += std::size(values)) {
      const size_t count = std::min(std::size(values), rows.size() - begin);
      input.Read(right, rows.Slice(begin, begin + count), values);
      for (size_t i = 0; i < count; ++i) out[begin + i] = (*this)(out[begin + i], values[i]);
    }
  }
};

// The combinations follow the dense inputs.
class CombinedFeatures final : public FeatureSource {
 public:
  CombinedFeatures(const FeatureSource& input, std::span<const Combination> combinations,
                   std::span<const FeatureInfo> features)
      : input_(input),
        dense_(CountDense(input.features())),
        combinations_(combinations),
        features_(features) {}

  size_t rows() const override { return input_.rows(); }
  std::span<const FeatureInfo> features() const override { return features_; }
  SparseRows sparse() const override { return input_.sparse(); }
  void Read(size_t feature, Rows rows, double* out) const override {
    if (feature < dense_) return input_.Read(feature, rows, out);
    combinations_[feature - dense_].Read(input_, rows, out);
  }

 private:
  const FeatureSource& input_;
  size_t dense_;
  std::span<const Combination> combinations_;
  std::span<const FeatureInfo> features_;
};

class ArithmeticStep final : public FeatureStep {
 public:
  ArithmeticStep(std::span<const FeatureInfo> inputs, std::vector<Combination> combinations)
      : combinations_(std::move(combinations)),
        dense_(CountDense(inputs)),
        features_(inputs.begin(), inputs.begin() + static_cast<ptrdiff_t>(dense_)) {
    for (const Combination& combination : combinations_)
      features_.push_back(
          {.name = combination.Name(inputs), .column = inputs[combination.left].column});
    std::ranges::copy(inputs.subspan(dense_), std::back_inserter(features_));
  }

  std::string_view name() const override { return "arithmetic"; }
  std::span<const FeatureInfo> features() const override { return features_; }
  std::unique_ptr<const FeatureSource> Apply(const FeatureSource& input) const override {
    return std::make_unique<CombinedFeatures>(input, combinations_, features_);
  }

  std::vector<double> TraceImportances(std::span<const double> importances) const override {
    std::vector<double> traced(importances.begin(), importances.end());
    for (size_t i = 0; i < combinations_.size(); ++i) {
      for (const uint32_t input : {combinations_[i].left, combinations_[i].right})
        traced[input] += importances[dense_ + i] / 2;
    }
    const auto first = traced.begin() + static_cast<ptrdiff_t>(dense_);
    traced.erase(first, first + std::ssize(combinations_));
    return traced;
  }

  std::optional<Tensor> Export(const Tensor& inputs) const override {
    std::vector parts = {ColumnRange(inputs, 0, dense_)};
    for (const Combination& combination : combinations_)
      parts.push_back(combination.Export(inputs));
    if (const size_t sparse = features_.size() - combinations_.size() - dense_; sparse > 0)
      parts.push_back(ColumnRange(inputs, dense_, sparse));
    return JoinColumns(parts);
  }

  void Save(ArchiveWriter out) const override {
    std::vector<uint8_t> operations;
    std::vector<uint32_t> operands;
    std::vector<double> factors;
    for (const Combination& combination : combinations_) {
      operations.push_back(static_cast<uint8_t>(combination.operation));
      operands.insert(operands.end(), {combination.left, combination.right});
      factors.push_back(combination.factor);
    }
    out.Put("operations", operations);
    out.Put("operands", operands);
    out.Put("factors", factors);
  }

 private:
  std::vector<Combination> combinations_;
  size_t dense_;
  std::vector<FeatureInfo> features_;
};

std::vector<Combination> ListCombinations(const FeatureSource& input, Rows rows,
                                          std::span<const double> importances) {
  using enum Combination::Operation;
  std::vector<uint32_t> numbers;
  for (uint32_t j = 0; j < CountDense(input.features()); ++j) {
    if (input.features()[j].kind == FeatureKind::kNumber && importances[j] > 0)
      numbers.push_back(j);
  }
  std::ranges::stable_sort(numbers, std::greater(), [&](uint32_t j) { return importances[j]; });
  numbers.resize(std::min(numbers.size(), kCombinedNumbers));
  std::vector<double> deviations;
  std::vector<double> values(rows.size());
  for (const uint32_t j : numbers) {
    input.Read(j, rows, values.data());
    deviations.push_back(SummarizeNumbers(values, Rows::All(values.size())).std_deviation);
  }
  std::vector<Combination> all;
  for (size_t a = 0; a < numbers.size(); ++a) {
    for (size_t b = a + 1; b < numbers.size(); ++b) {
      all.insert(all.end(), {{kProduct, numbers[a], numbers[b]}, {kRatio, numbers[a], numbers[b]}});
      // Numbers of a like size may have the same unit; any others are first brought to one size.
      const double ratio = deviations[a] / deviations[b];
      const double factor = ratio > 0.5 && ratio < 2 ? 1 : ratio;
      if (!std::isnormal(factor)) continue;
      all.insert(all.end(),
                 {{kSum, numbers[a], numbers[b], factor}, {kSum, numbers[a], numbers[b], -factor}});
    }
  }
  return all;
}

// The sum of squares of `errors`, row after row, that their means within the quantiles of `values`
// account for.
double ExplainedSquares(std::span<const double> values, std::span<const double> errors) {
  const size_t outputs = errors.size() / values.size();
  std::vector<double> sorted;
  for (size_t i = 0; i < values.size(); i += 1 + values.size() / 1024) {
    if (!std::isnan(values[i])) sorted.push_back(values[i]);
  }
  std::ranges::sort(sorted);
  std::vector<double> cuts;
  for (size_t i = 1; i < kQuantiles && !sorted.empty(); ++i)
    cuts.push_back(sorted[i * sorted.size() / kQuantiles]);
  std::vector<double> counts(kQuantiles + 1);
  std::vector<double> sums(counts.size() * outputs);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t bin = std::isnan(values[i])
                           ? kQuantiles
                           : std::ranges::lower_bound(cuts, values[i]) - cuts.begin();
    ++counts[bin];
    for (size_t k = 0; k < outputs; ++k) sums[bin * outputs + k] += errors[i * outputs + k];
  }
  double squares = 0;
  for (size_t i = 0; i < sums.size(); ++i) squares += sums[i] * sums[i] / (counts[i / outputs] + 1);
  return std::isnan(squares) ? 0 : squares;
}

absl::StatusOr<std::unique_ptr<const FeatureStep>> FitArithmeticStep(const Params& options,
                                                                     const TrainingData& data,
                                                                     uint64_t seed) {
  if (data.classes.empty() && data.outputs != 1)
    return Error(reason::kInvalidParameter, "the step arithmetic needs one target");
  if (data.features.features().empty())
    return Error(reason::kUnsuitableData, "the step arithmetic finds no numbers to combine");
  FITD_ASSIGN_OR_RETURN(
      const ConfiguredLearner booster,
      CreateLearner("gradient_boosting",
                    {{"n_estimators", 30.0}, {"learning_rate", 0.2}, {"num_leaves", 12.0}}));
  FITD_ASSIGN_OR_RETURN(const FitResult fit, booster.learner->Fit(data, {seed}));
  const std::vector<double> predictions = PredictInBlocks(*fit.model, data.features, data.outputs);
  std::vector<RowIndex> sample(std::min(data.rows(), kScoredRows));
  std::vector<double> errors;
  for (size_t i = 0; i < sample.size(); ++i) {
    const size_t row = sample[i] = i * data.rows() / sample.size();
    for (size_t k = 0; k < data.outputs; ++k) {
      const double actual =
          data.classes.empty() ? data.targets[row] : std::cmp_equal(data.classes[row], k);
      errors.push_back(data.weight(row) * (actual - predictions[row * data.outputs + k]));
    }
  }

  const Rows rows = Rows::Ascending(sample);
  const std::vector<Combination> all =
      ListCombinations(data.features, rows, fit.report.importances);
  if (all.empty())
    return Error(reason::kUnsuitableData, "the step arithmetic finds no two numbers to combine");
  std::vector<double> gains(all.size());
  ParallelFor(all.size(), [&](size_t i) {
    std::vector<double> values(rows.size());
    all[i].Read(data.features, rows, values.data());
    gains[i] = ExplainedSquares(values, errors);
  });
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return gains[i]; });
  // Combinations of one pair are much alike, so each pair gives its best one only.
  std::vector<Combination> kept;
  for (const size_t i : order) {
    const auto is_same_pair = [&](const Combination& other) {
      return other.left == all[i].left && other.right == all[i].right;
    };
    if (std::ssize(kept) < options.Integer("count") && std::ranges::none_of(kept, is_same_pair))
      kept.push_back(all[i]);
  }
  return std::make_unique<ArithmeticStep>(data.features.features(), std::move(kept));
}

absl::StatusOr<std::unique_ptr<const FeatureStep>> LoadArithmeticStep(
    const ArchiveReader& in, std::span<const FeatureInfo> inputs) {
  FITD_ASSIGN_OR_RETURN(const auto operations, in.Get<uint8_t>("operations"));
  FITD_ASSIGN_OR_RETURN(const auto operands, in.Get<uint32_t>("operands", 2 * operations.size()));
  FITD_ASSIGN_OR_RETURN(const auto factors, in.GetFinite("factors", operations.size()));
  if (operations.size() > kMaxCombinations) return in.Damaged("operations", "is too long");
  std::vector<Combination> combinations;
  for (size_t i = 0; i < operations.size(); ++i) {
    const Combination& own =
        combinations.emplace_back(Combination{static_cast<Combination::Operation>(operations[i]),
                                              operands[2 * i], operands[2 * i + 1], factors[i]});
    if (own.operation > Combination::Operation::kRatio)
      return in.Damaged("operations", "is out of range");
    if (std::max(own.left, own.right) >= CountDense(inputs))
      return in.Damaged("operands", "is out of range");
  }
  return std::make_unique<ArithmeticStep>(inputs, std::move(combinations));
}

}  // namespace

StepSpec ArithmeticStepSpec() {
  return {.name = "arithmetic",
          .summary =
              "For trees: adds the sums, differences, products and ratios of two numbers "
              "that help most.",
          .options = {{.name = "count",
                       .type = ParamType::kInteger,
                       .default_value = 8.0,
                       .range = {1, 21},
                       .help = "The maximum number of features to add."}},
          .fit = FitArithmeticStep,
          .load = LoadArithmeticStep,
          .uses_targets = true,
          .gives_missing_values = true};
}

}  // namespace fitd
