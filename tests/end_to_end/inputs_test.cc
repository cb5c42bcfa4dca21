// Files of the kinds that break other tools, through fitctl.
#include <absl/strings/str_split.h>

#include <filesystem>

#include <fmt/core.h>
#include "tests/support/arrow_helper.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;
using testing::HasSubstr;

std::vector<std::string> CaseNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(FITD_CASES_DIR))
    names.push_back(entry.path().filename());
  return names;
}

// Each folder of tests/cases has the tables, and in case.json what is right for them.
class Case : public EndToEnd, public testing::WithParamInterface<std::string> {
 protected:
  static std::string File(const std::string& name) {
    return FITD_CASES_DIR "/" + GetParam() + "/" + name;
  }

  static void ExpectMentioned(const std::string& message, const Value& words) {
    for (const Value& word : words.list_value().values())
      EXPECT_THAT(message, HasSubstr(word.string_value()));
  }

  static void ExpectAnswers(const std::string& csv, Struct expect) {
    auto& expected = *expect.mutable_fields();
    const Words lines = absl::StrSplit(csv, '\n', absl::SkipEmpty());
    const auto& predictions = expected["predictions"].list_value().values();
    ASSERT_EQ(lines.size() - 1,
              expected.contains("rows") ? expected["rows"].number_value() : predictions.size());
    for (int row = 0; row < predictions.size(); ++row) {
      if (predictions[row].has_string_value()) {
        EXPECT_EQ(lines[row + 1], predictions[row].string_value());
      } else {
        EXPECT_NEAR(std::stod(lines[row + 1]), predictions[row].number_value(),
                    expected["tolerance"].number_value());
      }
    }
  }
};

TEST_P(Case, GivesItsRightResult) {
  Struct description;
  ParseJson(ReadFile(File("case.json")), description);
  const auto& about = description.fields();
  SCOPED_TRACE(about.at("about").string_value());
  auto expect = about.at("expect").struct_value().fields();

  const Ended trained = Fitctl({"train", File("train.csv"), "--model", "m", "--target",
                                about.at("target").string_value(), "--learner",
                                about.at("learner").string_value(), "--holdout", "0"});
  ASSERT_EQ(trained.status, expect.contains("train_error") ? 1 : 0) << trained.err;
  ExpectMentioned(trained.err, expect["train_error"]);
  ExpectMentioned(trained.err, expect["train_warning"]);
  if (!expect.contains("predictions") && !expect.contains("rows") &&
      !expect.contains("predict_error"))
    return;

  const Ended predicted = Fitctl({"predict", "m", File("predict.csv")});
  ASSERT_EQ(predicted.status, expect.contains("predict_error") ? 1 : 0) << predicted.err;
  ExpectMentioned(predicted.err, expect["predict_error"]);
  if (predicted.status == 0) ExpectAnswers(predicted.out, about.at("expect").struct_value());
}

INSTANTIATE_TEST_SUITE_P(Inputs, Case, testing::ValuesIn(CaseNames()));

using Inputs = EndToEnd;

TEST_F(Inputs, SimilarMessagesAreFoundByTheirStems) {
  Launch launch = Program("fitctl", {});
  launch.environment.push_back("FITCTL=" FITD_BIN_DIR "/fitctl");
  launch.environment.emplace_back("PATH=/usr/bin:/bin");
  launch.command = {FITD_EXAMPLES_DIR "/similar_messages"};
  const Ended ended = Process(launch).Wait();
  ASSERT_EQ(ended.status, 0) << ended.err;
  // {charg, card, twice} and {charg, twice, subscript, month} share 2 of 5 stems.
  EXPECT_THAT(
      ended.out,
      HasSubstr(
          "== jaccard\nbilling: You charged my card twice!\n  0.60  billing,I was charged twice"));
  EXPECT_THAT(ended.out, testing::ContainsRegex("== cosine\nbilling: .*\ndelivery: .*\nlogin: "));
}

TEST_F(Inputs, TheExamplesBeyondLabelsRun) {
  Launch launch = Program("fitctl", {});
  launch.environment.emplace_back("FITCTL=" FITD_BIN_DIR "/fitctl");
  launch.environment.emplace_back("PATH=/usr/bin:/bin");
  launch.command = {FITD_EXAMPLES_DIR "/without_labels"};
  const Ended ended = Process(launch).Wait();
  ASSERT_EQ(ended.status, 0) << ended.err;
  for (const char* part : {"== clusters\nprediction,distance\n", "\nbill_length_mm,bill_depth_mm,",
                           "== density\nlog_density\n", "== outliers\nprediction,score\ninlier,",
                           "twenty\nprediction\nAdelie\n", "value_service\nrun,", "\nservice,"}) {
    EXPECT_THAT(ended.out, HasSubstr(part));
  }
}

