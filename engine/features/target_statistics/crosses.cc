// A cross takes each combination of the categories of two or three columns as one category, and
// gives its count and its mean targets. Trees find the interactions of small columns by themselves,
// but not those of thousands of categories, such as of a user and a product.
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "engine/base/parallel.h"
#include "engine/features/target_statistics/target_statistic.h"
#include "engine/features/training_categories.h"
#include "engine/math/tensor.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kMaxOrder = 3;
constexpr size_t kIdBits = 64 / kMaxOrder;
constexpr size_t kMaxCrossedColumns = 12;
constexpr size_t kMaxCrossFeatures = 32;
// A cross may have a combination for each row, so this bounds the size of the model.
constexpr size_t kMaxCombinations = 1'000'000;
constexpr size_t kCrossFolds = 10;
// The crosses are chosen on so many rows at most, which bounds the time that it takes.
constexpr size_t kMaxSelectionRows = 60'000;

using CrossedColumns = std::vector<uint32_t>;  // Ascending.
using CellIds = absl::flat_hash_map<uint64_t, int32_t>;

// A digit for each column: 0 for a missing value, 1 for an unseen category, and else its id plus 2.
uint64_t KeyOf(const CrossedColumns& crossed, std::span<const BoundColumn> columns, size_t row) {
  uint64_t key = 0;
  for (const uint32_t column : crossed) {
    const BoundColumn& bound = columns[column];
    const int32_t code = bound.column->codes[row];
    const bool is_seen = code != kMissingCode && !bound.ids.empty() && bound.ids[code] >= 0;
    key = key << kIdBits | (is_seen ? bound.ids[code] + 2 : code != kMissingCode);
  }
  return key;
}

struct CrossRule {
  CrossedColumns columns;
  std::vector<std::string> suffixes;  // Of each feature.
  std::vector<double> neutral;        // Each feature's value for a combination that was never seen.
  std::vector<uint64_t> keys;
  std::vector<double> values;  // For each key, each feature's.
};

class Cross final : public TargetStatistic {
 public:
  explicit Cross(CrossRule rule) : rule_(std::move(rule)) {
    ids_.reserve(rule_.keys.size());
    for (size_t i = 0; i < rule_.keys.size(); ++i) ids_.emplace(rule_.keys[i], i);
  }

  std::vector<FeatureInfo> Features(std::span<const Field> fields) const override {
    FeatureInfo cross{.column = rule_.columns[0]};
    std::ranges::copy(std::span(rule_.columns).subspan(1), cross.crossed.begin());
    const std::string name =
        absl::StrJoin(rule_.columns, "*",
                      [&](std::string* out, uint32_t column) { *out += fields[column].name; });
    std::vector<FeatureInfo> features;
    for (const std::string& suffix : rule_.suffixes)
      features.emplace_back(cross).name = name + suffix;
    return features;
  }

  size_t width() const override { return rule_.neutral.size(); }

  void Encode(std::span<const BoundColumn> columns, Rows rows,
              std::span<SpillVector<double>> out) const override {
    for (size_t k = 0; k < out.size(); ++k) out[k].assign(rows.size(), rule_.neutral[k]);
    rows.ForEach([&](size_t i, size_t row) {
      const auto cell = ids_.find(KeyOf(rule_.columns, columns, row));
      for (size_t k = 0; k < out.size() && cell != ids_.end(); ++k)
        out[k][i] = rule_.values[cell->second * out.size() + k];
    });
  }

  absl::StatusOr<Tensor> Export(std::span<const Field> /*fields*/,
                                std::span<const Tensor> cells) const override {
    std::optional<Tensor> key;
    for (const uint32_t column : rule_.columns) {
      const Tensor& id = cells[column];
      const Tensor digit = AsIntegers(Where(IsBelow(id, 0.0), id * -1.0 - 1.0, id + 2.0));
      key = key ? *key * std::vector{int64_t{1} << kIdBits} + digit : digit;
    }
    std::vector<double> table = rule_.neutral;
    table.insert(table.end(), rule_.values.begin(), rule_.values.end());
    const Tensor cell = LookUpKeys(*key, std::vector<int64_t>(rule_.keys.begin(), rule_.keys.end()),
                                   Counting<int64_t>(rule_.keys.size(), 1), 0);
    return LookUpRows(cell, std::move(table), width());
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("statistic", "cross");
    out.Put("columns", rule_.columns);
    out.PutStrings("suffixes", rule_.suffixes);
    out.Put("neutral", rule_.neutral);
    out.Put("keys", rule_.keys);
    out.Put("values", rule_.values);
  }

