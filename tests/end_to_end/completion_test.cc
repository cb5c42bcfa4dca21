// What fitctl offers to a shell.
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;

class Completion : public EndToEnd {
 protected:
  std::string Offered(Words words) const {
    words.insert(words.begin(), "--complete");
    return Output(words);
  }

  // What bash would put in place of `last`, the end of `line` after its last split.
  std::string InBash(const std::string& line, const std::string& last) const {
    Launch launch = Program("fitctl", {});
    launch.command = {"/bin/bash", "-c", R"sh(
        source <("$0" completion bash)
        compopt() { echo "$2"; }
        COMP_LINE="$0 $1" COMP_POINT=$((${#0} + 1 + ${#1}))
        _fitctl "$0" "$2"
        echo "${COMPREPLY[*]}")sh", launch.command[0], line, last};
    return Process(launch).Wait().out;
  }
};

TEST_F(Completion, OffersCommandsFlagsAndChoices) {
  EXPECT_EQ(Offered({"c"}), "completion\ncross-validate\n");
  EXPECT_EQ(Offered({"models", "e"}), "experiment\nexport\n");
  EXPECT_EQ(Offered({"logs", "e"}), "enable\nerase\n");
  EXPECT_EQ(Offered({"train", "--cost"}), "--cost-fn\n--cost-fp\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--search", ""}), "bayes\ngrid\nrandom\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--task=r"}), "--task=regression\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--seed", ""}), "");
  EXPECT_THAT(Offered({"predict", "churn", "a.csv", ""}), HasSubstr("--probabilities\n"));
  for (const Words& path : {Words{"--complete", "train", "a"},
                            {"--complete", "predict", "--json", "--interval", "0.9", "churn", ""},
                            {"--complete", "train", "a.csv", "--report", ""}}) {
    EXPECT_EQ(Refusal(3, path), "");
  }
}

TEST_F(Completion, OffersWhatTheServerHolds) {
  for (const double slope : {1, 2}) TrainLine(slope);
  Must(fitd().SetAlias("line:1", "prod"));
  Must(fitd().UploadDataset("birds", client::Source::File(kPenguins)));
  EXPECT_EQ(Offered({"predict", ""}), "line\n");
  EXPECT_EQ(Offered({"predict", "line:"}), "line:1\nline:2\n");
  EXPECT_EQ(Offered({"predict", "line", "dataset:"}), "dataset:birds\n");
  EXPECT_EQ(Offered({"models", "rollback", "l"}), "line@prod\n");
  EXPECT_EQ(Offered({"models", "promote", "line:2", ""}), "prod\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--learner", "ri"}), "ridge\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--learner=knn", "--param", "n_"}), "n_neighbors=\n");
  EXPECT_EQ(Offered({"train", "a.csv", "--learner", "knn", "--param", "weights=d"}),
            "weights=distance\n");
  EXPECT_THAT(Offered({"jobs", "watch", ""}), HasSubstr(Must(fitd().ListJobs()).at(0).id()));
  StopServer();
  EXPECT_EQ(Offered({"predict", ""}), "");
}

TEST_F(Completion, BashGetsOnlyThePartThatItReplaces) {
  TrainLine(1);
  EXPECT_EQ(InBash("models describe li", "li"), "line\n");
  EXPECT_EQ(InBash("models describe line:", ""), "1\n");
  EXPECT_EQ(InBash("datasets ", ""), "append delete describe list prune upload\n");
  EXPECT_EQ(InBash("train my\\ rows.csv --param num_", "num_"), "nospace\nnum_leaves=\n");
  EXPECT_EQ(InBash("train my\\ ", "my\\ "), "default\n\n");
}

}  // namespace
}  // namespace fitd
