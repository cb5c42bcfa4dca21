#include "engine/search/automl/ensemble_selection.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr double kMarginPerModel = 1e-4;  // As a fraction of the loss.

// The mean of `count` values, of which all but `added` have the mean `mean`.
std::vector<double> WithOneMore(std::vector<double> mean, std::span<const double> added,
                                size_t count) {
  const double share = 1 / static_cast<double>(count);
  for (size_t i = 0; i < mean.size(); ++i) mean[i] = (1 - share) * mean[i] + share * added[i];
  return mean;
}

}  // namespace

std::vector<double> SelectEnsemble(const EnsembleProblem& problem) {
  const size_t count = problem.scores.size();
  std::vector<double> weights(count);
  std::vector<double> mixed(problem.scores[0].size());
  std::vector<double> best;
  double lowest = HUGE_VAL;
  for (size_t round = 1; round <= kSelectionRounds; ++round) {
    const auto weights_with = [&](size_t model) {
      std::vector<double> vote(count);
      vote[model] = 1;
      return WithOneMore(weights, vote, round);
    };
    std::vector<double> losses(count, HUGE_VAL);
    ParallelFor(count, [&](size_t model) {
      const std::vector<double> tried = weights_with(model);
      if (!problem.allows(tried)) return;
      const auto members = static_cast<double>(count - std::ranges::count(tried, 0));
      const double own = problem.loss(WithOneMore(mixed, problem.scores[model], round));
      losses[model] = std::min(own + kMarginPerModel * members * std::abs(own), 1e308);
    });
    const size_t winner = std::ranges::min_element(losses) - losses.begin();
    weights = weights_with(winner);
    mixed = WithOneMore(std::move(mixed), problem.scores[winner], round);
    if (losses[winner] < lowest || round == 1) {
      lowest = losses[winner];
      best = weights;
    }
  }
  return best;
}

}  // namespace fitd
