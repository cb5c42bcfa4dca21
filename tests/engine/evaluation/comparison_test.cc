#include "engine/evaluation/comparison.h"

#include "engine/evaluation/evaluator.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

absl::StatusOr<Comparison> CompareOn(const std::string& csv, const TrainedModel& model,
                                     const TrainedModel* incumbent = nullptr) {
  return Compare(model.pipeline, incumbent == nullptr ? nullptr : &incumbent->pipeline,
                 [&](std::span<const Field> fields) { return ReadFile(csv, {}, fields); });
}

// As the registry would have it.
TrainedModel StoredModel(const std::string& csv, v1::Spec spec, const ParamMap& params = {},
                         double holdout = 0) {
  SetParams(spec, params);
  return ReadModelFile(BytesOf(TrainOn(csv, spec, holdout).value())).value();
}

std::string Body(const std::string& csv) { return csv.substr(csv.find('\n') + 1); }

TEST(Comparison, MeasuresHowManyOfTheRowsWereTrainedOn) {
  const TrainedModel model = StoredModel(SampleCsv(2000), SampleSpec("flag", "lda"), {}, 0.2);
  const auto seen = [&](const std::string& csv) {
    return CompareOn(csv, model).value().seen_by_model;
  };
  EXPECT_NEAR(seen(SampleCsv(2000)), 0.8, 0.02);
  EXPECT_NEAR(seen(SampleCsv(100)), 0.8, 0.1);
  EXPECT_NEAR(seen(SampleCsv(3000, 1) + Body(SampleCsv(1000))), 0.2, 0.03);
  for (uint64_t seed = 1; seed <= 20; ++seed) EXPECT_EQ(seen(SampleCsv(50 * seed, seed)), 0);
}

