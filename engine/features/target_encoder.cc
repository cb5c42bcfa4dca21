// Target encoding: replaces each category with the mean target of its rows, shrunk towards the mean
// of all rows:
//
//   (sum of the category's targets + smooth * overall mean) / (its rows + smooth).
//
// A training row gets the value that the other folds give its category. Its own target would
// otherwise be part of its feature, and a learner would trust that more than new rows deserve.
#include "engine/features/target_encoder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "engine/base/random.h"
#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kFolds = 5;
constexpr size_t kMaxValues = size_t{1} << 27;
constexpr size_t kMostAutomaticClasses = 8;

struct SumAccumulator {
  double weight = 0;
  double sum = 0;  // Of the weighted deviations from the overall mean.

  void Add(double row_weight, double deviation) {
    weight += row_weight;
    sum += row_weight * deviation;
  }
  double Shrunk(double smooth) const { return weight + smooth > 0 ? sum / (weight + smooth) : 0; }
};

// By position.
struct TrainingRows {
  std::vector<int32_t> ids;  // The category; a row without one has the id after the last.
  std::vector<uint8_t> folds;
  std::vector<double> weights;
  size_t categories = 0;
};

// The variance within categories over that between them, which makes the value the best linear
// predictor of a category's mean. Both come from the mean squares of a one-way analysis of
// variance.
double EstimateSmooth(std::span<const SumAccumulator> categories, double weight, double squares) {
  double between = 0;
  double crowding = 0;
  double count = 0;
  for (const SumAccumulator& category : categories) {
    if (category.weight == 0) continue;
    between += category.sum * category.sum / category.weight;
    crowding += category.weight * category.weight / weight;
    ++count;
  }
  const double within_variance = (squares - between) / (weight - count);
  const double between_variance = (between - (count - 1) * within_variance) / (weight - crowding);
  constexpr double kMostSmooth = 100;
  if (weight <= count || !(between_variance > 0)) return kMostSmooth;
  return std::clamp(within_variance / between_variance, 0.0, kMostSmooth);
}

// Adds the feature of one target to `rule`, and returns its cross-fitted values.
std::vector<double> AddTarget(const TrainingRows& rows, std::vector<double> target,
                              std::optional<double> given_smooth, LookupRule& rule) {
  const double weight = std::accumulate(rows.weights.begin(), rows.weights.end(), 0.0);
  double mean = 0;
  for (size_t i = 0; i < target.size(); ++i) mean += rows.weights[i] / weight * target[i];

  std::vector<SumAccumulator> categories(rows.categories + 1);
  std::vector<std::array<SumAccumulator, kFolds>> by_fold(categories.size());
  double squares = 0;
  for (size_t i = 0; i < target.size(); ++i) {
    const double deviation = target[i] - mean;
    categories[rows.ids[i]].Add(rows.weights[i], deviation);
    by_fold[rows.ids[i]][rows.folds[i]].Add(rows.weights[i], deviation);
    squares += rows.weights[i] * deviation * deviation;
  }
  const double smooth = given_smooth ? *given_smooth : EstimateSmooth(categories, weight, squares);

  const size_t feature = rule.neutral.size();
  rule.neutral.push_back(mean);
  for (size_t id = 0; id < rows.categories; ++id) {
    rule.values[id * rule.suffixes.size() + feature] = mean + categories[id].Shrunk(smooth);
  }
  by_fold.back() = {};
  for (size_t i = 0; i < target.size(); ++i) {
    SumAccumulator others;
    for (size_t fold = 0; fold < kFolds; ++fold) {
      if (fold == rows.folds[i]) continue;
      others.weight += by_fold[rows.ids[i]][fold].weight;
      others.sum += by_fold[rows.ids[i]][fold].sum;
    }
    target[i] = mean + others.Shrunk(smooth);
  }
  return target;
}

TrainingRows PlaceRows(const EncoderInput& input, const CategoryIds& known,
                       const BoundColumn& bound, size_t categories) {
  TrainingRows rows{.weights = {input.targets.weights.begin(), input.targets.weights.end()},
                    .categories = categories};
  rows.weights.resize(input.rows.size(), 1);
  for (size_t i = 0; i < input.targets.classes.size(); ++i) {
    if (input.targets.classes[i] < 0) rows.weights[i] = 0;  // An unlabelled row.
  }
  input.rows.ForEach([&, id_of = known.Reader(bound)](size_t i, size_t row) {
    rows.ids.push_back(id_of(row) < 0 ? static_cast<int32_t>(categories) : id_of(row));
    rows.folds.push_back(i % kFolds);
  });
  Random(input.targets.seed).Shuffle(std::span(rows.folds));
  for (size_t i = 0; i < input.targets.groups.size(); ++i)
    rows.folds[i] = Random(input.targets.seed, input.targets.groups[i]).Below(kFolds);
  return rows;
}

