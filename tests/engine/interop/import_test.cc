#include "engine/interop/import.h"

#include <absl/strings/str_replace.h>

#include <fstream>
#include <sstream>

#include <filesystem>
#include "engine/interop/code_groupings.h"
#include "engine/interop/foreign_forest.h"
#include "engine/interop/pandas_categories.h"
#include "engine/table/spelling.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

std::string Sample(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(FITD_IMPORTS_DIR "/" + name).rdbuf();
  return bytes.str();
}

std::string Changed(const std::string& text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, testing::HasSubstr(from));
  return absl::StrReplaceAll(text, {{from, to}});
}

// By way of a model file, as the server does.
Pipeline Imported(const std::string& bytes, const ImportOptions& options = {}) {
  return ReadModelFile(BytesOf(ImportModel(bytes, options).value())).value().pipeline;
}

std::vector<double> Predictions(const std::string& model, const std::string& csv) {
  return NumbersOf(PredictOn(Imported(model), FileData(csv)).value(), "prediction");
}

TEST(Import, AnswersAndExplainsAsTheLibraryThatTrainedIt) {
  for (const char* name :
       {"lightgbm_binary.txt", "lightgbm_multiclass.txt", "lightgbm_poisson.txt",
        "xgboost_binary.json", "xgboost_multiclass.json", "xgboost_poisson.json"}) {
    SCOPED_TRACE(name);
    const Pipeline pipeline = Imported(Sample(name));
    std::vector<int> outputs = {v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION};
    if (pipeline.output_spec.classifies()) outputs.push_back(v1::OUTPUT_PROBABILITIES);
    FITD_ASSERT_OK_AND_ASSIGN(const auto prediction,
                              PredictOn(pipeline, FileData(Sample("rows.csv")), outputs));
    const std::string csv = Sample(std::filesystem::path(name).replace_extension("csv"));
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset home, Infer(csv));
    ASSERT_GE(home.columns.size(), 6);
    for (const InferredColumn& column : home.columns) {
      EXPECT_THAT(NumbersOf(prediction, column.name),
                  testing::Pointwise(testing::DoubleNear(2e-6), column.values.numbers))
          << column.name;
    }
  }
}

TEST(Import, AQuantileModelIsKnownAsOne) {
  EXPECT_EQ(
      Imported(Changed(Sample("lightgbm_poisson.txt"), "objective=poisson", "objective=quantile"))
          .output_spec.loss,
      (TrainingLoss{RowLoss::kPinball, 0.9}));
  EXPECT_EQ(
      Imported(Changed(Sample("xgboost_poisson.json"), R"("count:poisson")",
                       R"("reg:quantileerror","quantile_loss_param":{"quantile_alpha":"[8E-1]"})"))
          .output_spec.loss,
      (TrainingLoss{RowLoss::kPinball, 0.8}));
}

TEST(Import, PredictsAsTheReleaseThatWroteTheFile) {
  size_t models = 0;
  for (const auto& entry : std::filesystem::directory_iterator(FITD_IMPORTS_DIR "/releases")) {
    if (!entry.is_directory()) continue;
    const std::string release = entry.path().filename();
    const std::string csv = Sample("releases/" + release + "/predictions.csv");
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset home, Infer(csv));
    for (const InferredColumn& expected : home.columns) {
      SCOPED_TRACE(release + "/" + expected.name);
      ImportOptions options{.sparse = expected.name.starts_with("sparse")};
      // From release 2 on, the file does not record it.
      if (expected.name.starts_with("missing") && release >= "xgboost_2") options.missing = -999;
      const Pipeline pipeline =
          Imported(Sample("releases/" + release + "/" + expected.name), options);
      FITD_ASSERT_OK_AND_ASSIGN(const auto prediction,
                                PredictOn(pipeline, FileData(Sample("releases/rows.csv"))));
      if (pipeline.output_spec.classifies()) {
        Cells labels;
        for (const std::string& label : prediction.table().columns(0).strings())
          labels.push_back({label});
        EXPECT_EQ(labels, CellsOf(Table{home.rows, {expected.values}}));
      } else {
        EXPECT_THAT(NumbersOf(prediction, "prediction"),
                    testing::Pointwise(testing::DoubleNear(2e-6), expected.values.numbers));
      }
      ++models;
    }
  }
  EXPECT_EQ(models, 42U);
}

TEST(Import, TakesTheRoundsThatAreAskedFor) {
  // Its first round is the model that stopped early.
  const std::string continued = Sample("releases/xgboost_1.5.1/continued.json");
  const v1::Data rows = FileData(Sample("releases/rows.csv"));
  EXPECT_THAT(ReasonsOf(ImportModel(continued)->record.warnings()),
              testing::ElementsAre("BEST_ITERATION_IGNORED"));
  const std::string stopped = Sample("releases/xgboost_1.5.1/stopped.json");
  EXPECT_THAT(
      NumbersOf(PredictOn(Imported(continued, {.rounds = 1}), rows).value(), "prediction"),
      testing::Pointwise(testing::DoubleNear(1e-6),
                         NumbersOf(PredictOn(Imported(stopped), rows).value(), "prediction")));
  EXPECT_EQ(ImportModel(stopped, {.rounds = 2})->record.iterations(), 4) << "two trees a round";
  EXPECT_TRUE(Refused(ImportModel(stopped, {.rounds = 3}), reason::kInvalidRequest, {"2 rounds"}));
}

