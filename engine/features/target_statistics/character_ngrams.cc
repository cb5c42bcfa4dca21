// What the spelling of a short string says about the target: the prediction of a ridge regression
// on its character n-grams. So "Senior Engineer II" learns from "Sr. engineer", and a string that
// was never seen from those that were.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/features/target_statistics/target_statistic.h"
#include "engine/features/training_categories.h"
#include "engine/math/tensor.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kNgramFolds = 5;
constexpr size_t kMaxMeanBytes = 64;         // Longer strings are prose, for which words serve.
constexpr size_t kMaxReadBytes = 256;        // Of any one string.
constexpr size_t kMaxNgramWork = 5'000'000;  // The n-grams of all distinct strings, times targets.
constexpr size_t kEpochs = 8;

// The distinct runs of 3 and of 4 bytes, each packed into an integer, with a space on either side.
std::vector<uint32_t> NgramsOf(std::string_view text) {
  const std::string padded = " " + FoldSpelling(text).substr(0, kMaxReadBytes) + " ";
  std::vector<uint32_t> ngrams;
  uint32_t window = 0;
  for (size_t i = 0; i < padded.size(); ++i) {
    window = window << 8 | static_cast<uint8_t>(padded[i]);
    if (i >= 2) ngrams.push_back(window & 0xFFFFFF);
    if (i >= 3) ngrams.push_back(window);
  }
  std::ranges::sort(ngrams);
  ngrams.erase(std::unique(ngrams.begin(), ngrams.end()), ngrams.end());
  return ngrams;
}

// The value of each n-gram, which gives a string's vector the length 1.
double NgramValue(size_t ngrams) {
  return 1 / std::sqrt(std::max(static_cast<double>(ngrams), 1.0));
}

struct NgramRule {
  uint32_t column = 0;
  std::vector<std::string> suffixes;  // Of each feature.
  std::vector<double> intercepts;
  std::vector<uint32_t> ngrams;
  std::vector<double> weights;  // For each n-gram, each feature's.
};

class CharacterNgrams final : public TargetStatistic {
 public:
  explicit CharacterNgrams(NgramRule rule) : rule_(std::move(rule)) {
    ids_.reserve(rule_.ngrams.size());
    for (size_t i = 0; i < rule_.ngrams.size(); ++i) ids_.emplace(rule_.ngrams[i], i);
  }

  std::vector<FeatureInfo> Features(std::span<const Field> fields) const override {
    std::vector<FeatureInfo> features;
    for (const std::string& suffix : rule_.suffixes) {
      features.push_back(
          {.name = fields[rule_.column].name + ":char_ngrams" + suffix, .column = rule_.column});
    }
    return features;
  }

  size_t width() const override { return rule_.intercepts.size(); }

  void Encode(std::span<const BoundColumn> columns, Rows rows,
              std::span<SpillVector<double>> out) const override {
    const Column& cells = *columns[rule_.column].column;
    for (size_t k = 0; k < out.size(); ++k) out[k].assign(rows.size(), rule_.intercepts[k]);
    absl::flat_hash_map<int32_t, size_t> first_position;
    rows.ForEach([&](size_t i, size_t row) {
      if (cells.IsMissing(row)) return;
      if (const size_t earlier = first_position.try_emplace(cells.codes[row], i).first->second;
          earlier != i) {
        for (SpillVector<double>& values : out) values[i] = values[earlier];
        return;
      }
      const std::vector<uint32_t> ngrams = NgramsOf(cells.categories[cells.codes[row]]);
      const double value = NgramValue(ngrams.size());
      for (const uint32_t ngram : ngrams) {
        const auto id = ids_.find(ngram);
        for (size_t k = 0; k < out.size() && id != ids_.end(); ++k)
          out[k][i] += value * rule_.weights[id->second * out.size() + k];
      }
    });
  }