// A feature for each of many classes would multiply the table. Unless encode=target asks for that,
// there is one for each bit of a class's number, which together still tell all classes apart.
bool UsesClassBits(const EncoderInput& input) {
  return !input.targets.classes.empty() && input.targets.names.size() > kMostAutomaticClasses &&
         input.spec.options.Choice("encode") != "target";
}

std::vector<std::string> FeatureSuffixes(const EncoderInput& input) {
  const EncoderTargets& targets = input.targets;
  if (!HasTargets(targets)) return {};
  if (targets.positive >= 0 || targets.names.size() == 1) return {""};
  std::vector<std::string> suffixes;
  if (UsesClassBits(input)) {
    for (size_t rest = targets.names.size() - 1; rest > 0; rest /= 2)
      suffixes.push_back(fmt::format(":class_bit_{}", suffixes.size()));
  } else {
    for (const std::string& output : targets.names) suffixes.push_back(":" + output);
  }
  return suffixes;
}

// A target's numbers, or whether each row is of a class, or of a class with a bit.
std::vector<double> TargetOf(const EncoderInput& input, size_t feature) {
  const EncoderTargets& targets = input.targets;
  const size_t rows = input.rows.size();
  if (targets.classes.empty()) {
    const std::span<const double> numbers = targets.numbers.subspan(feature * rows, rows);
    return {numbers.begin(), numbers.end()};
  }
  const int32_t wanted = targets.positive >= 0 ? targets.positive : static_cast<int32_t>(feature);
  std::vector<double> hits(rows);
  const bool by_bits = UsesClassBits(input);
  for (size_t i = 0; i < rows; ++i)
    hits[i] = by_bits ? (targets.classes[i] >> feature & 1) != 0 : targets.classes[i] == wanted;
  return hits;
}

}  // namespace

absl::StatusOr<TargetEncoding> FitTargetEncoding(const EncoderInput& input,
                                                 std::span<const Category> categories) {
  const Params& options = input.spec.options;
  const std::string& name = input.spec.field.name;
  LookupRule rule{.categories = {.keep_case = KeepsCase(input)},
                  .suffixes = FeatureSuffixes(input),
                  .indicator = options.Boolean("indicator")};
  const size_t width = rule.suffixes.size();
  if (options.Choice("encode") == "target" && width > 1 && input.rows.size() * width > kMaxValues) {
    return Error(reason::kLimitExceeded,
                 "encode=target would give the column {} a number for each of {} and {}, past the "
                 "limit of {}; use encode=one_hot",
                 Quote(name), Count(input.rows.size(), "row"), Count(width, "output"), kMaxValues);
  }
  for (size_t id = 0; id < categories.size(); ++id)
    rule.categories.Add(categories[id], static_cast<int32_t>(id));
  rule.values.resize(categories.size() * width);

  BoundColumn training{&input.column, rule.categories.Index().FindAll(input.column, input.rows)};
  const TrainingRows rows = PlaceRows(input, rule.categories, training, categories.size());
  const auto smooth =
      options.Choice("smooth") == "auto" ? std::nullopt : std::optional(options.Number("smooth"));
  const std::string_view scale = ScaleMethod(input);
  for (size_t feature = 0; feature < width; ++feature) {
    const std::vector<double>& values =
        training.worked_out.emplace_back(AddTarget(rows, TargetOf(input, feature), smooth, rule));
    rule.scalings.push_back(
        ChooseScaling(scale, SummarizeNumbers(values, Rows::All(values.size()))));
  }
  return TargetEncoding{std::move(rule), std::move(training)};
}

absl::StatusOr<FittedEncoder> FitTargetEncoder(const EncoderInput& input) {
  const std::vector<Category> categories = GatherCategories(input);
  FITD_ASSIGN_OR_RETURN(TargetEncoding means, FitTargetEncoding(input, categories));
  return FittedEncoder{
      MakeLookupEncoder(std::move(means.rule)),
      fmt::format("{}, target-encoded (cross-fitted){}", Count(categories.size(), "category"),
                  DescribeScaling(ScaleMethod(input))),
      SpellingWarnings(input.spec.field.name, categories), std::move(means.training)};
}

}  // namespace fitd
