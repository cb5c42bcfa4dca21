// fitctl, run as people run it.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

using CommandLine = EndToEnd;

TEST_F(CommandLine, TheFirstMinute) {
  const Ended trained = Fitctl({"train", kPenguins, "--model", "penguins", "--target", "species"});
  EXPECT_EQ(trained.status, 0);
  EXPECT_THAT(trained.out, AllOf(StartsWith("penguins:1"),
                                 ContainsRegex("accuracy +[0-9.]+ +[0-9.]+ to [0-9.]+ +0.43"),
                                 HasSubstr("actual \\ predicted"), HasSubstr("importance")));
  // With no progress bar, since this is no terminal.
  EXPECT_EQ(trained.err, "\nNext: fitctl predict penguins:1 FILE\n");
  EXPECT_EQ(Output({"predict", "penguins", kNewPenguins}),
            "prediction\nAdelie\nGentoo\nChinstrap\n");
  EXPECT_THAT(
      Output({"predict", "penguins", kNewPenguins, "--probabilities"}),
      StartsWith("prediction,probability_Adelie,probability_Chinstrap,probability_Gentoo\n"));
  EXPECT_THAT(Output({"evaluate", "penguins", kPenguins}), HasSubstr("penguins:1 on 344 rows"));
  EXPECT_THAT(Output({"cross-validate", kPenguins, "--target", "species", "--folds", "3"}),
              HasSubstr("over 3 folds"));
  EXPECT_THAT(Output({"models", "list"}), ContainsRegex("penguins:1 +gradient_boosting +species"));
  EXPECT_THAT(Output({"models", "describe", "penguins"}), HasSubstr("learning_rate"));
  EXPECT_THAT(Output({"jobs", "list"}), ContainsRegex("train +penguins .* succeeded"));
  EXPECT_THAT(Output({"learners"}), HasSubstr("linear_regression"));
  EXPECT_THAT(Output({"learners", "logistic_regression"}), HasSubstr("penalty=l2"));
  EXPECT_THAT(Output({"train", "--help"}), HasSubstr("Examples:"));
}

TEST_F(CommandLine, PredictPrintsExactNumbersFromAFileAPipeOrADataset) {
  TrainLine(1.0 / 3);
  const std::string path = WriteFile("rows.csv", LineCsv(100, 1));
  const std::string printed = Output({"predict", "line", path});
  std::istringstream lines(printed.substr(printed.find('\n')));
  const client::Predictions exact = Must(fitd().Predict("line", client::FileData(LineCsv(100, 1))));
  EXPECT_THAT(std::vector<double>(std::istream_iterator<double>(lines), {}),
              testing::ElementsAreArray(exact.values().begin(), exact.values().end()));

  // A dataset may have a command's name.
  Output({"datasets", "upload", "train", path});
  EXPECT_EQ(Output({"predict", "line", "dataset:train"}), printed);
  Launch piped = Program("fitctl", {"predict", "line", "-"});
  piped.input = path;
  EXPECT_EQ(Process(piped).Wait().out, printed);
  EXPECT_EQ(Output({"predict", "line", WriteFile("header.csv", "x\n")}), "prediction\n");
  EXPECT_THAT(Output({"predict", "line", path, "--encoded"}), StartsWith("x\n"));
  EXPECT_EQ(Json<v1::PredictResponse>({"predict", "line", path, "--json"}).model(), "line:1");
}

TEST_F(CommandLine, PredictAnswersWhileItsInputIsStillOpen) {
  TrainLine(2);
  Launch launch = Program("fitctl", {"predict", "line", "-"});
  launch.input = Path("pipe");
  ASSERT_EQ(mkfifo(launch.input.c_str(), 0600), 0);
  Process predict(launch);
  std::ofstream pipe(launch.input);
  pipe << LineCsv(500'000, 1) << std::flush;
  EXPECT_TRUE(Eventually([&] { return !predict.out().empty(); }));
  server().Signal(SIGKILL);
  const Ended ended = predict.Wait();
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("The output stops after"));
  StartServer();
}