TEST(Comparison, KnowsTheRowsOfALargeTableAndOfAnEarlierFit) {
  const TrainedModel first = StoredModel(SampleCsv(60'000), SampleSpec("flag", "naive_bayes"));
  EXPECT_NEAR(CompareOn(SampleCsv(500), first).value().seen_by_model, 1, 1e-9);
  EXPECT_EQ(CompareOn(SampleCsv(500, 1), first).value().seen_by_model, 0);
  const std::string more = SampleCsv(300, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel second,
                            Train({}, 0, Infer(more).value(), SelectModel, {}, &first));
  EXPECT_NEAR(CompareOn(SampleCsv(500), second).value().seen_by_model, 1, 1e-9);
  const Comparison both = CompareOn(more, first, &second).value();
  EXPECT_EQ(both.seen_by_model, 0);
  EXPECT_NEAR(both.seen_by_incumbent, 1, 1e-9);
}

TEST(Comparison, TellsNewRowsOfFewCategoriesFromTheTrainingTable) {
  const v1::Spec spec = SampleSpec("flag", "naive_bayes", "features: ['colour', 'kind']");
  const std::string csv = SampleCsv(500);
  const TrainedModel model = StoredModel(csv, spec, {}, 0.2);
  EXPECT_EQ(CompareOn(SampleCsv(500, 1), model).value().seen_by_model, 0);
  const std::string start = SampleCsv(200);
  const std::string reordered = SampleCsv(0) + csv.substr(start.size()) + Body(start);
  EXPECT_DOUBLE_EQ(CompareOn(reordered, model).value().seen_by_model, 0.8);
}

TEST(Comparison, RareRowsBetrayATableWhoseOthersCoincide) {
  const auto table = [](size_t rows, uint64_t seed) {
    Random random(seed);
    std::string csv = "a,b,y\n";
    for (size_t row = 0; row < rows; ++row) {
      const auto a = static_cast<int>(std::exp(1.2 * random.Normal()));
      const auto b = static_cast<int>(std::exp(random.Normal()));
      csv += fmt::format("{},{},{}\n", a, b, random.Below(2));
    }
    return csv;
  };
  const TrainedModel model = StoredModel(table(1500, 0), MakeSpec("y", "lda"), {}, 0.2);
  EXPECT_GT(CompareOn(table(1490, 0), model).value().seen_by_model, 0.5);
  for (uint64_t seed = 1; seed <= 40; ++seed)
    EXPECT_EQ(CompareOn(table(100 * seed, seed), model).value().seen_by_model, 0) << seed;
}

TEST(Comparison, JudgesAQuantileByThePinballLoss) {
  const std::string csv = SampleCsv(1500);
  const std::string fresh = SampleCsv(1000, 1);
  const v1::Spec spec = SampleSpec("amount", "gradient_boosting");
  const TrainedModel mean = StoredModel(csv, spec);
  const TrainedModel high = StoredModel(csv, spec, {{"objective", "quantile"}});
  const v1::Comparison up = CompareOn(fresh, high, &mean).value().result;
  EXPECT_EQ(up.metric(), "pinball_loss");
  EXPECT_LT(up.p_value(), 1e-6);
  const v1::Comparison down = CompareOn(fresh, mean, &high).value().result;
  EXPECT_EQ(down.candidate_score(), up.present_score());
  EXPECT_GT(down.p_value(), 0.99);
  const TrainedModel low = StoredModel(csv, spec, {{"objective", "quantile"}, {"alpha", 0.1}});
  EXPECT_TRUE(Refused(CompareOn(fresh, low, &high), reason::kInvalidRequest, {"0.1 quantile"}));
}

TEST(Comparison, ClassWeightsAloneNeitherWinNorLose) {
  const std::string csv = SampleCsv(3000);
  const std::string fresh = SampleCsv(1000, 1);
  const v1::Spec spec = SampleSpec("flag", "logistic_regression", "features: 'x'");
  const TrainedModel plain = StoredModel(csv, spec);
  const TrainedModel weighted =
      StoredModel(csv, spec, {{"class_weight", NamedNumbers{{"yes", 20}}}});
  EXPECT_LT(CompareOn(fresh, weighted).value().result.p_value(), 1e-6);
  for (const auto& [one, other] : {std::pair(&plain, &weighted), {&weighted, &plain}}) {
    const v1::Comparison found = CompareOn(fresh, *one, other).value().result;
    EXPECT_NEAR(found.candidate_score() / found.present_score(), 1, 0.02);
  }
}

TEST(Comparison, AFileOfFormat1GetsItsLossFromItsRecord) {
  const auto as_format_1 = [](TrainedModel model) {
    model.pipeline.output_spec.loss = {};
    model.pipeline.output_spec.class_weights.clear();
    if (!model.pipeline.output_spec.classifies()) model.pipeline.baseline = {0};
    std::string bytes = BytesOf(model);
    bytes[8] = 1;
    Reseal(bytes);
    return ReadModelFile(bytes).value();
  };
  const std::string csv = SampleCsv(150);
  for (const auto& [target, params] :
       {std::pair<std::string, ParamMap>{"amount", {{"objective", "quantile"}, {"alpha", 0.2}}},
        {"flag", {{"class_weight", "balanced"}}}}) {
    const v1::Spec spec = SampleSpec(target, "gradient_boosting");
    const TrainedModel now = StoredModel(csv, spec, params);
    const TrainedModel old = as_format_1(StoredModel(csv, spec, params));
    EXPECT_EQ(old.pipeline.output_spec.loss.quantile, now.pipeline.output_spec.loss.quantile);
    EXPECT_EQ(old.pipeline.output_spec.class_weights, now.pipeline.output_spec.class_weights);
    EXPECT_EQ(old.pipeline.baseline, now.pipeline.baseline);
  }
}

absl::StatusOr<v1::Evaluation> EvaluateInBatches(const TrainedModel& model,
                                                 const Strings& batches) {
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(model.pipeline, {}));
  for (const std::string& rows : batches) {
    const std::string csv = "x,y\n" + rows;
    FITD_RETURN_IF_ERROR(evaluator.Add(ReadFile(csv, {}, evaluator.fields()).value()));
  }
  return evaluator.Finish({});
}

TEST(UnknownLabels, CountAsErrorsAndAreNamed) {
  const TrainedModel model =
      StoredModel("x,y\n1,no\n2,no\n8,yes\n9,yes\n", MakeSpec("y", "decision_tree"));
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation found,
                            EvaluateInBatches(model, {"1,no\n1,no\n1,no\n9,yes\n1,yes\n",
                                                      "9,maybe\n1,Maybe\n1,later\n"}));
  EXPECT_DOUBLE_EQ(found.metrics().at("accuracy"), 4.0 / 8);
  EXPECT_DOUBLE_EQ(found.metrics().at("precision"), 1.0 / 2);
  EXPECT_DOUBLE_EQ(found.metrics().at("recall"), 1.0 / 2);
  EXPECT_DOUBLE_EQ(found.metrics().at("specificity"), 3.0 / 6);
  EXPECT_DOUBLE_EQ(found.metrics().at("balanced_accuracy"), (1 + 0.5 + 0 + 0) / 4);
  EXPECT_DOUBLE_EQ(found.metrics().at("brier"), 4.0 / 8);
  EXPECT_DOUBLE_EQ(found.baseline().at("accuracy"), 3.0 / 8);
  EXPECT_THAT(found.confusion().labels(), testing::ElementsAre("no", "yes", "maybe", "later"));
  EXPECT_THAT(found.confusion().rows(2).counts(), testing::ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(
      found.warnings(0).message(),
      testing::HasSubstr(
          R"(3 rows with a label that the model lacks, counted as wrong: "maybe", "later")"));
  EXPECT_TRUE(Refused(EvaluateInBatches(model, {"1,nein\n9,ja\n"}), reason::kMalformedValue,
                      {"only labels that the model lacks"}));
}

}  // namespace
}  // namespace fitd
