// Whatever a spec sets either has an effect, or is refused with the way out.
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

struct ColumnCase {
  std::string column;
  ParamMap options;
  std::string refusal;  // Words of it; empty if the options are accepted.
  std::string learner = "ridge";
  std::string more;  // Of the spec, in protobuf's text form.
};

v1::Spec SpecWith(const std::string& target, const std::string& learner, const std::string& more) {
  v1::Spec spec = MakeSpec(target, learner);
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(more, &spec)) << more;
  return spec;
}

TEST(InactiveHyperparameters, AColumnOptionWithoutEffectIsRefused) {
  using enum ColumnType;
  const Field columns[] = {{"n", kNumber},   {"c", kCategory}, {"t", kText},
                           {"d", kDatetime}, {"a", kArray},    {"y", kNumber}};
  const ColumnCase cases[] = {
      {"n", {{"binning", "uniform"}}, "without bins"},
      {"n", {{"binning", "quantile"}}, "without bins"},
      {"n", {{"bins", 3.0}, {"scale", "minmax"}}, "with bins"},
      {"n", {{"bins", 3.0}, {"degree", 2.0}}, "with bins"},
      {"n", {{"bins", 3.0}, {"scale", "none"}}, ""},
      {"n", {{"distribution", "bernoulli"}, {"degree", 2.0}}, "gaussian", "naive_bayes"},
      {"n", {{"distribution", "bernoulli"}}, "\"naive_bayes\""},
      {"n", {{"weight", 2.0}}, "\"knn\""},
      {"n", {{"weight", 2.0}}, "mixes the columns", "knn", "steps { name: 'pca' }"},
      {"n", {{"weight", 2.0}}, "", "knn", "steps { name: 'polynomial' }"},
      {"n", {{"scale", "minmax"}}, "is ignored", "ridge", "ignored_columns: 'n'"},
      {"n", {{"scale", "minmax"}}, "`spec.features`", "ridge", "features: 'c'"},
      {"y", {{"scale", "minmax"}}, "is a target"},
      {"c", {{"smooth", 2.0}}, "without encode=target"},
      {"c", {{"scale", "minmax"}}, "without encode=target or order"},
      {"c", {{"order", "a|b"}, {"encode", "target"}}, "with order"},
      {"t", {{"language", "german"}, {"stem", false}, {"stop_words", "a|b"}}, "both set"},
      {"t", {{"language", "german"}, {"stem", false}}, ""},
      {"t", {{"ngrams", 2.0}}, "word by word", "rnn"},
      {"a", {{"scale", "minmax"}}, "step by step", "rnn"},
      {"a", {{"indicator", true}}, "step by step", "rnn"},
      {"d", {{"parts", "month"}, {"scale", "minmax"}}, "without the part"},
      {"d", {{"parts", "month"}, {"impute", "median"}}, "without the part"},
      {"d", {{"parts", "month"}, {"impute", "drop"}}, ""},
      {"d", {{"parts", "instant"}, {"encode", "one_hot"}}, "besides"},
      {"d", {{"parts", "month"}}, "", "ridge", "splitting { time_column: 'd' }"},
      {"d",
       {{"parts", "month"}},
       "ignored",
       "ridge",
       "ignored_columns: 'd' splitting { time_column: 'd' }"},
      {"d",
       {{"date_order", "dmy"}},
       "",
       "ridge",
       "ignored_columns: 'd' splitting { time_column: 'd' }"},
      {"*", {{"binning", "uniform"}}, "without bins"},
      {"*", {{"smooth", 2.0}}, "without encode=target"},
      {"*", {{"ngrams", 2.0}}, "any of the features", "ridge", "ignored_columns: 't'"},
      {"*", {{"impute", "median"}}, "any of the features", "ridge", "features: 'c'"},
      {"*", {{"bins", 3.0}, {"scale", "minmax"}, {"stem", true}}, ""},
      {"n", {{"binning", "uniform"}}, "", "ridge", "search { space { key: 'N:bins' } }"},
      {"*", {{"smooth", 2.0}}, "", "ridge", "search { space { key: 'c:encode' } }"},
      {"n", {{"binning", "uniform"}}, "without bins", "ridge", "search { space { key: 'alpha' } }"},
  };
  for (const ColumnCase& given : cases) {
    v1::Spec spec = SpecWith("y", given.learner, given.more);
    SetOptions(spec, given.column, given.options);
    SCOPED_TRACE(spec.ShortDebugString());
    const absl::Status status = ResolveSpec(spec, columns).status();
    if (given.refusal.empty()) {
      EXPECT_EQ(status, absl::OkStatus());
    } else {
      EXPECT_TRUE(Refused(status, reason::kInvalidParameter, {given.refusal, "leave"}));
    }
  }
}

TEST(InactiveHyperparameters, TheWildcardPassesOverAColumnThatItWouldSpoil) {
  v1::Spec spec = MakeSpec("y", "naive_bayes");
  SetOptions(spec, "*", {{"degree", 2.0}, {"scale", "none"}});
  SetOptions(spec, "count", {{"distribution", "multinomial"}});
  const std::string csv = "count,size,y\n3,1,p\n1,2,p\n0,3,q\n";
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  Strings names;
  for (const FeatureInfo& feature : model.pipeline.graph.features()) names.push_back(feature.name);
  EXPECT_THAT(names, testing::ElementsAre("count", "size", "size^2"));
}

TEST(InactiveHyperparameters, TheWildcardNeedsAColumnThatIsNotLeftOut) {
  std::string csv = "x,name,y\n";
  for (int row = 0; row < 30; ++row) csv += fmt::format("{},n{},{}\n", row % 7, row, row % 5);
  v1::Spec spec = MakeSpec("y", "ridge");
  SetOptions(spec, "*", {{"encode", "target"}});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"encode=target"}));
}

