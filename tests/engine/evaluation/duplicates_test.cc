#include <absl/strings/str_split.h>

#include <set>

#include "engine/evaluation/splits/folds.h"
#include "engine/evaluation/splits/splits.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using RowMaker = std::function<std::string(Random&)>;

// `distinct` rows, and then the same again until each stands `times` times.
std::string Repeated(const std::string& header, size_t distinct, size_t times,
                     const RowMaker& make_row) {
  Random random(1);
  std::string rows;
  for (size_t row = 0; row < distinct; ++row) rows += make_row(random) + "\n";
  std::string csv = header + "\n";
  for (size_t time = 0; time < times; ++time) csv += rows;
  return csv;
}

std::string CoinFlips(size_t distinct, size_t times) {
  return Repeated("a,b,c,y", distinct, times, [](Random& random) {
    const double a = random.Normal();
    const double b = random.Normal();
    const uint64_t c = random.Below(4);
    return fmt::format("{:.5f},{:.5f},c{},{}", a, b, c, random.Below(2) == 0 ? "no" : "yes");
  });
}

size_t DuplicatesIn(const std::string& csv) { return PlanOn(csv, MakeSpec("y")).duplicate_rows; }

std::string Categories(Random& random, int columns, uint64_t categories) {
  std::string cells;
  for (int column = 0; column < columns; ++column)
    cells += fmt::format("c{},", random.Below(categories));
  return cells;
}

TEST(Duplicates, AreCountedInEveryKindOfTable) {
  EXPECT_EQ(DuplicatesIn(CoinFlips(300, 1)), 0U);
  EXPECT_EQ(DuplicatesIn(CoinFlips(300, 2)), 300U);
  EXPECT_EQ(DuplicatesIn(CoinFlips(20'000, 3)), 40'000U);
  EXPECT_EQ(DuplicatesIn(Repeated("a,b,c,d,e,f,g,h,i,j,y", 200, 3,
                                  [](Random& random) {
                                    const std::string cells = Categories(random, 10, 4);
                                    return cells + std::to_string(random.Below(2));
                                  })),
            400U);
  EXPECT_EQ(DuplicatesIn(Repeated("x,y", 200, 4,
                                  [](Random& random) {
                                    const double x = random.Normal();
                                    return fmt::format("{:.6f},{}", x, random.Below(2));
                                  })),
            600U);
  // The inputs recur by chance, but the target does not.
  EXPECT_EQ(DuplicatesIn(Repeated("a,b,y", 200, 2,
                                  [](Random& random) {
                                    const std::string cells = Categories(random, 2, 2);
                                    return fmt::format("{}{:.6f}", cells, random.Normal());
                                  })),
            200U);
}

TEST(Duplicates, AreFoundAmongFewCategoriesIfTheWholeTableWasCopied) {
  const auto coin_flip = [](Random& random) {
    const std::string cells = Categories(random, 4, 4);
    return cells + std::to_string(random.Below(2));
  };
  EXPECT_EQ(DuplicatesIn(Repeated("a,b,c,d,y", 300, 5, coin_flip)), 1200U);
  EXPECT_EQ(DuplicatesIn(Repeated("a,b,c,d,y", 1500, 1, coin_flip)), 0U);
}

TEST(Duplicates, AreFoundDespiteSomeConflictingLabels) {
  const std::string csv = Repeated("a,b,y", 1500, 1, [row = 0](Random& random) mutable {
    Random original(row++ % 300);
    const double a = original.Normal();
    const double b = original.Normal();
    return fmt::format("{:.5f},{:.5f},{}", a, b,
                       original.Below(2) ^ (random.Below(10) == 0 ? 1 : 0));
  });
  EXPECT_EQ(DuplicatesIn(csv), 1200U);
}

TEST(Duplicates, AreFoundBesideARowNumber) {
  std::string csv;
  size_t line = 0;
  for (const absl::string_view row : absl::StrSplit(CoinFlips(100, 3), '\n', absl::SkipEmpty())) {
    csv += fmt::format("{},{}\n", line == 0 ? "index" : std::to_string(line), std::string(row));
    ++line;
  }
  EXPECT_EQ(DuplicatesIn(csv), 200U);
}

TEST(Duplicates, RowsThatCoincideByChanceAreNone) {
  const auto duplicates = [](const std::string& header, const RowMaker& make_row) {
    return DuplicatesIn(Repeated(header, 4000, 1, make_row));
  };
  for (const int columns : {1, 3, 6, 9}) {
    std::string header;
    for (int column = 0; column < columns; ++column) header += fmt::format("x{},", column);
    const auto make_row = [&](Random& random) {
      const std::string cells = Categories(random, columns, 3);
      return cells + (cells[1] == '0' ? "yes" : "no");
    };
    EXPECT_EQ(duplicates(header + "y", make_row), 0U) << columns;
  }
  // Most customers have none of the extras, so their rows crowd far more than the columns suggest.
  const auto customer = [](Random& random) {
    const bool has_extras = random.Below(10) > 0;
    const std::string extras = has_extras ? Categories(random, 6, 8) : "-,-,-,-,-,-,";
    return fmt::format("{}{},{}", extras, random.Below(1000), has_extras ? "yes" : "no");
  };
  EXPECT_EQ(duplicates("a,b,c,d,e,f,fee,y", customer), 0U);
  const auto noisy_profile = [](Random& random) {
    Random profile(random.Below(40));
    std::string cells;
    for (int column = 0; column < 8; ++column) {
      const std::string usual = Categories(profile, 1, 4);
      cells += random.Below(30) == 0 ? Categories(random, 1, 4) : usual;
    }
    return cells + std::to_string(profile.Below(2));
  };
  EXPECT_EQ(duplicates("a,b,c,d,e,f,g,h,y", noisy_profile), 0U);
  // A price list, in which the product decides the price.
  const auto sale = [](Random& random) {
    const uint64_t product = random.Below(300);
    return fmt::format("p{},{:.2f}", product, 100 * Random(product).Uniform());
  };
  EXPECT_EQ(duplicates("product,y", sale), 0U);
  // A shop's cells recur in all of its rows, each of which has a target of its own.
  for (const uint64_t outcomes : {2, 6}) {
    const auto visit = [&](Random& random) {
      Random shop(random.Below(200));
      const double east = shop.Uniform();
      const double north = shop.Uniform();
      return fmt::format("{:.5f},{:.5f},{}", east, north,
                         random.Uniform() < east ? 0 : random.Below(outcomes));
    };
    EXPECT_EQ(duplicates("east,north,y", visit), 0U) << outcomes;
  }
}

TEST(Duplicates, StayOnOneSideOfEverySplit) {
  const std::string csv = CoinFlips(100, 3);
  for (const std::string how : {"repeats: 2", "leave_one_out: true", "validation_fraction: 0.3"}) {
    const TrainingPlan plan =
        PlanOn(csv, SampleSpec("y", "", "features: ['a', 'b'] splitting {" + how + "}"));
    std::vector<RowSplit> splits = {SplitForHoldout(plan, 0.2),
                                    InnerSplitter(plan)(plan.rows, 0.1)};
    EXPECT_NEAR(static_cast<double>(splits[0].held_out.size()), 60, 3);
    const Folds folds = Folds::Make(plan, plan.rows, plan.resolved.spec.splitting()).value();
    for (size_t fold = 0; fold < folds.count(); ++fold) splits.push_back(folds.Split(fold));
    for (const RowSplit& split : splits) {
      std::set<RowIndex> originals;
      for (const RowIndex row : split.held_out) originals.insert(row % 100);
      EXPECT_EQ(split.held_out.size(), 3 * originals.size()) << how;
      EXPECT_THAT(split.held_out.size(), testing::AllOf(testing::Gt(0), testing::Le(93))) << how;
    }
  }
}

TEST(Duplicates, CoinFlipsScoreAsCoinFlips) {
  const std::string csv = CoinFlips(300, 5);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, MakeSpec("y"), 0.4));
  const v1::ModelVersion& record = model.record;
  EXPECT_EQ(record.provenance().duplicate_rows(), 1200U);
  EXPECT_THAT(ReasonsOf(record.warnings()), testing::ElementsAre("DUPLICATE_ROWS"));
  EXPECT_NEAR(record.holdout().metrics().at("accuracy"), 0.5, 0.12);
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_NO_BETTER_THAN_BASELINE);
  // The 600 rows are as good as 120: 2 * 1.96 * sqrt(0.25 / 120) is 0.18.
  const v1::Interval& interval = record.holdout().intervals().at("accuracy");
  EXPECT_NEAR(interval.upper() - interval.lower(), 0.18, 0.01);
  // Early stopping sees no copies either, and so stops at once.
  EXPECT_LT(record.iterations(), 30U);

  v1::Spec nearest =
      SampleSpec("y", "knn", "features: ['a', 'b'] splitting { leave_one_out: true }");
  SetParams(nearest, {{"n_neighbors", 1.0}});
  SetOptions(nearest, "*", {{"scale", "none"}});
  FITD_ASSERT_OK_AND_ASSIGN(const v1::CrossValidation left_out, CrossValidateOn(csv, nearest));
  EXPECT_EQ(left_out.duplicate_rows(), 1200U);
  EXPECT_NEAR(left_out.metrics().at("accuracy"), 0.5, 0.1);
}