TEST(Import, GivesEachClassItsLabel) {
  const std::string model = Sample("xgboost_multiclass.json");
  const v1::Data rows = FileData(Sample("rows.csv"));
  const std::string csv = Sample("xgboost_multiclass.csv");
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset home, Infer(csv));
  FITD_ASSERT_OK_AND_ASSIGN(
      const auto prediction,
      PredictOn(Imported(model, {.labels = {"z", "a", "m"}}), rows, {v1::OUTPUT_PROBABILITIES}));
  EXPECT_THAT(NumbersOf(prediction, "probability_z"),
              testing::Pointwise(testing::DoubleNear(2e-6), home.columns[0].values.numbers));
  for (const Strings& labels : {Strings{"a", "b"}, {"a", "b", "a"}, {"a", "b", " "}})
    EXPECT_TRUE(
        Refused(ImportModel(model, {.labels = labels}), reason::kInvalidRequest, {"3 classes"}));
  EXPECT_TRUE(Refused(ImportModel(Sample("xgboost_poisson.json"), {.labels = {"a", "b"}}),
                      reason::kInvalidRequest, {"`labels`"}));
  EXPECT_TRUE(Refused(ImportModel(Sample("lightgbm_binary.txt"), {.sparse = true}),
                      reason::kInvalidRequest, {"`sparse`"}));
}

TEST(Import, BoundsWhatAFewBytesOfUbjsonCanAnnounce) {
  for (const std::string& value :
       {std::string(100'000, '['), std::string("[$Z#L\x0F\x7F\x7F\x7F\x7F\x7F\x7F\x7F"),
        std::string("SL\x0F\x7F\x7F\x7F\x7F\x7F\x7F\x7F"), std::string("Si\x01\xFF}")}) {
    EXPECT_TRUE(Refused(ImportModel("{i\x01k" + value), reason::kDamagedFile));
  }
}

// It answers 1 on the left and 2 on the right.
std::string LightStump(int decision, const std::string& threshold) {
  return fmt::format(
      "tree\r\nversion=v4\r\nnum_tree_per_iteration=1\r\nmax_feature_idx=1\r\nobjective="
      "regression\r\nfeature_names=x other\r\n"
      "Tree=0\r\nnum_leaves=2\r\nnum_cat={}\r\nsplit_feature=0\r\nthreshold={}\r\ndecision_type={}"
      "\r\nleft_child=-1\r\n"
      "right_child=-2\r\nleaf_value=1 2\r\nleaf_count=1 1\r\n{}end of trees\r\nend of "
      "parameters\r\n",
      decision % 2, threshold, decision,
      decision % 2 == 1 ? "cat_boundaries=0 2\r\ncat_threshold=1 2\r\n" : "");
}

TEST(Import, FollowsLightGbmsRulesForMissingValuesZerosAndCodes) {
  using testing::ElementsAre;
  const std::string csv = "x,other\n,0\n0,0\n1e-36,0\n-0.5,0\n33.9,0\n-3,0\n1e300,0\n";
  EXPECT_THAT(Predictions(LightStump(0, "0.5"), csv), ElementsAre(1, 1, 1, 1, 2, 1, 2))
      << "a gap is 0";
  EXPECT_THAT(Predictions(LightStump(2, "-0.5"), csv), ElementsAre(2, 2, 2, 1, 2, 1, 2))
      << "a gap is 0";
  EXPECT_THAT(Predictions(LightStump(4, "0.5"), csv), ElementsAre(2, 2, 2, 1, 2, 1, 2))
      << "0 is a gap";
  EXPECT_THAT(Predictions(LightStump(8, "inf"), csv), ElementsAre(2, 1, 1, 1, 1, 1, 1))
      << "gaps go right";
  EXPECT_THAT(Predictions(LightStump(9, "0"), csv), ElementsAre(2, 1, 1, 1, 1, 2, 2))
      << "0 and 33 go left";
}

TEST(Import, RoundsToAFloatAsXgboostDoes) {
  const std::string stump = R"({"learner": {"objective": {"name": "reg:squarederror"},
      "learner_model_param": {"base_score": "5E-1", "num_feature": "1"},
      "gradient_booster": {"name": "gbtree", "model": {"tree_info": [0], "trees": [{
        "left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [0, 0, 0],
        "default_left": [true, false, false], "split_conditions": [1E-1, 1, 2], "sum_hessian": [NaN, 1, 1]}]}}}})";
  std::string csv = "f0\n";
  std::vector<double> expected;
  const double middle = (double{std::nextafter(0.1F, 0.F)} + 0.1F) / 2;
  for (const double x :
       {0.1, 0.09999999, middle, std::nextafter(middle, 0), std::nextafter(middle, 1)}) {
    csv += FormatNumber(x) + "\n";
    expected.push_back(static_cast<float>(x) < 0.1F ? 1.5 : 2.5);
  }
  EXPECT_EQ(Predictions(stump, csv), expected);
}