  // They matter most for a string that was never seen, and ONNX cannot take a string apart.
  absl::StatusOr<Tensor> Export(std::span<const Field> fields,
                                std::span<const Tensor> /*cells*/) const override {
    return Error(reason::kNotExportable,
                 "the model reads the character n-grams of {}; train with the column option "
                 "char_ngrams=false",
                 Quote(fields[rule_.column].name));
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("statistic", "char_ngrams");
    out.PutScalar("column", rule_.column);
    out.PutStrings("suffixes", rule_.suffixes);
    out.Put("intercepts", rule_.intercepts);
    out.Put("ngrams", rule_.ngrams);
    out.Put("weights", rule_.weights);
  }

 private:
  NgramRule rule_;
  absl::flat_hash_map<uint32_t, uint32_t> ids_;
};

// The distinct strings of the training rows.
struct DistinctStrings {
  // Empty if they are too few to learn spellings from, or too long, or too many.
  static std::optional<DistinctStrings> Of(const Column& column, Rows rows, size_t targets) {
    DistinctStrings strings;
    std::vector<int32_t> id_of_code(column.categories.size(), -1);
    std::vector<std::string_view> texts;
    size_t bytes = 0;
    rows.ForEach([&](size_t, size_t row) {
      if (column.IsMissing(row) || id_of_code[column.codes[row]] >= 0) return;
      id_of_code[column.codes[row]] = static_cast<int32_t>(texts.size());
      bytes += texts.emplace_back(column.categories[column.codes[row]]).size();
    });
    if (texts.size() <= kMaxUnpooledCategories || bytes > kMaxMeanBytes * texts.size() ||
        2 * bytes * targets > kMaxNgramWork)
      return std::nullopt;
    rows.ForEach([&](size_t, size_t row) {
      strings.of_position.push_back(column.IsMissing(row) ? static_cast<int32_t>(texts.size())
                                                          : id_of_code[column.codes[row]]);
    });
    absl::flat_hash_map<uint32_t, uint32_t> ids;
    for (const std::string_view text : texts) {
      for (uint32_t& ngram : strings.ngram_ids.emplace_back(NgramsOf(text))) {
        const auto [id, is_new] = ids.try_emplace(ngram, ids.size());
        if (is_new) strings.ngrams.push_back(ngram);
        ngram = id->second;
      }
    }
    return strings;
  }

  size_t size() const { return ngram_ids.size(); }
  double Dot(size_t string, std::span<const double> weights) const {
    double sum = 0;
    for (const uint32_t id : ngram_ids[string]) sum += weights[id];
    return sum * NgramValue(ngram_ids[string].size());
  }

  std::vector<int32_t> of_position;  // size() for a missing value.
  std::vector<std::vector<uint32_t>> ngram_ids;
  std::vector<uint32_t> ngrams;
};

// The weights for the rows outside the fold `left_out`, by coordinate descent on the dual. Each
// string is one example, its mean target, whose noise has a part that more rows do not shrink.
std::vector<double> FitNgramWeights(const DistinctStrings& strings, const CrossFitting& fitting,
                                    std::span<const double> target, double intercept,
                                    size_t left_out) {
  constexpr double kRowNoise = 1;
  constexpr double kStringNoise = 0.2;
  std::vector<double> counts(strings.size() + 1);
  std::vector<double> sums(counts.size());
  for (size_t i = 0; i < target.size(); ++i) {
    if (fitting.folds[i] == left_out) continue;
    counts[strings.of_position[i]] += fitting.weights[i];
    sums[strings.of_position[i]] += fitting.weights[i] * (target[i] - intercept);
  }
  const double row_weight = std::accumulate(fitting.weights.begin(), fitting.weights.end(), 0.0) /
                            static_cast<double>(fitting.rows());
  std::vector<uint32_t> order;
  for (uint32_t string = 0; string < strings.size(); ++string) {
    if (counts[string] > 0) order.push_back(string);
  }
  std::vector<double> duals(strings.size());
  std::vector<double> weights(strings.ngrams.size());
  for (size_t epoch = 0; epoch < kEpochs; ++epoch) {
    Random(epoch).Shuffle(std::span(order));
    for (const uint32_t string : order) {
      const double noise = kRowNoise * row_weight / counts[string] + kStringNoise;
      const double step =
          (sums[string] / counts[string] - strings.Dot(string, weights) - noise * duals[string]) /
          (1 + noise);
      duals[string] += step;
      const double change = step * NgramValue(strings.ngram_ids[string].size());
      for (const uint32_t id : strings.ngram_ids[string]) weights[id] += change;
    }
  }
  return weights;
}

}  // namespace

