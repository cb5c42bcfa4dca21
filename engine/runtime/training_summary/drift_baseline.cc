#include "engine/runtime/training_summary/drift_baseline.h"

namespace fitd {

absl::StatusOr<std::optional<DriftBaseline>> DriftBaseline::Load(const ArchiveReader& in,
                                                                 std::span<const Field> inputs,
                                                                 const OutputSpec& spec) {
  if (!in.Has("columns")) return std::nullopt;
  FITD_ASSIGN_OR_RETURN(const uint64_t columns, in.GetScalar<uint64_t>("columns"));
  std::vector<ColumnType> types;
  for (const Field& input : inputs) types.push_back(input.type);
  if (columns > types.size())
    types.push_back(spec.definition().MonitoredScore(spec) ? ColumnType::kNumber
                                                           : ColumnType::kCategory);
  DriftBaseline baseline;
  for (const ColumnType type : types) {
    const ArchiveReader section = in.Section(std::to_string(baseline.histograms.size()));
    FITD_ASSIGN_OR_RETURN(ColumnBins bins, ColumnBins::Load(section, type));
    FITD_ASSIGN_OR_RETURN(const auto counts, section.Get<uint32_t>("counts", bins.size()));
    baseline.histograms.push_back({std::move(bins), {counts.begin(), counts.end()}});
  }
  return baseline;
}

void DriftBaseline::Save(ArchiveWriter out) const {
  out.PutScalar<uint64_t>("columns", histograms.size());
  for (size_t i = 0; i < histograms.size(); ++i) {
    const auto& [bins, counts] = histograms[i];
    ArchiveWriter section = out.Section(std::to_string(i));
    bins.Save(section);
    section.Put("counts", std::vector<uint32_t>(counts.begin(), counts.end()));
  }
}

size_t BinOfPrediction(const ColumnBins& bins, const OutputSpec& spec,
                       std::span<const double> scores) {
  const std::optional<size_t> score = spec.definition().MonitoredScore(spec);
  return score ? bins.BinOfValue(scores[*score])
               : std::min<size_t>(spec.Decide(scores), bins.size() - 2);
}

}  // namespace fitd