TEST(Import, RefusesByNameWhatItCannotFollow) {
  const std::string light = Sample("lightgbm_poisson.txt");
  const std::string boost = Sample("xgboost_poisson.json");
  const std::pair<std::string, std::string_view> cases[] = {
      {Changed(light, "objective=poisson", "objective=cross_entropy_lambda"),
       "cross_entropy_lambda"},
      {Changed(light, "objective=poisson", "objective=regression sqrt"), "sqrt"},
      {Changed(light, "is_linear=0", "is_linear=1"), "linear_tree"},
      // Either of two columns could have had the categories 10, 20 and 50.
      {Changed(Sample("releases/lightgbm_4.7.0/ordered.txt"), "-1:3:1:2:5:0:4", "-1:1:2:0"),
       "pandas"},
      {Changed(boost, "count:poisson", "survival:cox"), "survival:cox"},
      {Changed(boost, R"("name":"gbtree")", R"("name":"gblinear")"), "gblinear"},
      {Changed(boost, R"("num_target":"1")", R"("num_target":"2")"), "several targets"},
      {"binf", ".json"},
      {"a,b\n1,2\n", "not a fitd model file"},
      {"", "not a fitd model file"},
      {"\x80\x04", "pickle"},
      {R"({"tree_info": []})", "dump_model"}};
  for (const auto& [bytes, word] : cases) {
    EXPECT_TRUE(Refused(ImportModel(bytes), reason::kUnsupportedModel, {word}));
  }
  EXPECT_TRUE(Refused(ImportModel(light, {"x"}), reason::kInvalidRequest, {"`target`"}));
}

TEST(Import, RefusesAFileThatIsCutShortOrLoops) {
  for (const char* name :
       {"lightgbm_binary.txt", "xgboost_binary.json", "releases/xgboost_3.4.2/forest.ubj"}) {
    const std::string whole = Sample(name);
    for (size_t size = 20; size + 2 < whole.size(); size += 7) {
      // That is where the file ends if it is not from Python.
      if (Trim(whole.substr(0, size)).ends_with("end of parameters")) continue;
      EXPECT_FALSE(ImportModel(whole.substr(0, size)).ok()) << name << ' ' << size;
    }
  }
  EXPECT_TRUE(Refused(ImportModel(Changed(LightStump(0, "1"), "left_child=-1", "left_child=0")),
                      reason::kDamagedFile));
}

TEST(PandasCategories, GoToTheOneColumnThatFitsOrToNone) {
  using Columns = std::vector<size_t>;
  const auto match = [](const Strings& list, const std::vector<RecordedRange>& features) {
    return MatchCategories({&list, 1}, features);
  };
  const Strings words = {"S", "M", "L"};
  const Strings numbers = {"10", "20", "50"};
  const RecordedRange flag{false, true, 0, 1};
  const RecordedRange ordered{false, true, 0, 2};
  const RecordedRange three_codes{true, true, 0, 2};
  const RecordedRange six_codes{true, true, 0, 5};
  EXPECT_EQ(match(numbers, {flag, three_codes}), Columns{1});
  EXPECT_EQ(match(numbers, {six_codes, ordered}), Columns{1});
  EXPECT_EQ(match(words, {flag, ordered, six_codes}), Columns{1});
  EXPECT_EQ(match(numbers, {ordered, three_codes}), std::nullopt);
  EXPECT_EQ(match(numbers, {flag, ordered, six_codes}), std::nullopt) << "50 may be unused";
  EXPECT_EQ(match(words, {ordered, ordered}), std::nullopt);
}

TEST(CodeGroupings, WritesEverySplitExactlyHoweverManyCodesThereAre) {
  Random random(1);
  CodeGroupings groupings;
  std::vector<std::pair<size_t, std::vector<int32_t>>> splits;
  for (int split = 0; split < 200; ++split) {
    std::vector<int32_t> codes;
    for (int32_t code = 0; code < 1000; ++code) {
      if (random.Below(30) == 0) codes.push_back(code);
    }
    splits.emplace_back(groupings.Admit(codes), codes);
  }
  const std::vector<CodeClasses> tables = groupings.Tables();
  EXPECT_GT(tables.size(), 1);
  for (const auto& [grouping, codes] : splits) {
    const CategorySet right = groupings.ClassesOf(grouping, codes);
    std::vector<int32_t> found;
    for (size_t i = 0; i < tables[grouping].codes.size(); ++i) {
      if (right.Contains(tables[grouping].classes[i])) found.push_back(tables[grouping].codes[i]);
    }
    EXPECT_EQ(found, codes);
    EXPECT_FALSE(right.Contains(0) || right.Contains(kMissingCategoryCode));
  }
}

}  // namespace
}  // namespace fitd
