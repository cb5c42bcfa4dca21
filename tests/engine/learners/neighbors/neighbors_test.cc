
#include <set>

#include "engine/learners/neighbors/neighbor_search.h"
#include "tests/support/clouds.h"
#include "tests/support/simd_targets.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using enum Metric::Kind;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

double PlainDistance(Metric::Kind kind, const Problem& a, size_t i, const Problem& b, size_t j) {
  const auto sum = [&](auto term) { return SumOverFeatures(a, i, b, j, term); };
  if (kind == kEuclidean) return std::sqrt(sum(SquaredDifference));
  if (kind == kManhattan) return sum([](double x, double y) { return std::abs(x - y); });
  if (kind == kJaccard) {
    const double either = sum([](double x, double y) { return x != 0 || y != 0; });
    return either == 0 ? 0 : sum([](double x, double y) { return (x != 0) != (y != 0); }) / either;
  }
  const double lengths = std::sqrt(sum([](double x, double) { return x * x; })) *
                         std::sqrt(sum([](double, double y) { return y * y; }));
  return lengths == 0 ? 1 : 1 - sum(std::multiplies()) / lengths;
}

// Where sums are `exact`, so is the order among equal distances.
void ExpectPlainSearchAgrees(Metric::Kind kind, const Problem& train, const Problem& asked,
                             bool exact = false) {
  constexpr size_t kCount = 7;
  SCOPED_TRACE(static_cast<int>(kind));
  const Metric metric(kind, train.infos);
  const NeighborSearch search(metric, metric.Embed(Points::Read(train).value()));
  const std::vector<Neighbors> found =
      search.Find(metric.Embed(Points::Read(asked).value()), Rows::All(asked.rows()), kCount);
  for (size_t query = 0; query < asked.rows(); ++query) {
    Neighbors all;
    for (RowIndex row = 0; row < train.rows(); ++row) {
      all.push_back({PlainDistance(kind, asked, query, train, row), row});
    }
    std::partial_sort(all.begin(), all.begin() + kCount, all.end());
    ASSERT_EQ(found[query].size(), kCount);
    for (size_t i = 0; i < kCount; ++i) {
      const auto [distance, row] = found[query][i];
      ASSERT_NEAR(distance, all[i].key, 1e-12 * (1 + distance));
      ASSERT_NEAR(distance, PlainDistance(kind, asked, query, train, row), 1e-12 * (1 + distance));
      ASSERT_TRUE(!exact || row == all[i].row);
    }
  }
}

Problem Rounded(Problem problem) {
  for (auto& column : problem.columns) {
    for (double& value : column) value = std::round(value);
  }
  problem.Compress();
  return problem;
}

TEST(NeighborSearch, AgreesWithAPlainSearchOnEveryInstructionSet) {
  OnEverySimdTarget([&] {
    for (const Metric::Kind kind : {kEuclidean, kManhattan}) {
      ExpectPlainSearchAgrees(kind, Cloud(601, 11, 0, 1), Cloud(8, 11, 0, 2));
    }
  });
}

TEST(NeighborSearch, TakesDenseAndSparseFeaturesWithWeights) {
  for (const auto& [dense, words] : {std::pair{5, 0}, {0, 9}, {2, 6}}) {
    Problem train = Rounded(Cloud(4300, dense, words, 1));
    train.infos[0].weight = 3;
    train.infos[1].weight = 0;
    train.infos.back().weight = 0.3;
    for (const Metric::Kind kind : {kEuclidean, kManhattan, kCosine, kJaccard}) {
      ExpectPlainSearchAgrees(kind, train, Rounded(Cloud(7, dense, words, 2)));
    }
  }
}

TEST(NeighborSearch, PutsTheEarlierOfEquallyNearRowsFirst) {
  for (const Metric::Kind kind : {kEuclidean, kManhattan, kJaccard}) {
    ExpectPlainSearchAgrees(kind, Rounded(Cloud(3000, 3, 2, 1)), Rounded(Cloud(10, 3, 2, 2)), true);
    ExpectPlainSearchAgrees(kind, Rounded(Cloud(3000, 2, 0, 1)), Rounded(Cloud(10, 2, 0, 2)), true);
  }
}