TEST(Duplicates, DoNotFlatterALearnersOwnScores) {
  const std::string csv = CoinFlips(200, 5);
  v1::Spec forest = MakeSpec("y", "random_forest");
  SetParams(forest, {{"oob_score", true}, {"n_estimators", 30.0}});
  EXPECT_NEAR(TrainOn(csv, forest).value().record.statistics().at("oob_score"), 0.5, 0.12);

  // Calibrated on copies, the machine would be sure of every row; ln 2 is 0.693.
  v1::Spec svm = MakeSpec("y", "svm");
  SetParams(svm, {{"probability", true}, {"C", 1000.0}, {"gamma", 10.0}});
  EXPECT_LT(TrainOn(csv, svm, 0.3).value().record.holdout().metrics().at("log_loss"), 0.75);

  // A category that only one row and its copies have says nothing of new rows.
  const std::string named = Repeated("x,name,y", 200, 5, [row = 0](Random& random) mutable {
    const double x = random.Normal();
    return fmt::format("{:.5f},n{},{:.5f}", x, row++, random.Normal());
  });
  v1::Spec encoded = MakeSpec("y", "ridge");
  SetOptions(encoded, "name", {{"encode", "target"}});
  const v1::ModelVersion record = TrainOn(named, encoded).value().record;
  EXPECT_NEAR(record.coefficients(2).estimate(), 0, 0.1);
}

}  // namespace
}  // namespace fitd
