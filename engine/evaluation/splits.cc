#include "engine/evaluation/splits.h"

#include <algorithm>
#include <cmath>

#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/features/level_index.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kDefaultFolds = 5;
constexpr size_t kMaxFolds = 1000;

// Each use of a seed has a stream of its own, apart from the low numbers that learners use.
enum Stream : uint64_t { kHoldoutStream = uint64_t{1} << 48, kInnerStream, kFoldStream };

// The positions in `rows` of each class, shuffled. Regression has one class.
std::vector<std::vector<RowIndex>> ShuffleByClass(const Truth& truth,
                                                  std::span<const RowIndex> rows, Random random) {
  std::vector<std::vector<RowIndex>> strata;
  for (RowIndex position = 0; position < rows.size(); ++position) {
    const size_t stratum = truth.classes.empty() ? 0 : truth.classes[rows[position]];
    if (stratum >= strata.size()) strata.resize(stratum + 1);
    strata[stratum].push_back(position);
  }
  for (std::vector<RowIndex>& stratum : strata) random.Shuffle(std::span(stratum));
  return strata;
}

RowSplit Split(const Truth& truth, std::span<const RowIndex> rows, size_t count, Random random) {
  std::vector<bool> held(rows.size());
  if (count > 0) {
    // Rounding the running total, not each class's share, keeps the sum at `count`.
    size_t seen = 0;
    size_t taken = 0;
    for (const std::vector<RowIndex>& stratum : ShuffleByClass(truth, rows, random)) {
      if (stratum.empty()) continue;
      seen += stratum.size();
      const size_t due = (seen * count + rows.size() / 2) / rows.size();
      for (size_t i = 1; i < stratum.size() && taken < due; ++i, ++taken) held[stratum[i]] = true;
    }
  }
  RowSplit split;
  split.train.reserve(rows.size());
  for (RowIndex position = 0; position < rows.size(); ++position) {
    (held[position] ? split.held_out : split.train).push_back(position);
  }
  return split;
}

absl::StatusOr<Folds> ShuffledFolds(const TrainingPlan& plan) {
  const v1::Spec& spec = plan.resolved.spec;
  const size_t count = spec.splitting().has_folds() ? spec.splitting().folds() : kDefaultFolds;
  if (count > std::min(plan.rows.size(), kMaxFolds)) {
    return Error(reason::kUnsuitableData, "{} can make at most {}, not {}; use fewer --folds",
                 Count(plan.rows.size(), "row"),
                 Count(std::min(plan.rows.size(), kMaxFolds), "fold"), count);
  }
  Folds folds{.of_row = std::vector<int32_t>(plan.rows.size())};
  for (size_t fold = 1; fold <= count; ++fold) folds.names.push_back(std::to_string(fold));

  // Dealing one class after the other keeps both the folds and each class within one row of even.
  const auto strata = ShuffleByClass(plan.truth, plan.rows, Random(spec.seed(), kFoldStream));
  size_t dealt = 0;
  std::vector<std::string> rare;
  for (size_t k = 0; k < strata.size(); ++k) {
    for (const RowIndex position : strata[k]) {
      folds.of_row[position] = static_cast<int32_t>(dealt++ % count);
    }
    if (strata[k].size() < count) rare.push_back(plan.outcome.labels[k]);
  }
  if (!rare.empty()) {
    folds.warnings.push_back({"CLASS_RARER_THAN_FOLDS",
                              fmt::format("there are fewer rows of {} than the {} folds, so some "
                                          "folds are scored without them",
                                          QuoteAll(rare), count),
                              plan.outcome.targets[0]});
  }
  return folds;
}

absl::StatusOr<Folds> FoldsFromColumn(const TrainingPlan& plan, const Dataset& dataset) {
  const Field field{plan.resolved.spec.splitting().fold_column(), ColumnType::kCategory};
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read({&field, 1}));
  const Column& column = table.columns[0];
  std::vector<bool> used(column.levels.size());
  Folds folds;
  for (const RowIndex row : plan.rows) {
    const int32_t code = column.codes[row];
    if (code == kGapCode) {
      return Error(reason::kMalformedValue, "row {}, column {}: every row needs a fold", row + 1,
                   Quote(field.name));
    }
    if (!used[code]) folds.names.emplace_back(column.levels[code]);
    used[code] = true;
  }
  if (folds.names.size() < 2 || folds.names.size() > kMaxFolds) {
    return Error(reason::kUnsuitableData,
                 "the fold column {} has {}, but there must be from 2 to {} folds",
                 Quote(field.name), Count(folds.names.size(), "value"), kMaxFolds);
  }
  SortLabels(folds.names);
  const std::vector<int32_t> ids =
      LevelIndex(folds.names).FindAll(column, Rows::All(column.codes.size()));
  for (const RowIndex row : plan.rows) folds.of_row.push_back(ids[column.codes[row]]);
  return folds;
}

}  // namespace

RowSplit HoldOut(const Truth& truth, std::span<const RowIndex> rows, size_t count, uint64_t seed) {
  return Split(truth, rows, count, Random(seed, kHoldoutStream));
}

std::function<RowSplit(std::span<const RowIndex>, double)> InnerSplitter(const TrainingPlan& plan) {
  return [&plan](std::span<const RowIndex> rows, double fraction) {
    return Split(plan.truth, rows, std::llround(fraction * static_cast<double>(rows.size())),
                 Random(plan.resolved.spec.seed(), kInnerStream));
  };
}

absl::StatusOr<Folds> MakeFolds(const TrainingPlan& plan, const Dataset& dataset) {
  return plan.resolved.spec.splitting().fold_column().empty() ? ShuffledFolds(plan)
                                                              : FoldsFromColumn(plan, dataset);
}

}  // namespace fitd
