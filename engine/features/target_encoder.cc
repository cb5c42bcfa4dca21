// Target encoding: replaces each category with the mean target of its rows, shrunk and
// cross-fitted.
#include "engine/features/target_encoder.h"

#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kFolds = 5;
constexpr size_t kMaxValues = size_t{1} << 27;
constexpr size_t kMostAutomaticClasses = 8;

// A feature for each of many classes would multiply the table. Unless encode=target asks for that,
// there is one for each bit of a class's number, which together still tell all classes apart.
bool UsesClassBits(const EncoderInput& input) {
  return !input.targets.classes.empty() && input.targets.names.size() > kMostAutomaticClasses &&
         input.spec.options.Choice("encode") != "target";
}

std::vector<std::string> FeatureSuffixes(const EncoderInput& input) {
  if (!UsesClassBits(input)) return TargetSuffixes(input.targets);
  std::vector<std::string> suffixes;
  for (size_t rest = input.targets.names.size() - 1; rest > 0; rest /= 2)
    suffixes.push_back(fmt::format(":class_bit_{}", suffixes.size()));
  return suffixes;
}

SpillVector<double> TargetOf(const EncoderInput& input, size_t feature) {
  if (!UsesClassBits(input)) return TargetValues(input.targets, feature, input.rows.size());
  SpillVector<double> hits;
  for (const int32_t label : input.targets.classes) hits.push_back(label >> feature & 1);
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
  const CrossFitting rows(input.targets, input.rows.size(), kFolds);
  SpillVector<int32_t> ids;
  input.rows.ForEach([&, id_of = rule.categories.Reader(training)](size_t, size_t row) {
    ids.push_back(id_of(row) < 0 ? static_cast<int32_t>(categories.size()) : id_of(row));
  });
  const auto smooth =
      options.Choice("smooth") == "auto" ? std::nullopt : std::optional(options.Number("smooth"));
  const std::string_view scale = ScaleMethod(input);
  for (size_t feature = 0; feature < width; ++feature) {
    GroupMeans means =
        FitGroupMeans(rows, ids, categories.size(), TargetOf(input, feature), smooth);
    rule.neutral.push_back(means.overall);
    for (size_t id = 0; id < categories.size(); ++id)
      rule.values[id * width + feature] = means.of_group[id];
    const SpillVector<double>& values =
        training.worked_out.emplace_back(std::move(means.cross_fitted));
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
