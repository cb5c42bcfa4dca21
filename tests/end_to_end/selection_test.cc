// Splits, search, decisions, diagnosis and reports, through fitctl.
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Selection : public EndToEnd {
 protected:
  static Words With(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  // y = 2x on 60 rows, from 6 shops.
  std::string Shops() const {
    std::string csv = "x,shop,y\n";
    for (int x = 0; x < 60; ++x) csv += fmt::format("{},s{},{}\n", x, x % 6, 2 * x);
    return WriteFile("shops.csv", csv);
  }

  // Two labels that overlap, with "yes" growing likelier with x.
  std::string Overlap(const std::string& x = "x", const std::string& yes = "yes") const {
    std::string csv = x + ",y\n";
    for (int i = 0; i < 300; ++i) csv += fmt::format("{},{}\n", i, i * 97 % 300 < i ? yes : "no");
    return WriteFile("overlap.csv", csv);
  }

  std::string Page() const { return ReadFile(Path("page.html")); }

  // The JSON that the page draws.
  std::string Reported() const {
    const std::string page = Page();
    const size_t start = page.find(R"({"fitctl":)");
    return page.substr(start, page.find("</script>", start) - start);
  }
};

TEST_F(Selection, OnePointZeroIsAFractionAndOneACount) {
  const Words command = {"train", Shops(),     "--model",       "m",     "--target",
                         "y",     "--learner", "decision_tree", "--json"};
  const auto meant = [&](const Words& flags) {
    const auto version = Json<v1::ModelVersion>(With(command, flags));
    const google::protobuf::Value& value = version.params().at("max_features");
    return value.has_string_value() ? value.string_value()
                                    : fmt::format("{}", value.number_value());
  };
  EXPECT_EQ(meant({"--param", "max_features=1.0"}), "all");
  EXPECT_EQ(meant({"--param", "max_features=1"}), "1");
  EXPECT_EQ(meant({"--space", "max_features=1.0"}), "all");
  EXPECT_EQ(
      meant({"--spec", WriteFile("a.json", R"({"seed": 1.0, "params": {"max_features": 1.00}})")}),
      "all");
  EXPECT_EQ(meant({"--spec",
                   WriteFile("b.json", R"({"params": {"max_features": 1, "max_depth": 1.0}})")}),
            "1");
  const auto ridge =
      Json<v1::ModelVersion>({"train", Shops(), "--model", "m", "--target", "y", "--learner",
                              "ridge", "--param", "alpha=1.0", "--json"});
  EXPECT_EQ(ridge.spec().params().at("alpha").number_value(), 1);
  const v1::Spec spec = client::MakeSpec("y", "", {{"fraction", 1.0}, {"count", 1}});
  EXPECT_EQ(spec.params().at("fraction").string_value(), "1.0");
  EXPECT_EQ(spec.params().at("count").number_value(), 1);
}

TEST_F(Selection, EachSplitIsMadeAndNamed) {
  const Words command = {"cross-validate", Shops(), "--target", "y", "--learner", "ridge"};
  const std::vector<std::tuple<Words, int, std::string>> splits = {
      {{"--folds", "3", "--repeats", "2"}, 6, "over 2 repeats of 3 folds:"},
      {{"--folds", "loo"}, 0, "leaving out one row at a time:"},
      {{"--fold-column", "shop"}, 6, "over 6 folds by shop:"},
      {{"--validation", "0.25"}, 1, "over a validation set of 25%:"},
      {{"--folds", "3", "--group-column", "shop"}, 3, "over 3 folds, grouped by shop:"},
      {{"--folds", "3", "--time-column", "x"}, 3, "over 3 folds, in the order of x:"}};
  for (const auto& [flags, folds, heading] : splits) {
    EXPECT_THAT(Output(With(command, flags)), HasSubstr(heading));
    EXPECT_EQ(Json<v1::CrossValidation>(With(command, With(flags, {"--json"}))).folds_size(), folds)
        << heading;
  }
}

TEST_F(Selection, OutOfFoldPredictionsAreSavedInTheRowsOrder) {
  Output({"cross-validate", Shops(), "--target", "y", "--learner", "baseline", "--fold-column",
          "shop", "--predictions", Path("p.csv")});
  std::istringstream lines(ReadFile(Path("p.csv")));
  std::string line;
  std::getline(lines, line);
  EXPECT_EQ(line, "row,fold,prediction");
  int row = 0;
  for (; std::getline(lines, line); ++row) {
    const int shop = row % 6;
    ASSERT_THAT(line, StartsWith(fmt::format("{},s{},", row + 1, shop)));
    // The mean of the other shops: all of y sums to 3540, and this shop's to 540 + 20 shop.
    EXPECT_NEAR(std::stod(line.substr(line.rfind(',') + 1)), (3000 - 20 * shop) / 50.0, 1e-9);
  }
  EXPECT_EQ(row, 60);
}

TEST_F(Selection, ASearchShowsItsTrialsAndItsChoice) {
  const Words spec = {Shops(),    "--target", "y",       "--learner",         "ridge",
                      "--metric", "mae",      "--space", "alpha=1000,0.01,10"};
  EXPECT_THAT(Output(With({"train", "--model", "m", "--report", Path("page.html")}, spec)),
              AllOf(HasSubstr("3 trials, compared by mae over 5 folds"),
                    ContainsRegex("alpha\n +2 .* 0.01\n +3 .* 10\n +1 .* 1000\n"),
                    HasSubstr("Chose alpha=0.01.")));
  EXPECT_THAT(Reported(), HasSubstr(R"({"alpha":1000})"));
  EXPECT_THAT(Output(With({"cross-validate", "--folds", "2"}, spec)),
              ContainsRegex("its search chose\n +1 .* alpha=0.01\n +2 .* alpha=0.01\n"));

  const auto drawn = Json<v1::ModelVersion>({"train", Shops(), "--model", "m", "--target", "y",
                                             "--learner", "ridge", "--search", "random", "--space",
                                             "alpha=2..3", "--trials", "4", "--json"});
  EXPECT_EQ(drawn.trials_size(), 4);
  for (const v1::Trial& trial : drawn.trials()) {
    EXPECT_NEAR(trial.params().at("alpha").number_value(), 2.5, 0.5);
  }
  EXPECT_THAT(Output({"learners", "ridge"}), AllOf(HasSubstr("explainability is high"),
                                                   ContainsRegex("tries [0-9.]+\\.\\.[0-9]")));
}

TEST_F(Selection, AutoShowsALeaderboard) {
  EXPECT_THAT(Output({"train", Shops(), "--model", "m", "--target", "y", "--learner", "auto",
                      "--trials", "4", "--time-limit", "30", "--report", Path("page.html")}),
              AllOf(ContainsRegex("learner +rmse +weight +fit +predict +explainability"),
                    HasSubstr("Chose ")));
  EXPECT_THAT(Reported(), HasSubstr("prediction_microseconds"));
}

TEST_F(Selection, CostsStoreAThresholdAndThePrintedBestOneWorks) {
  const std::string data = Overlap();
  EXPECT_THAT(Output({"train", data, "--model", "m", "--target", "y", "--learner",
                      "logistic_regression", "--cost-fn", "5"}),
              ContainsRegex("\"yes\", predicted at a probability of 0\\.[0-3]"));
  const Words evaluate = {"evaluate", "m", data, "--cost-fp", "4"};
  const std::string printed = Output(evaluate);
  std::string best;
  std::istringstream(printed.substr(printed.find("--threshold "))) >> best >> best;
  EXPECT_GT(std::stod(best), 0.5);
  const auto at_best = Json<v1::Evaluation>(With(evaluate, {"--threshold", best, "--json"}));
  EXPECT_EQ(at_best.threshold(), at_best.best_threshold());
}

TEST_F(Selection, ADiagnosisIsPrintedDrawnAndKept) {
  const Ended trained =
      Fitctl({"train", Overlap(), "--model", "m", "--target", "y", "--learner", "decision_tree",
              "--learning-curve", "--validation-curve", "max_depth=1,3,9", "--bias-variance",
              "--permutation-importance", "--report", Path("page.html")});
  EXPECT_THAT(trained.err, HasSubstr("Saved the report as " + Path("page.html")));
  for (const char* part : {"Learning curve", "Validation curve", "Bias and variance",
                           "Permutation importance", "What to try", "95% interval"}) {
    EXPECT_THAT(trained.out, HasSubstr(part));
  }
  EXPECT_THAT(trained.out, AllOf(ContainsRegex("Verdict: (overfit|no better)"),
                                 ContainsRegex("max_depth +training +validation\n +1 .*\n +3 ")));
  // Parsed, since a map's keys come in no order.
  const auto reported = nlohmann::json::parse(Reported());
  EXPECT_TRUE(reported["model_version"]["diagnosis"].contains("bias_variance"));
  std::filesystem::remove(Path("page.html"));
  Output({"models", "describe", "m", "--report", Path("page.html"), "--json"});
  EXPECT_EQ(nlohmann::json::parse(Reported()), reported);
}

TEST_F(Selection, EveryCommandsReportKeepsNamesAsText) {
  const std::string data = Overlap("<u>x", "<s>yes");
  const Words spec = {data, "--target", "y", "--param", "early_stopping_rounds=5"};
  const auto job = Json<v1::Job>(With({"train", "--model", "m", "--no-wait", "--json"}, spec));
  for (const Words& command : {Words{"jobs", "watch", job.id()}, Words{"evaluate", "m", data},
                               With({"cross-validate"}, spec), Words{"models", "describe", "m"}}) {
    std::filesystem::remove(Path("page.html"));
    Output(With(command, {"--report", Path("page.html")}));
    EXPECT_THAT(Reported(), AllOf(HasSubstr(R"(\u003cs\u003eyes)"), Not(HasSubstr("<")),
                                  Not(HasSubstr(Path("")))))
        << command[0];
  }
}

TEST_F(Selection, AReportThatCannotBeSavedLosesNoResult) {
  const Words train = {"train", Shops(), "--model", "m", "--target", "y", "--report"};
  EXPECT_THAT(Refusal(1, With(train, {Path("absent/page.html")})), HasSubstr("cannot write"));
  EXPECT_THAT(Refusal(2, With(train, {Path("./shops.csv")})), HasSubstr("would replace"));
  EXPECT_THAT(Refusal(2, With(train, {Path("page.html"), "--no-wait"})), HasSubstr("--no-wait"));
  EXPECT_THAT(Must(fitd().ListJobs()), IsEmpty());

  Refusal(1, With(train, {WriteFile("page.html", "precious"), "--learner", "absent"}));
  EXPECT_EQ(Page(), "precious");
  const Ended no_room = Fitctl(With(train, {"/dev/full"}));
  EXPECT_EQ(no_room.status, 1);
  EXPECT_THAT(no_room.out, StartsWith("m:1"));
  EXPECT_THAT(no_room.err, HasSubstr("No space left"));
}

TEST_F(Selection, MistakesInItsFlagsAreNamed) {
  const Words command = {"cross-validate", Shops(), "--target", "y", "--learner", "ridge"};
  for (const Words& flag : std::vector<Words>{{"--folds", "many"},
                                              {"--folds", "2.5"},
                                              {"--group-column", ""},
                                              {"--search", "best"},
                                              {"--space", "alpha=1.."},
                                              {"--space", "alpha=1,,2"},
                                              {"--space", "alpha=0...5"},
                                              {"--time-limit", "0"}}) {
    EXPECT_THAT(Refusal(2, With(command, flag)), HasSubstr(flag[0]));
  }
  EXPECT_THAT(Refusal(1, With(command, {"--metric", "accuracy"})), HasSubstr("accuracy"));
  EXPECT_THAT(Refusal(1, With(command, {"--space", "alhpa"})), HasSubstr("alpha"));
  EXPECT_THAT(Refusal(1, With(command, {"--cost-fn", "2"})), HasSubstr("two classes"));
  EXPECT_THAT(Refusal(1, With(command, {"--folds", "3", "--validation", "0.2"})),
              HasSubstr("validation"));
}

}  // namespace
}  // namespace fitd
