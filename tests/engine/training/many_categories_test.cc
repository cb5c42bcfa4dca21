// No learner may pool common categories, however many there are.
#include "engine/training/trained_model.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// Each store adds an effect of its own, from 0 to `effects` - 1, to slope * x. The effect is also
// its kind.
struct Stores {
  size_t count;
  size_t effects = 2;

  double Effect(size_t store) const { return static_cast<double>(Random(store).Below(effects)); }

  // With `rows` for each store in turn. `amounts` gets the true targets.
  std::string Csv(size_t rows, double slope, std::vector<double>& amounts) const {
    Random random(rows);
    std::string csv = "store,x,amount,kind\n";
    amounts.clear();
    for (size_t row = 0; row < rows * count; ++row) {
      const double x = random.Uniform();
      amounts.push_back(slope * x + Effect(row % count));
      csv += fmt::format("s{},{},{},k{}\n", row % count, x, amounts.back(), Effect(row % count));
    }
    return csv;
  }

  // What a reloaded model predicts for a new row of each store.
  v1::Column Predictions(const std::string& learner, const std::string& target, double slope,
                         std::vector<double>& amounts) const {
    v1::Spec spec = MakeSpec(target, learner);
    spec.set_task(target == "amount" ? v1::TASK_REGRESSION : v1::TASK_CLASSIFICATION);
    spec.add_features("store");
    spec.add_features("x");
    const TrainedModel model = TrainOn(Csv(12, slope, amounts), spec).value();
    EXPECT_THAT(ReasonsOf(model.record.warnings()),
                testing::Not(testing::Contains("LEVELS_POOLED")));
    const TrainedModel loaded = ReadModelFile(BytesOf(model)).value();
    return PredictOn(loaded.pipeline, FileData(Csv(1, slope, amounts))).value().table().columns(0);
  }

  // Pooling all stores gives 0.25.
  double MeanSquaredError(const std::string& learner, double slope) const {
    std::vector<double> amounts;
    const v1::Column predicted = Predictions(learner, "amount", slope, amounts);
    double sum = 0;
    for (int row = 0; row < std::ssize(amounts); ++row)
      sum += std::pow(predicted.numbers(row) - amounts[row], 2);
    return sum / static_cast<double>(count);
  }

  double Accuracy(const std::string& learner) const {
    std::vector<double> unused;
    const v1::Column predicted = Predictions(learner, "kind", 0, unused);
    double hits = 0;
    for (int store = 0; store < predicted.strings_size(); ++store)
      hits += predicted.strings(store) == fmt::format("k{}", Effect(store)) ? 1 : 0;
    return hits / static_cast<double>(count);
  }
};

TEST(ManyCategories, EachKindOfLearnerTellsThemApart) {
  const Stores stores{600};
  for (const char* learner : {"gradient_boosting", "decision_tree", "random_forest", "ridge",
                              "linear_regression", "sgd", "mlp"})
    EXPECT_LT(stores.MeanSquaredError(learner, 0), 0.01) << learner;
  for (const char* learner : {"gradient_boosting", "logistic_regression", "naive_bayes", "lda"})
    EXPECT_EQ(stores.Accuracy(learner), 1) << learner;
}

// Here a store's mean target is mostly the noise of its rows' x, which alone would leave 0.19.
TEST(ManyCategories, BoostingFindsWhatACategoryAddsToAStrongerColumn) {
  EXPECT_LT(Stores{600}.MeanSquaredError("gradient_boosting", 10), 0.05);
}

TEST(ManyCategories, ThoseOnNoPageAreToldApartEvenAmongManyClasses) {
  EXPECT_GT((Stores{11'000, 12}.Accuracy("decision_tree")), 0.999);
}

TEST(ManyCategories, LeastSquaresTakesAnUnseenOneForTheMean) {
  const Stores stores{600};
  std::vector<double> amounts;
  v1::Spec spec = MakeSpec("amount", "linear_regression");
  spec.add_features("store");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(stores.Csv(6, 0, amounts), spec));
  EXPECT_NEAR(
      NumbersOf(PredictOn(model.pipeline, FileData("store\nnew\n")).value(), "prediction")[0],
      std::reduce(amounts.begin(), amounts.end()) / static_cast<double>(amounts.size()), 0.02);
}

}  // namespace
}  // namespace fitd