 private:
  CrossRule rule_;
  CellIds ids_;
};

// The combinations that some rows have.
struct Cells {
  Cells(const CrossedColumns& crossed, std::span<const BoundColumn> columns, Rows rows) {
    CellIds ids;
    ids.reserve(rows.size() / 2);
    of_position.reserve(rows.size());
    rows.ForEach([&](size_t, size_t row) {
      const auto [cell, is_new] = ids.try_emplace(KeyOf(crossed, columns, row), ids.size());
      if (is_new) keys.push_back(cell->first);
      of_position.push_back(cell->second);
    });
  }

  std::vector<uint64_t> keys;
  SpillVector<int32_t> of_position;
};

FittedStatistic FitCross(const StatisticInput& input, const CrossFitting& fitting,
                         const CrossedColumns& crossed) {
  const Cells cells(crossed, input.columns, input.rows);
  CrossRule rule{crossed, TargetSuffixes(input.targets)};
  const size_t targets = rule.suffixes.size();
  for (std::string& suffix : rule.suffixes) suffix.insert(0, ":mean_target");
  rule.suffixes.emplace_back(":count");
  FeatureValues training;
  std::vector<std::vector<double>> of_cell;
  for (size_t k = 0; k < targets; ++k) {
    GroupMeans means = FitGroupMeans(fitting, cells.of_position, cells.keys.size(),
                                     TargetValues(input.targets, k, fitting.rows()));
    rule.neutral.push_back(means.overall);
    of_cell.push_back(std::move(means.of_group));
    training.push_back(std::move(means.cross_fitted));
  }
  rule.neutral.push_back(0);
  std::vector<double>& counts = of_cell.emplace_back(cells.keys.size());
  for (const int32_t cell : cells.of_position) ++counts[cell];
  // A new row does not count itself either.
  SpillVector<double>& others = training.emplace_back();
  for (const int32_t cell : cells.of_position) others.push_back(counts[cell] - 1);
  rule.keys = cells.keys;
  for (size_t cell = 0; cell < cells.keys.size(); ++cell) {
    for (const std::vector<double>& values : of_cell) rule.values.push_back(values[cell]);
  }
  return {std::make_unique<Cross>(std::move(rule)), std::move(training)};
}

// Forward selection. It starts from all pairs, and a cross that is taken brings in those with one
// more column.
class CrossSearch {
 public:
  // `columns` are those to cross, of which the first `large` have many categories.
  CrossSearch(const StatisticInput& input, std::vector<uint32_t> columns, size_t large)
      : input_(input), columns_(std::move(columns)) {
    const std::vector<RowIndex> positions = SelectionPositions(input.rows.size());
    const CrossFitting all(input.targets, input.rows.size(), kCrossFolds);
    const SpillVector<double> target = MostVariedTarget(all);
    for (const RowIndex position : positions) {
      rows_.push_back(input.rows[position]);
      target_.push_back(target[position]);
      fitting_.folds.push_back(all.folds[position]);
      fitting_.weights.push_back(all.weights[position]);
    }
    residuals_.emplace(fitting_, target_);
    for (const uint32_t column : columns_) residuals_->Take(NewPartOf({column}));
    for (const uint32_t column : std::span(columns_).first(large)) Extend({column});
  }

  // Empty if no other is significant.
  CrossedColumns TakeBest() {
    ParallelFor(candidates_.size(), [&](size_t i) {
      Candidate& candidate = candidates_[i];
      if (candidate.part.empty()) {
        candidate.part = NewPartOf(candidate.columns);
      } else {
        residuals_->Update(candidate.part);
      }
      candidate.significance = residuals_->Significance(candidate.part);
    });
    const auto best = std::ranges::max_element(candidates_, {}, &Candidate::significance);
    // Once one has shown that the columns interact, others need less evidence.
    const double bar = taken_ == 0 ? kSignificant : kSignificant / 2;
    if (best == candidates_.end() || !(best->significance >= bar)) return {};
    Candidate taken = std::move(*best);
    candidates_.erase(best);
    residuals_->Take(std::move(taken.part));
    ++taken_;
    if (taken.columns.size() < kMaxOrder) Extend(taken.columns);
    return taken.columns;
  }

 private:
  struct Candidate {
    CrossedColumns columns;
    std::vector<float> part;
    double significance = 0;
  };

  static std::vector<RowIndex> SelectionPositions(size_t rows) {
    std::vector<RowIndex> positions(std::min(rows, kMaxSelectionRows));
    for (size_t i = 0; i < positions.size(); ++i) positions[i] = i * rows / positions.size();
    return positions;
  }

