#include "engine/features/target_statistics/statistic_features.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/math/tensor.h"

namespace fitd {

std::shared_ptr<const StatisticFeatures> StatisticFeatures::Fit(const StatisticInput& input,
                                                                FeatureValues& training) {
  const size_t targets = TargetSuffixes(input.targets).size();
  if (targets == 0 || targets > kMaxStatisticTargets) return nullptr;
  std::vector<FittedStatistic> fits = FitCrosses(input);
  std::vector<std::optional<FittedStatistic>> ngrams(input.specs.size());
  ParallelFor(ngrams.size(), [&](size_t column) {
    if (input.Wants(column, "char_ngrams")) ngrams[column] = FitCharacterNgrams(input, column);
  });
  for (std::optional<FittedStatistic>& fit : ngrams) {
    if (fit) fits.push_back(*std::move(fit));
  }
  if (fits.empty()) return nullptr;

  const auto features = std::make_shared<StatisticFeatures>();
  for (FittedStatistic& fit : fits) {
    features->statistics_.push_back(std::move(fit.statistic));
    std::ranges::move(fit.training, std::back_inserter(training));
  }
  for (const std::span<const double> values : training) {
    features->scalings_.push_back(
        input.needs.standardized
            ? ChooseScaling("standard", SummarizeNumbers(values, Rows::All(values.size())))
            : Scaling());
  }
  features->Scale(training);
  return features;
}

absl::StatusOr<std::shared_ptr<const StatisticFeatures>> StatisticFeatures::Load(
    const ArchiveReader& in, std::span<const Field> fields) {
  const auto features = std::make_shared<StatisticFeatures>();
  size_t width = 0;
  for (auto& statistics = features->statistics_;;) {
    const ArchiveReader section = in.Section(std::to_string(statistics.size()));
    if (!section.Has("statistic")) break;
    FITD_ASSIGN_OR_RETURN(const std::string_view name, section.GetText("statistic"));
    if (name != "cross" && name != "char_ngrams") {
      return Error(reason::kNewerFormat, "the model needs a newer fitd: it has the statistic {}",
                   Quote(name));
    }
    FITD_ASSIGN_OR_RETURN(statistics.emplace_back(),
                          (name == "cross" ? LoadCross : LoadCharacterNgrams)(section, fields));
    width += statistics.back()->width();
  }
  if (width == 0) return nullptr;
  FITD_ASSIGN_OR_RETURN(features->scalings_, LoadScalings(in));
  if (features->scalings_.size() != width) return in.Damaged("centers", "has the wrong size");
  return features;
}

void StatisticFeatures::Save(ArchiveWriter out) const {
  for (size_t i = 0; i < statistics_.size(); ++i)
    statistics_[i]->Save(out.Section(std::to_string(i)));
  SaveScalings(scalings_, out);
}

std::vector<FeatureInfo> StatisticFeatures::Features(std::span<const Field> fields) const {
  std::vector<FeatureInfo> features;
  for (const auto& statistic : statistics_)
    std::ranges::move(statistic->Features(fields), std::back_inserter(features));
  for (size_t i = 0; i < features.size(); ++i) {
    features[i].center = scalings_[i].center;
    features[i].scale = scalings_[i].scale;
  }
  return features;
}

void StatisticFeatures::Encode(std::span<const BoundColumn> columns, Rows rows,
                               FeatureValues& values) const {
  values.resize(scalings_.size());
  size_t first = 0;
  for (const auto& statistic : statistics_) {
    statistic->Encode(columns, rows, std::span(values).subspan(first, statistic->width()));
    first += statistic->width();
  }
  Scale(values);
}

absl::StatusOr<Tensor> StatisticFeatures::Export(std::span<const Field> fields,
                                                 std::span<const Tensor> cells) const {
  std::vector<Tensor> parts;
  for (const auto& statistic : statistics_) {
    FITD_ASSIGN_OR_RETURN(const Tensor part, statistic->Export(fields, cells));
    parts.push_back(part);
  }
  std::vector<double> centers;
  std::vector<double> scales;
  for (const auto [center, scale] : scalings_) {
    centers.push_back(center);
    scales.push_back(scale);
  }
  return (JoinColumns(parts) - centers) / scales;
}

void StatisticFeatures::Scale(FeatureValues& values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    for (double& value : values[i]) value = (value - scalings_[i].center) / scalings_[i].scale;
  }
}

}  // namespace fitd
