#include "engine/learners/kernel/svm_trainer.h"

#include <algorithm>
#include <map>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/learners/kernel/kernel_choice.h"
#include "engine/learners/kernel/kernel_solver.h"
#include "engine/learners/kernel/linear_solver.h"
#include "engine/learners/kernel/scorer.h"
#include "engine/learners/kernel/smoothed_primal.h"

namespace fitd {
namespace {

// The score, in favor of the class that has rows, where the other has none.
constexpr double kUnopposed = 20;

// Whether the general solver is the quicker one for the linear kernel. Its steps grow in number
// with C times the kernel's values.
bool SuitsPairSteps(const Points& points, std::span<const RowIndex> rows, size_t features,
                    double c) {
  return rows.size() <= 1000 &&
         (features > kMaxNewtonFeatures || c * KernelBound({}, points.Pick(rows)) < 1e4);
}

std::unique_ptr<const Scorer> ScorerOf(const Machine& machine, const Kernel& kernel,
                                       const Points& points) {
  const std::vector<double> intercepts = {machine.result.intercept};
  if (kernel.kind == Kernel::Kind::kLinear) {
    return MakeLinearScorer(Matrix(machine.slopes.size(), 1, machine.slopes), intercepts);
  }
  return MakeKernelScorer({kernel, points.Pick(machine.support),
                           Matrix(machine.support.size(), 1, machine.coefficients), intercepts});
}

}  // namespace

Machine SvmTrainer::Train(std::span<const RowIndex> rows) const {
  const bool linear = kernel.kind == Kernel::Kind::kLinear;
  Machine machine{.slopes = std::vector<double>(linear ? data.features.features().size() : 0)};
  std::vector<DualVariable> variables;
  size_t positives = 0;
  for (const RowIndex row : rows) {
    const double bound = c * data.weight(row);
    if (data.task == Task::kRegression) {
      variables.push_back({-bound, bound, data.targets[row]});
    } else if (data.classes[row] == positive) {
      variables.push_back({0, bound, 1});
      ++positives;
    } else {
      variables.push_back({-bound, 0, -1});
    }
  }
  if (data.task == Task::kClassification && (positives == 0 || positives == rows.size())) {
    machine.result.intercept = positives > 0 ? kUnopposed : -kUnopposed;
    return machine;
  }

  const bool by_coordinates = linear && !SuitsPairSteps(points, rows, machine.slopes.size(), c);
  DualOptions limited = options;
  if (limited.max_steps == 0) {
    limited.max_steps = std::max<int64_t>(100'000, static_cast<int64_t>(rows.size())) *
                        (by_coordinates ? 2000 : 100);
  }
  machine.result = by_coordinates
                       ? SolveLinearDual(points, rows, variables, limited, machine.slopes)
                       : SolveKernelDual(points.Pick(rows), kernel, variables, limited);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (variables[i].value == 0) continue;
    machine.support.push_back(rows[i]);
    machine.coefficients.push_back(variables[i].value);
    if (linear && !by_coordinates) points[rows[i]].AddTo(machine.slopes, variables[i].value);
  }
  return machine;
}

Sigmoid SvmTrainer::Calibrate(std::span<const RowIndex> rows) const {
  constexpr size_t kFolds = 5;
  // Dealt out in turn, a class after the other, so that each fold has its share of both.
  // Only one of a row's copies is dealt, and the others follow it.
  std::map<size_t, std::vector<RowIndex>> copies;
  std::vector<RowIndex> order;
  for (const RowIndex row : rows) {
    std::vector<RowIndex>& own = copies[data.FirstCopy(row)];
    if (own.empty()) order.push_back(row);
    own.push_back(row);
  }
  Random(options.seed).Shuffle(std::span(order));
  const auto is_positive = [&](RowIndex row) { return data.classes[row] == positive; };
  const size_t negatives = std::ranges::stable_partition(order, is_positive).size();
  // A class needs a row to learn from while another is held out. Failing that, scores stand as they
  // are.
  if (std::min(negatives, order.size() - negatives) < 2) return {};

  std::vector<HeldOutScore> held_out;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    RowSplit split;
    for (size_t i = 0; i < order.size(); ++i) {
      std::ranges::copy(copies[data.FirstCopy(order[i])],
                        std::back_inserter(i % kFolds == fold ? split.held_out : split.train));
    }
    const std::unique_ptr<const Scorer> scorer = ScorerOf(Train(split.train), kernel, points);
    std::vector<double> scores(split.held_out.size());
    ParallelBlocks(scores.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
      scorer->Score(points, Rows::List(split.held_out).Slice(begin, end),
                    std::span(scores).subspan(begin, end - begin));
    });
    for (size_t i = 0; i < scores.size(); ++i) {
      const RowIndex row = split.held_out[i];
      held_out.push_back({scores[i], is_positive(row), data.weight(row)});
    }
  }
  return FitSigmoid(held_out);
}

}  // namespace fitd