TEST_F(Inputs, OneBadRowNeedNotStopTheRest) {
  TrainLine(2);
  const std::string file = WriteFile("rows.csv", "id,x\na,1\nb,oops\nc,3\nd,\"1,250\"\n");
  EXPECT_THAT(
      Refusal(1, {"predict", "line", file}),
      testing::AllOf(HasSubstr("line 3"), HasSubstr("line 5"), HasSubstr("--on-error continue")));
  const Ended ended = Fitctl({"predict", "line", file, "--on-error", "continue", "--keep", "id"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.out, testing::ContainsRegex("^id,prediction,error\na,[0-9.]+,\"\"\nb,,.*oops.*"
                                                "\nc,[0-9.]+,\"\"\nd,,.*--decimal-mark"));
  EXPECT_THAT(ended.err, HasSubstr("2 of 4 rows"));

  const client::Predictions sent =
      Must(fitd().Predict("line", client::RowBuilder().Add({{"x", "oops"}}).Add({{"x", 3}}).Build(),
                          client::PredictOptions().ContinuingOnError()));
  EXPECT_THAT(sent.values(), testing::ElementsAre(testing::IsNan(), testing::DoubleNear(6, 1e-6)));
  const std::string rows = R"({"rows": [{"x": "oops"}, {"x": 3}])";
  EXPECT_EQ(Http("POST", "/v1/models/line:predict", rows + "}").status, 400);
  EXPECT_THAT(Http("POST", "/v1/models/line:predict", rows + R"(, "on_error": "continue"})").body,
              testing::ContainsRegex(R"("prediction":null,"error":"row 1.*oops.*"error":"")"));
}

TEST_F(Inputs, ArraysArePredictedOverHttp) {
  std::string lines;
  for (int i = 0; i < 20; ++i)
    lines += fmt::format(R"({{"v": [{}, 1], "y": "{}"}})", i, i < 10 ? "low" : "high") + '\n';
  Output({"train", WriteFile("arrays.jsonl", lines), "--model", "m", "--target", "y", "--learner",
          "decision_tree"});
  EXPECT_THAT(Http("POST", "/v1/models/m:predict", R"({"rows": [{"v": [19, 1]}]})").body,
              HasSubstr(R"("prediction":"high")"));
}

TEST_F(Inputs, PredictionsSavedAsParquetOrArrowCanBeTrainedOnAndScored) {
  if (LacksArrow()) GTEST_SKIP();
  TrainLine(2);
  const std::string rows = WriteFile("rows.csv", LineCsv(70'000, 2));
  for (const std::string& saved : {Path("out.parquet"), Path("out.arrow")}) {
    EXPECT_EQ(Output({"predict", "line", rows, "--keep", "x,y", "--output", saved}), "");
    EXPECT_EQ(Output({"predict", "line", saved}), Output({"predict", "line", rows}));
    EXPECT_EQ(Json<v1::Evaluation>({"evaluate", "line", saved, "--json"}).rows(), 70'000);
    Output({"train", saved, "--model", "again", "--target", "prediction", "--features", "x",
            "--column", "x:type=number", "--learner", "linear_regression"});
    EXPECT_NEAR(SlopeOf("again"), 2, 1e-6);

    // A failure leaves the earlier file as it was, and a truncated one leaves no dataset.
    const std::string before = ReadFile(saved);
    Refusal(1, {"predict", "line", WriteFile("bad.csv", "x\noops\n"), "--output", saved});
    EXPECT_TRUE(ReadFile(saved) == before);
    EXPECT_THAT(Refusal(1, {"datasets", "upload", "cut",
                            WriteFile("cut", before.substr(0, before.size() / 2))}),
                HasSubstr("truncated"));
    EXPECT_THAT(Must(fitd().ListDatasets()), testing::IsEmpty());
  }
}

TEST_F(Inputs, WithoutArrowTheRefusalSaysHowToAddIt) {
  std::filesystem::copy(FITD_BIN_DIR "/fitd", Path("fitd"));
  WrapServer({"/bin/sh", "-c", R"(shift; exec "$0" "$@")", Path("fitd")});
  StartServer();
  EXPECT_THAT(Refusal(1, {"datasets", "upload", "d", WriteFile("d.parquet", "PAR1\x15 and so on")}),
              testing::AllOf(HasSubstr("Parquet"), HasSubstr("install-dependencies")));
}

TEST_F(Inputs, ALabelNeverBecomesAFormula) {
  const std::string path = WriteFile("labels.csv", "x,y\n1,=1+1\n2,-5\n3,@cmd\n4,+A1\n");
  Output({"train", path, "--model", "m", "--target", "y", "--learner", "decision_tree", "--holdout",
          "0"});
  EXPECT_EQ(Output({"predict", "m", path}), "prediction\n'=1+1\n-5\n'@cmd\n'+A1\n");
  EXPECT_THAT(
      Json<v1::PredictResponse>({"predict", "m", path, "--json"}).table().columns(0).strings(),
      testing::ElementsAre("=1+1", "-5", "@cmd", "+A1"));
}

}  // namespace
}  // namespace fitd