TEST(NeighborSearch, TakesAllRowsAtRightAnglesAsEquallyFar) {
  Problem train = Cloud(200, 6, 0, 1);
  Problem asked = Cloud(4, 6, 0, 2);
  for (size_t j = 0; j < 6; ++j) std::ranges::fill((j < 3 ? train : asked).columns[j], 0);
  ExpectPlainSearchAgrees(kCosine, train, asked, /*exact=*/true);
}

TEST(NeighborSearch, IsExactWhereFloatsCannotTellRowsApart) {
  const auto spoiled = [](Problem problem) {
    for (size_t row = 0; row < problem.rows(); ++row) {
      problem.columns[0][row] += 1.7e9 + 1e8 * static_cast<double>(row % 3);
    }
    problem.columns[1][0] = 1e40;
    return problem;
  };
  for (const Metric::Kind kind : {kEuclidean, kManhattan}) {
    ExpectPlainSearchAgrees(kind, spoiled(Cloud(2000, 4, 0, 1)), spoiled(Cloud(12, 4, 0, 2)));
  }
}

// The offsets span those at which the screen's grid loses the last digits of a distance, and all.
TEST(NeighborSearch, IsExactInClustersAtAnyDistanceAndScale) {
  for (const auto& [offset, unit] :
       {std::pair{30.0, 1.0}, {300, 1}, {3000, 1}, {3e4, 1}, {300, 1e-22}, {300, 1e13}}) {
    const auto clustered = [offset = offset, unit = unit](Problem problem) {
      for (auto& column : problem.columns) {
        for (size_t row = 0; row < column.size(); ++row) {
          column[row] = unit * (column[row] + offset * static_cast<double>(row % 40));
        }
      }
      return problem;
    };
    ExpectPlainSearchAgrees(kEuclidean, clustered(Cloud(1500, 6, 0, 1)),
                            clustered(Cloud(40, 6, 0, 2)), true);
  }
}

TEST(NeighborSearch, FindsTheSameThroughATree) {
  const Problem train = Cloud(13'000, 2, 0, 1);
  ASSERT_TRUE(KdTree::Repays(Points::Read(train).value()));
  for (const Metric::Kind kind : {kEuclidean, kManhattan}) {
    ExpectPlainSearchAgrees(kind, train, Cloud(8, 2, 0, 2), true);
    ExpectPlainSearchAgrees(kind, Rounded(train), Rounded(Cloud(8, 2, 0, 2)), true);
  }
}

Problem Line(std::vector<double> x, std::vector<int32_t> classes,
             std::vector<double> targets = {}) {
  Problem problem;
  problem.task = classes.empty() ? Task::kRegression : Task::kClassification;
  problem.outputs = classes.empty() ? 1 : 3;
  problem.classes = std::move(classes);
  problem.targets = std::move(targets);
  problem.Add({"x"}, std::move(x));
  return problem;
}

std::vector<double> AnswerAt(double x, std::string_view learner, const Problem& train,
                             const ParamMap& params) {
  std::vector<double> out(train.outputs);
  FitLearner(learner, train, params)->model->Predict({&x, 1}, out);
  return out;
}

size_t Winner(const std::vector<double>& prediction) {
  return std::ranges::max_element(prediction) - prediction.begin();
}

TEST(Knn, WeighsVotesByRowAndByDistance) {
  Problem train = Line({1, 2, 4, 50}, {0, 1, 1, 2});
  train.weights = {4, 1, 2, 9};
  EXPECT_THAT(AnswerAt(0, "knn", train, {{"n_neighbors", 3.0}}),
              Pointwise(DoubleNear(1e-15), {4 / 7.0, 3 / 7.0, 0.0}));
  const ParamMap by_distance = {{"n_neighbors", 3.0}, {"weights", "distance"}};
  EXPECT_THAT(AnswerAt(0, "knn", train, by_distance),
              Pointwise(DoubleNear(1e-15), {0.8, 0.2, 0.0}));
  EXPECT_THAT(AnswerAt(2, "knn", train, by_distance), ElementsAre(0, 1, 0));
  EXPECT_THAT(AnswerAt(0, "knn", Line({1, 2, 4, 50}, {}, {7, 14, 28, 99}), by_distance),
              ElementsAre(DoubleNear(12, 1e-12)));
}

TEST(Knn, SettlesTiesAsAsked) {
  const Problem train = Line({1, 2, 3, 4, 5}, {1, 0, 2, 0, 1});
  const auto prediction = [&](double x, const char* ties) {
    return AnswerAt(x, "knn", train, {{"n_neighbors", 2.0}, {"ties", ties}});
  };
  EXPECT_EQ(Winner(prediction(0, "nearest")), 1);
  EXPECT_THAT(prediction(0, "nearest"), Pointwise(DoubleNear(1e-13), {0.5, 0.5, 0.0}));
  EXPECT_THAT(prediction(0, "grow"), ElementsAre(0.5, 0.25, 0.25));
  std::set<size_t> drawn;
  for (int x = 0; x > -20; --x) {
    drawn.insert(Winner(prediction(x, "random")));
    EXPECT_EQ(prediction(x, "random"), prediction(x, "random"));
  }
  EXPECT_THAT(drawn, ElementsAre(0, 1));
  EXPECT_TRUE(Refused(FitLearner("knn", Line({1}, {}, {1}), {{"ties", "grow"}}),
                      reason::kInvalidParameter));
}

TEST(Knn, ListsNeighborsByTheirRowInTheTable) {
  const Problem train = Line({1, 5}, {0, 1});
  TrainingData data = train.data();
  const RowIndex table_rows[] = {3, 8};
  data.table_rows = table_rows;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, CreateLearner("knn", {})->learner->Fit(data, {}));
  EXPECT_EQ(fit.report.warnings.at(0).reason, "FEWER_NEIGHBORS");
  EXPECT_THAT(fit.model->AuxiliaryColumns(AuxiliaryOutput::kNeighbors),
              ElementsAre("neighbor_1", "distance_1", "neighbor_2", "distance_2"));
  const double x = 4;
  std::vector<double> out(4);
  fit.model->PredictAuxiliary(AuxiliaryOutput::kNeighbors, {&x, 1}, out);
  EXPECT_THAT(out, ElementsAre(9, 1, 4, 3));
}