TEST_F(CommandLine, PredictReportsMissingValuesAndFailures) {
  TrainLine(2);
  const std::string missing = WriteFile("gaps.csv", "x,z\n1,a\n,b\n");
  EXPECT_THAT(Fitctl({"predict", "line", missing}).err,
              HasSubstr("missing values in \"x\" (1 of 2 rows)"));

  const Ended late =
      Fitctl({"predict", "line", WriteFile("late.csv", LineCsv(500'000, 1) + "oops,1\n")});
  EXPECT_EQ(late.status, 1);
  EXPECT_THAT(late.err, AllOf(HasSubstr("line 500002"), HasSubstr("The output stops after")));

  Launch full = Program("fitctl", {"predict", "line", missing});
  full.output = "/dev/full";
  const Ended no_room = Process(full).Wait();
  EXPECT_EQ(no_room.status, 1);
  EXPECT_THAT(no_room.err, HasSubstr("No space left"));
  EXPECT_THAT(Refusal(1, {"predict", "line", Path("absent.csv")}), HasSubstr("absent.csv"));
  EXPECT_THAT(Refusal(1, {"predict", "line", data_dir()}), HasSubstr("directory"));
}

TEST_F(CommandLine, OddLabelsAreQuotedInCsvAndSpelledOutInReports) {
  std::string csv = "x\x1b[2J,y\n";
  for (int i = 0; i < 20; ++i)
    csv += fmt::format("{},\"a,\"\"b\"\"\"\n{},c\x1b[2J\n", -1 - i, 1 + i);
  const std::string path = WriteFile("odd.csv", csv);
  for (const Words& command :
       {Words{"train", path, "--model", "m", "--target", "y", "--learner", "logistic_regression"},
        Words{"datasets", "upload", "odd", path}, Words{"evaluate", "m", path},
        Words{"models", "describe", "m"}, Words{"predict", "m", "\x1b[2J"}}) {
    const Ended ended = Fitctl(command);
    EXPECT_THAT(ended.out + ended.err, AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
  }
  const Words predict = {"predict", "m", WriteFile("new.csv", "x\x1b[2J\n-9\n9\n")};
  EXPECT_EQ(Output(predict), "prediction\n\"a,\"\"b\"\"\"\nc\x1b[2J\n");

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  ASSERT_EQ(unlockpt(terminal), 0);
  Launch on_terminal = Program("fitctl", predict);
  on_terminal.output = ptsname(terminal);
  ASSERT_EQ(Process(on_terminal).Wait().status, 0);
  std::string shown;
  for (char byte = 0; read(terminal, &byte, 1) == 1;) shown += byte;
  close(terminal);
  EXPECT_THAT(shown, HasSubstr("c\\x1b[2J"));
}

TEST_F(CommandLine, FlagsOverrideASpecFile) {
  const std::string spec = WriteFile("spec.json",
                                     "\xEF\xBB\xBF"
                                     R"({
    "targets": ["island"], "learner": "logistic_regression", "params": {"C": 3, "max_iter": 70},
    "ignored_columns": ["sex"], "columns": [{"name": "body_mass_g", "options": {"impute": 4000}}]
  })");
  const auto version = Json<v1::ModelVersion>({"--json",
                                               "train",
                                               kPenguins,
                                               "--model",
                                               "m",
                                               "--spec",
                                               spec,
                                               "--target",
                                               "species",
                                               "--param",
                                               "C=0.5",
                                               "--param",
                                               "penalty=l2",
                                               "--ignore",
                                               "year,sex",
                                               "--column",
                                               "body_mass_g:scale=minmax,indicator=true",
                                               "--seed",
                                               "18446744073709551615",
                                               "--holdout",
                                               "0"});
  EXPECT_THAT(version.spec().targets(), ElementsAre("species"));
  EXPECT_THAT(version.spec().ignored_columns(), ElementsAre("year", "sex"));
  EXPECT_EQ(version.spec().seed(), UINT64_MAX);
  EXPECT_EQ(version.params().at("C").number_value(), 0.5);
  EXPECT_EQ(version.params().at("max_iter").number_value(), 70);
  const auto& options = version.spec().columns().at(0).options();
  EXPECT_EQ(options.at("impute").number_value(), 4000);
  EXPECT_EQ(options.at("scale").string_value(), "minmax");
  EXPECT_TRUE(options.at("indicator").bool_value());
  EXPECT_FALSE(version.has_holdout());
}

TEST_F(CommandLine, ReadFlagsAndDecisionFlagsReachTheServer) {
  std::string csv =
      "gr\xF6\xDF"
      "e\tok\n";
  for (int i = 0; i < 20; ++i) csv += fmt::format("{},5\t{}\n", i, i < 10 ? "no" : "yes");
  const std::string path = WriteFile("latin.tsv", csv);
  const auto reading = [](Words words) {
    words.insert(words.end(), {"--encoding", "windows-1252", "--separator", "tab", "--decimal-mark",
                               ",", "--json"});
    return words;
  };
  EXPECT_THAT(Refusal(1, {"datasets", "upload", "rows", path}), HasSubstr("--encoding"));
  const auto dataset = Json<v1::Dataset>(reading({"datasets", "upload", "rows", path}));
  EXPECT_EQ(dataset.columns(0).name(), "größe");
  EXPECT_EQ(dataset.columns(0).numbers().max(), 19.5);
  Output(reading(
      {"train", path, "--model", "m", "--target", "ok", "--learner", "logistic_regression"}));
  EXPECT_THAT(Output(reading({"predict", "m", path})), HasSubstr("yes"));
  // All 20 rows are answered "yes": 10 rightly, and 10 wrongly at a cost of 3 each.
  const auto scores = Json<v1::Evaluation>(
      reading({"evaluate", "m", path, "--threshold", "0", "--cost-fp", "3", "--cost-fn", "7"}));
  EXPECT_EQ(scores.metrics().at("cost_sensitive_accuracy"), 10.0 / (10 + 30));
  EXPECT_EQ(Json<v1::Evaluation>({"evaluate", "m", "dataset:rows", "--json"}).rows(), 20);
}

TEST_F(CommandLine, JobsCanBeLeftWatchedAndCancelled) {
  const auto started =
      Json<v1::Job>({"cross-validate", kPenguins, "--target", "species", "--learner", "baseline",
                     "--fold-column", "year", "--no-wait", "--json"});
  EXPECT_THAT(Output({"jobs", "watch", started.id()}), HasSubstr("2009"));
  EXPECT_EQ(
      Json<v1::Job>({"jobs", "--json", "describe", started.id()}).cross_validation().folds_size(),
      3);

  const std::string id = StartBoosting().id();
  EXPECT_THAT(Output({"jobs", "cancel", id}), HasSubstr("is cancelled"));
  EXPECT_THAT(Refusal(1, {"jobs", "watch", id}), HasSubstr("was cancelled"));
  const std::string listed = Output({"jobs", "list", "--json", "--limit", "1"});
  EXPECT_THAT(listed, AllOf(HasSubstr(id), Not(HasSubstr(started.id())),
                            HasSubstr("\"next_page_token\": \"\"")));
}

TEST_F(CommandLine, CtrlCLeavesTheJobAndSaysHowToFindIt) {
  Must(fitd().CancelJob(StartBoosting().id()));
  Process train(Program("fitctl", {"train", "dataset:noise", "--model", "m", "--target", "y",
                                   "--param", "n_estimators=1000000", "--param",
                                   "early_stopping_rounds=0", "--param", "num_leaves=4"}));
  ASSERT_TRUE(Eventually([&] { return train.Catches(SIGINT); }));
  train.Signal(SIGINT);
  const Ended ended = train.Wait();
  const v1::Job job = Must(fitd().ListJobs(1)).at(0);
  EXPECT_EQ(ended.status, 128 + SIGINT);
  EXPECT_THAT(ended.err,
              AllOf(HasSubstr("jobs watch " + job.id()), HasSubstr("jobs cancel " + job.id())));
  EXPECT_THAT(job.state(), testing::AnyOf(v1::JOB_STATE_QUEUED, v1::JOB_STATE_RUNNING));
}

TEST_F(CommandLine, ModelsArePromotedCopiedAndDeleted) {
  TrainLine(2);
  TrainLine(3);
  Output({"models", "promote", "line:1", "prod"});
  EXPECT_THAT(Refusal(1, {"models", "promote", "line:2", "prod", "--if-version", "0"}),
              HasSubstr("expected"));
  EXPECT_EQ(Output({"models", "promote", "line:2", "prod"}),
            "line@prod is now line:2; it was line:1.\n");
  Output({"models", "rollback", "line@prod"});
  EXPECT_THAT(Output({"models", "history", "line"}),
              ContainsRegex("prod +rollback +line:2 +line:1"));

  const std::string file = WriteFile("line.fitd", "precious");
  Refusal(1, {"models", "export", "line:9", file});
  EXPECT_EQ(ReadFile(file), "precious");
  EXPECT_THAT(Refusal(1, {"models", "export", "line", Path("absent/line.fitd")}),
              HasSubstr("cannot write"));
  Output({"models", "export", "line@prod", file});
  EXPECT_EQ(Output({"models", "export", "line@prod", "-"}), ReadFile(file));
  EXPECT_EQ(Output({"models", "import", "copy", file}), "Imported copy:1.\n");
  EXPECT_EQ(SlopeOf("copy"), 2);

  EXPECT_THAT(Refusal(2, {"models", "delete", "line"}), HasSubstr("--all-versions"));
  Output({"models", "unalias", "line@prod"});
  EXPECT_EQ(Output({"models", "delete", "line", "--all-versions"}),
            "Deleted 2 versions of line.\n");
  EXPECT_EQ(Json<v1::ListVersionsResponse>({"models", "list", "--json"}).model_versions_size(), 1);
}

TEST_F(CommandLine, AnExportThatCannotFinishLeavesTheOldFile) {
  TrainLine(2);
  std::filesystem::create_directory(Path("out"));
  const std::string file = WriteFile("out/line.fitd", "precious");
  Launch launch = Program("fitctl", {"models", "export", "line", file});
  // A limit of one block on the size of files stands in for a disk that fills up.
  launch.command.insert(launch.command.begin(),
                        {"/bin/sh", "-c", R"(ulimit -f 1; exec "$0" "$@")"});
  EXPECT_EQ(Process(launch).Wait().status, 1);
  EXPECT_EQ(ReadFile(file), "precious");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(Path("out")), {}), 1);
}

TEST_F(CommandLine, MistakesAreNamed) {
  const auto train = [&](int status, Words flags) {
    flags.insert(flags.begin(), {"train", kPenguins, "--model", "m"});
    return Refusal(status, flags);
  };
  EXPECT_THAT(train(1, {}), HasSubstr("--target"));
  EXPECT_THAT(train(1, {"--target", "specie"}), HasSubstr("did you mean \"species\""));
  EXPECT_THAT(train(1, {"--spec", WriteFile("spec.json", R"({"taget": 1})")}), HasSubstr("taget"));
  EXPECT_THAT(train(2, {"--target", "caf\xE9"}), HasSubstr("\"caf\\xe9\" is not valid UTF-8"));
  EXPECT_THAT(train(2, {"--param", "C"}), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(train(2, {"--column", "scale=none"}), HasSubstr("NAME:KEY=VALUE"));
  EXPECT_THAT(train(2, {"--holdout", "20%"}), HasSubstr("--holdout takes a number"));
  EXPECT_THAT(train(2, {"--seed", "-1"}), HasSubstr("--seed takes a whole number"));
  EXPECT_THAT(train(2, {"--taget", "species"}), HasSubstr("--taget"));
  EXPECT_THAT(Refusal(2, {"predict", "m", "dataset:x", "--encoding", "utf-16"}),
              HasSubstr("for files"));
  EXPECT_THAT(Refusal(2, {"models"}), HasSubstr("promote"));
  EXPECT_THAT(Must(fitd().ListJobs()), IsEmpty());
}

TEST_F(CommandLine, AMistypedLineSaysWhatMayHaveBeenMeant) {
  const std::pair<Words, std::string> cases[] = {
      {{"promote", "churn", "prod"}, "did you mean `fitctl models promote`?"},
      {{"model", "list"}, R"(no command "model"; choose from train, predict)"},
      {{"jobs", "kill"}, "choose from list, describe, watch, cancel"},
      {{"train", "a.csv", "--modle", "m"}, "no flag --modle; did you mean --model?"},
      {{"health", "--verbose=secret"}, "no flag --verbose here"},
      {{"learners", "ridge", "lasso"}, R"(unexpected argument "lasso")"},
      {{"train", "a.csv", "--model", "m", "--seed", "1", "--seed", "2"},
       "--seed may be given only once"},
      {{"predict", kPenguins, "birds"}, "the model comes before the file"}};
  for (const auto& [words, message] : cases) EXPECT_THAT(Refusal(2, words), HasSubstr(message));
}

TEST_F(CommandLine, WithNoServerItSaysHowToStartOne) {
  Launch flag_wins = Program("fitctl", {"health", "--server", fitd().address()});
  flag_wins.environment = {"FITD_SERVER=127.0.0.1:0"};
  EXPECT_EQ(Process(flag_wins).Wait().status, 0);

  server().Signal(SIGKILL);
  server().Wait();
  for (const Words& command : {Words{"health"}, Words{"predict", "m", kPenguins}}) {
    EXPECT_THAT(Refusal(1, command),
                AllOf(HasSubstr(fitd().address()), HasSubstr("fitd --data-dir")));
  }
  StartServer();
}

}  // namespace
}  // namespace fitd