std::optional<FittedStatistic> FitCharacterNgrams(const StatisticInput& input, size_t column) {
  NgramRule rule{static_cast<uint32_t>(column), TargetSuffixes(input.targets)};
  const size_t width = rule.suffixes.size();
  const auto strings = DistinctStrings::Of(*input.columns[column].column, input.rows, width);
  if (!strings) return std::nullopt;
  const CrossFitting fitting(input.targets, input.rows.size(), kNgramFolds);
  rule.ngrams = strings->ngrams;
  rule.intercepts.resize(width);
  rule.weights.resize(rule.ngrams.size() * width);
  FeatureValues training(width);
  std::vector<double> significances(width);
  ParallelFor(width, [&](size_t k) {
    const SpillVector<double> target = TargetValues(input.targets, k, fitting.rows());
    const GroupMeans means = FitGroupMeans(fitting, strings->of_position, strings->size(), target);
    rule.intercepts[k] = means.overall;
    training[k].assign(fitting.rows(), means.overall);
    // The last fold has no rows, so that fit is on all.
    for (size_t fold = 0; fold <= fitting.count; ++fold) {
      const auto weights = FitNgramWeights(*strings, fitting, target, means.overall, fold);
      for (size_t i = 0; i < fitting.rows(); ++i) {
        const auto string = static_cast<size_t>(strings->of_position[i]);
        if (fitting.folds[i] == fold && string < strings->size())
          training[k][i] += strings->Dot(string, weights);
      }
      for (size_t id = 0; id < weights.size(); ++id) rule.weights[id * width + k] = weights[id];
    }
    Residuals residuals(fitting, target);
    residuals.Take(residuals.NewPartOf(means.cross_fitted));
    significances[k] = residuals.Significance(residuals.NewPartOf(training[k]));
  });
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!(std::ranges::max(significances) >= kSignificant) ||
      !std::ranges::all_of(rule.weights, is_finite))
    return std::nullopt;
  return FittedStatistic{std::make_unique<CharacterNgrams>(std::move(rule)), std::move(training)};
}

LoadedStatistic LoadCharacterNgrams(const ArchiveReader& in, std::span<const Field> fields) {
  NgramRule rule;
  FITD_ASSIGN_OR_RETURN(rule.column, in.GetScalar<uint32_t>("column"));
  if (rule.column >= fields.size() || (fields[rule.column].type != ColumnType::kCategory &&
                                       fields[rule.column].type != ColumnType::kText))
    return in.Damaged("column", "is out of range");
  FITD_ASSIGN_OR_RETURN(rule.suffixes, in.GetStrings("suffixes"));
  if (rule.suffixes.empty() || !std::ranges::all_of(rule.suffixes, IsValidText))
    return in.Damaged("suffixes", "does not hold valid text for each feature");
  FITD_ASSIGN_OR_RETURN(rule.intercepts, in.GetFinite("intercepts", rule.suffixes.size()));
  FITD_ASSIGN_OR_RETURN(const auto ngrams, in.Get<uint32_t>("ngrams"));
  rule.ngrams.assign(ngrams.begin(), ngrams.end());
  FITD_ASSIGN_OR_RETURN(rule.weights,
                        in.GetFinite("weights", ngrams.size() * rule.suffixes.size()));
  return std::make_unique<CharacterNgrams>(std::move(rule));
}

}  // namespace fitd
