#include "engine/search/automl/ensemble_selection.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kRounds = 12;
constexpr double kMarginPerModel = 3e-4;  // As a fraction of the loss.

std::vector<double> WithVote(std::vector<double> votes, size_t model, size_t total) {
  ++votes[model];
  for (double& vote : votes) vote /= static_cast<double>(total);
  return votes;
}

}  // namespace

std::vector<double> SelectEnsemble(size_t count,
                                   absl::FunctionRef<double(std::span<const double>)> loss) {
  std::vector<double> votes(count);
  std::vector<double> best;
  double lowest = HUGE_VAL;
  for (size_t round = 1; round <= kRounds; ++round) {
    std::vector<double> losses(count);
    ParallelFor(count, [&](size_t model) {
      const std::vector<double> weights = WithVote(votes, model, round);
      const auto members = static_cast<double>(count - std::ranges::count(weights, 0));
      const double own = loss(weights);
      losses[model] = own + kMarginPerModel * members * std::abs(own);
    });
    const size_t winner = std::ranges::min_element(losses) - losses.begin();
    if (losses[winner] < lowest || round == 1) {
      lowest = losses[winner];
      best = WithVote(votes, winner, round);
    }
    ++votes[winner];
  }
  return best;
}

}  // namespace fitd
