// Features beside those of the columns' own encoders, which are kept only where they predict the
// target significantly better than the columns' target encodings do.
#pragma once

#include "engine/features/fill_and_scale.h"
#include "engine/features/target_statistics/cross_fitting.h"

namespace fitd {

// The t statistic that a feature must reach. Among a few hundred useless ones, hardly any does.
inline constexpr double kSignificant = 4;
// With more targets or classes, a feature for each would outweigh the table.
inline constexpr size_t kMaxStatisticTargets = 12;

// Fitted and immutable, so any number of threads may share it.
class TargetStatistic {
 public:
  virtual ~TargetStatistic() = default;

  virtual std::vector<FeatureInfo> Features(std::span<const Field> fields) const = 0;
  virtual size_t width() const = 0;
  // Sets its width() features. `columns` are bound to the same rows.
  virtual void Encode(std::span<const BoundColumn> columns, Rows rows,
                      std::span<SpillVector<double>> out) const = 0;
  // The same as tensor operations, on each column's ExportedColumn::cells.
  virtual absl::StatusOr<Tensor> Export(std::span<const Field> fields,
                                        std::span<const Tensor> cells) const = 0;
  // Among the rest, it saves the text "statistic": the name that it is loaded by.
  virtual void Save(ArchiveWriter out) const = 0;
};

struct StatisticInput {
  std::span<const ResolvedColumn> specs;
  std::span<const BoundColumn> columns;  // The training rows.
  Rows rows;
  FeatureNeeds needs;
  const EncoderTargets& targets;

  // Whether a column's boolean `option` is true, or is auto and the learner wants statistics.
  bool Wants(size_t column, std::string_view option) const {
    const Params& options = specs[column].options;
    if (!options.values().contains(option)) return false;
    return options.Choice(option) == "auto" ? needs.target_statistics : options.Boolean(option);
  }
};

struct FittedStatistic {
  std::unique_ptr<const TargetStatistic> statistic;
  FeatureValues training;  // Cross-fitted.
};

using LoadedStatistic = absl::StatusOr<std::unique_ptr<const TargetStatistic>>;

// The input has from 1 to kMaxStatisticTargets targets.
std::vector<FittedStatistic> FitCrosses(const StatisticInput& input);
std::optional<FittedStatistic> FitCharacterNgrams(const StatisticInput& input, size_t column);
LoadedStatistic LoadCross(const ArchiveReader& in, std::span<const Field> fields);
LoadedStatistic LoadCharacterNgrams(const ArchiveReader& in, std::span<const Field> fields);

}  // namespace fitd