TEST(InactiveHyperparameters, AFieldWithoutEffectIsRefused) {
  const std::string alpha = "params { key: 'alpha' value { number_value: 1 } } ";
  const auto space = [](const std::string& key, const std::string& value) {
    return fmt::format("search {{ space {{ key: '{}' values {{ string_value: '{}' }} }} }}", key,
                       value);
  };
  const struct {
    std::string target;
    std::string learner;
    std::string more;
    std::string refusal;
  } cases[] = {
      {"amount", "ridge", "splitting { folds: 3 }", "`holdout_fraction`"},
      {"amount", "ridge", "splitting { repeats: 2 }", "`holdout_fraction`"},
      {"amount", "ridge", "diagnosis { learning_curve: true }", "raise `holdout_fraction`"},
      {"amount", "ridge", "positive_label: '1'", "the task is regression"},
      {"kind", "lda", "positive_label: 'low'", "\"mid\""},
      {"flag", "kmeans", "positive_label: 'no'", "the task is clustering"},
      {"amount", "ridge", "decision { false_positive_cost: 2 }", "leave them out"},
      {"kind", "lda", "decision { threshold: 0.3 }", "leave them out"},
      {"flag", "lda", "decision { threshold: 0.3 false_negative_cost: 2 }",
       "raise `holdout_fraction`"},
      {"flag", "auto", "search { method: SEARCH_METHOD_GRID }", "spec.search.method"},
      {"flag", "auto", space("learner", "knn"), "`spec.search.space`"},
      {"amount", "ridge", alpha + "search { space { key: 'alpha' } }", "both set and varied"},
      {"amount", "ridge", alpha + space("learner", "knn"), "`spec.params`"},
      {"amount", "ridge", "steps { name: 'pca' } " + space("steps", "polynomial"),
       "`spec.steps=pca`"},
      {"amount", "ridge",
       "columns { name: 'z' options { key: 'impute' value { number_value: 0 } } } " +
           space("Z:impute", "mean"),
       "both set and varied"},
  };
  const std::string csv = SampleCsv(60);
  for (const auto& [target, learner, more, refusal] : cases) {
    EXPECT_TRUE(Refused(TrainOn(csv, SampleSpec(target, learner, more)), reason::kInvalidRequest,
                        {refusal}))
        << more;
  }
  EXPECT_TRUE(Refused(
      CrossValidateOn(csv, SampleSpec("amount", "ridge", "diagnosis { bias_variance: true }")),
      reason::kInvalidRequest, {"for `Train`"}));
  EXPECT_TRUE(Refused(TrainOn(csv, SampleSpec("amount", "ridge",
                                              "features: 'colour' steps { name: 'polynomial' }")),
                      reason::kInvalidParameter, {"polynomial has no effect"}));
  v1::Spec spec = SampleSpec("flag", "auto");
  SetParams(spec, {{"blend", true}, {"explainable", true}});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"cannot blend"}));
}

TEST(InactiveHyperparameters, ASearchMayGiveAnOptionItsEffectAndTrainingGoesOnFromThere) {
  const std::string csv = PlainCsv(200);
  v1::Spec spec = PlainSpec("bent", "sgd", "splitting { time_column: 'day' }");
  SetOptions(spec, "a", {{"binning", "uniform"}});
  SetOptions(spec, "day", {{"type", "number"}});
  AddDimension(spec, "a:bins", {"none", 6.0});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  for (const v1::Trial& trial : model.record.trials()) EXPECT_EQ(trial.error(), "");
  EXPECT_THAT(model.record.inputs(0).treatment(), testing::HasSubstr("6 uniform bins"));
  EXPECT_TRUE(BytesOf(TrainOn(csv, model.record.spec()).value()) == BytesOf(model));
  FITD_ASSERT_OK(
      Train({}, 0, Infer("a,b,side,bent\n1,100,left,2\n").value(), SelectModel, {}, &model));
}

TEST(InactiveHyperparameters, AVariedParameterIsLeftOutOfTheTrialsInWhichItIsIdle) {
  const std::string csv = PlainCsv(60);
  v1::Spec spec = PlainSpec("flag", "svm");
  AddDimension(spec, "gamma", {0.1, 1.0});
  AddDimension(spec, "kernel", {"linear", "rbf"});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  ASSERT_EQ(model.record.trials_size(), 3);
  for (const v1::Trial& trial : model.record.trials()) {
    EXPECT_EQ(trial.error(), "");
    EXPECT_EQ(trial.params().contains("gamma"),
              trial.params().at("kernel").string_value() == "rbf");
  }
  AddDimension(spec, "degree", {2.0, 3.0});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidRequest, {"\"degree\"", "any trial"}));
}

TEST(InactiveHyperparameters, ALabelThatIsOnlyComparedWithIsNotRecordedAsPositive) {
  const std::string csv = SampleCsv(60);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, SampleSpec("flag", "kmeans")));
  FITD_ASSERT_OK(TrainOn(csv, model.record.spec()));
}

TEST(InactiveHyperparameters, AutoOverridesNothingThatTheSpecSets) {
  v1::Spec spec = PlainSpec("bent", "auto", "steps { name: 'pca' } search { trials: 14 }");
  SetOptions(spec, "*", {{"degree", 2.0}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(PlainCsv(60), spec));
  for (const v1::Trial& trial : model.record.trials()) {
    for (const char* key : {"steps", "*:degree", "*:bins"})
      EXPECT_FALSE(trial.params().contains(key)) << key;
  }
}

}  // namespace
}  // namespace fitd