  // The first of several numbers, or the class that is nearest to half of the rows.
  SpillVector<double> MostVariedTarget(const CrossFitting& all) const {
    const EncoderTargets& targets = input_.targets;
    SpillVector<double> best = TargetValues(targets, 0, all.rows());
    for (size_t k = 1; k < TargetSuffixes(targets).size() && !targets.classes.empty(); ++k) {
      SpillVector<double> own = TargetValues(targets, k, all.rows());
      if (std::abs(all.MeanOf(own) - 0.5) < std::abs(all.MeanOf(best) - 0.5)) best = std::move(own);
    }
    return best;
  }

  std::vector<float> NewPartOf(const CrossedColumns& crossed) const {
    const Cells cells(crossed, input_.columns, Rows::List(rows_));
    return residuals_->NewPartOf(
        FitGroupMeans(fitting_, cells.of_position, cells.keys.size(), target_).cross_fitted);
  }

  void Extend(const CrossedColumns& crossed) {
    for (const uint32_t column : columns_) {
      if (std::ranges::count(crossed, column) > 0) continue;
      CrossedColumns longer = crossed;
      longer.insert(std::ranges::upper_bound(longer, column), column);
      if (listed_.insert(longer).second) candidates_.push_back({longer});
    }
  }

  const StatisticInput& input_;
  std::vector<uint32_t> columns_;
  std::vector<RowIndex> rows_;
  SpillVector<double> target_;
  CrossFitting fitting_{{}, 0, kCrossFolds};
  std::optional<Residuals> residuals_;
  std::vector<Candidate> candidates_;
  std::set<CrossedColumns> listed_;
  size_t taken_ = 0;
};

}  // namespace

std::vector<FittedStatistic> FitCrosses(const StatisticInput& input) {
  std::vector<std::pair<size_t, uint32_t>> sizes;
  for (uint32_t column = 0; column < input.specs.size(); ++column) {
    if (!input.Wants(column, "crosses") || input.columns[column].ids.empty()) continue;
    const int32_t categories = std::ranges::max(input.columns[column].ids) + 1;
    if (categories > 1 && categories + 2 < 1 << kIdBits) sizes.emplace_back(categories, column);
  }
  std::ranges::stable_sort(sizes, std::greater(), [](const auto& size) { return size.first; });
  sizes.resize(std::min(sizes.size(), kMaxCrossedColumns));
  std::vector<uint32_t> columns;
  size_t large = 0;
  for (const auto& [categories, column] : sizes) {
    columns.push_back(column);
    large += categories > kMaxUnpooledCategories;
  }
  const size_t most = std::min(kMaxCrossFeatures / (TargetSuffixes(input.targets).size() + 1),
                               kMaxCombinations / input.rows.size());
  if (large == 0 || most == 0) return {};

  std::vector<CrossedColumns> chosen;
  CrossSearch search(input, std::move(columns), large);
  for (CrossedColumns best; chosen.size() < most && !(best = search.TakeBest()).empty();)
    chosen.push_back(best);
  const CrossFitting fitting(input.targets, input.rows.size(), kCrossFolds);
  std::vector<FittedStatistic> fits(chosen.size());
  ParallelFor(fits.size(), [&](size_t i) { fits[i] = FitCross(input, fitting, chosen[i]); });
  return fits;
}

LoadedStatistic LoadCross(const ArchiveReader& in, std::span<const Field> fields) {
  FITD_ASSIGN_OR_RETURN(const auto columns, in.Get<uint32_t>("columns"));
  const auto is_category = [&](uint32_t column) {
    return column < fields.size() && fields[column].type == ColumnType::kCategory;
  };
  if (columns.size() < 2 || columns.size() > kMaxOrder ||
      !std::ranges::all_of(columns, is_category))
    return in.Damaged("columns", "is out of range");
  CrossRule rule{{columns.begin(), columns.end()}};
  FITD_ASSIGN_OR_RETURN(rule.suffixes, in.GetStrings("suffixes"));
  if (rule.suffixes.empty() || !std::ranges::all_of(rule.suffixes, IsValidText))
    return in.Damaged("suffixes", "does not hold valid text for each feature");
  FITD_ASSIGN_OR_RETURN(rule.neutral, in.GetFinite("neutral", rule.suffixes.size()));
  FITD_ASSIGN_OR_RETURN(const auto keys, in.Get<uint64_t>("keys"));
  rule.keys.assign(keys.begin(), keys.end());
  FITD_ASSIGN_OR_RETURN(rule.values, in.GetFinite("values", keys.size() * rule.suffixes.size()));
  return std::make_unique<Cross>(std::move(rule));
}

}  // namespace fitd