TEST(KernelRegression, IsTheWeightedMean) {
  for (const size_t words : {0, 4}) {
    Problem train = Cloud(700, 3, words, 1, Task::kRegression, 2);
    const Problem asked = Cloud(8, 3, words, 2, Task::kRegression, 2);
    AddRandomWeights(train);
    train.infos[1].weight = 4;
    std::vector<double> means(2 * asked.rows());
    for (size_t i = 0; i < means.size(); ++i) {
      double total = 0;
      for (size_t row = 0; row < train.rows(); ++row) {
        const double distance = PlainDistance(kEuclidean, asked, i / 2, train, row);
        const double say = train.weights[row] * std::exp(-std::pow(distance / 0.7, 2) / 2);
        means[i] += say * train.targets[i % 2 * train.rows() + row];
        total += say;
      }
      means[i] /= total;
    }
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("kernel_regression", train, {{"bandwidth", 0.7}}));
    EXPECT_THAT(PredictAll(*fit.model, asked), Pointwise(DoubleNear(1e-12), means));
  }
}

TEST(KernelRegression, AnswersAFarRowWithTheNearestTarget) {
  EXPECT_THAT(
      AnswerAt(1e6, "kernel_regression", Line({1, 3, 2}, {}, {10, 30, 20}), {{"bandwidth", 0.01}}),
      ElementsAre(30));
}

TEST(KernelRegression, ChoosesANearlyBestBandwidthEvenIfRowsRepeat) {
  Problem train = Cloud(400, 1, 0, 1);
  const auto twice = [](std::vector<double>& values) {
    for (size_t row = 0; row < 400; ++row) values.push_back(values[row]);
  };
  twice(train.columns[0]);
  twice(train.targets);
  const Problem unseen = Cloud(2000, 1, 0, 2);
  const auto error = [&](const ParamMap& params) {
    const std::vector<double> predictions =
        PredictAll(*FitLearner("kernel_regression", train, params)->model, unseen);
    return std::inner_product(predictions.begin(), predictions.end(), unseen.targets.begin(), 0.0,
                              std::plus(), SquaredDifference);
  };
  const double chosen = error({});
  for (const double bandwidth : {0.01, 0.03, 0.1, 0.3, 1.0}) {
    EXPECT_LT(chosen, 1.03 * error({{"bandwidth", bandwidth}})) << bandwidth;
  }
}

}  // namespace
}  // namespace fitd
