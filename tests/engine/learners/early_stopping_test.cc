#include "engine/learners/early_stopping.h"

#include <gtest/gtest.h>

#include <vector>

namespace fitd {
namespace {

// The round that stops the training, or 0; and the round with the lowest loss until then.
std::pair<int, int> StopAndBest(const EarlyStopping::Rule& rule,
                                const std::vector<double>& losses) {
  EarlyStopping stopping(rule);
  int round = 0;
  int best = 0;
  for (const double loss : losses) {
    ++round;
    if (stopping.Add(loss)) best = round;
    if (stopping.should_stop()) return {round, best};
  }
  return {0, best};
}

TEST(EarlyStopping, WaitsForItsPatienceAndKeepsTheLowestLoss) {
  EXPECT_EQ(StopAndBest({.patience = 2}, {5, 4, 6, 3, 3, 7, 1}), std::pair(6, 4));
  EXPECT_EQ(StopAndBest({.patience = 2, .relative_tolerance = 0.5}, {8, 7, 6, 1}), std::pair(3, 3));
}

TEST(EarlyStopping, SmallGainsAddUpOnlyIfTheRuleSaysSo) {
  const std::vector<double> losses = {9, 8, 7, 6, 5, 4};
  EXPECT_EQ(StopAndBest({2, 0, 1.5, /*gains_add_up=*/true}, losses), std::pair(0, 6));
  EXPECT_EQ(StopAndBest({2, 0, 1.5, /*gains_add_up=*/false}, losses), std::pair(3, 3));
}

}  // namespace
}  // namespace fitd
