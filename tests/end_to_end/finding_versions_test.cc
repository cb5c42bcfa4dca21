// Tags, filtered lists, comparing and pruning.
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class FindingVersions : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    Output({"datasets", "upload", "rows", WriteFile("rows.csv", LineCsv(100, 2))});
  }

  // On an exact line, a larger `alpha` is always worse.
  void TrainRidge(int alpha, Words more = {}) const {
    more.insert(more.begin(), {"train", "dataset:rows", "--model", "m", "--target", "y",
                               "--learner", "ridge", "--param", fmt::format("alpha={}", alpha)});
    Output(more);
  }

  Words Listed(Words flags) const {
    flags.insert(flags.begin(), {"models", "list", "--json"});
    const auto listed = Json<v1::ListVersionsResponse>(flags);
    Words names;
    for (const v1::ModelVersion& version : listed.model_versions())
      names.push_back(client::ReferenceTo(version));
    return names;
  }
};

TEST_F(FindingVersions, TagsAndTheNoteCanChangeAndOutlastTheServer) {
  TrainRidge(1, {"--tag", "query=a=b", "--tag", "draft=", "--note", "First\ntry"});
  EXPECT_EQ(Output({"models", "tag", "m", "--tag", "team=growth", "--remove", "draft"}),
            "m:1 has the tags query=a=b, team=growth.\nIts note: First try\n");
  StartServer();
  EXPECT_THAT(
      Output({"models", "describe", "m"}),
      AllOf(ContainsRegex("tags +query=a=b, team=growth\n"), ContainsRegex("note +First try\n")));
  EXPECT_EQ(Output({"--complete", "models", "list", "--tag", "t"}), "team=\n");
  EXPECT_EQ(Output({"--complete", "models", "tag", "m", "--tag", "team="}), "team=growth\n");
  EXPECT_EQ(Output({"--complete", "models", "list", "--sort", "rmse"}), "rmse\n");
  EXPECT_EQ(Output({"--complete", "models", "compare", "m", "m", "m:"}), "m:1\n");
  EXPECT_EQ(Output({"models", "tag", "m", "--remove", "query", "--remove", "team", "--note", ""}),
            "m:1 has no tags.\n");
  EXPECT_THAT(Refusal(2, {"models", "tag", "m"}), HasSubstr("--tag"));
  EXPECT_THAT(Refusal(2, {"models", "tag", "m", "--tag", "team"}), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(Refusal(2, {"models", "tag", "m", "--tag", "a=1", "--tag", "a=2"}),
              HasSubstr("twice"));
  EXPECT_THAT(Refusal(1, {"models", "tag", "m", "--tag", "two words=1"}), HasSubstr("two words"));
  EXPECT_THAT(Refusal(1, {"models", "tag", "m", "--note", std::string(5000, 'n')}),
              HasSubstr("note"));
}

TEST_F(FindingVersions, AListFiltersSortsAndShowsWhatDiffers) {
  TrainRidge(10, {"--tag", "team=a"});
  TrainRidge(1, {"--tag", "team=b", "--tag", "ok=yes"});
  TrainRidge(100);
  TrainLine(2);
  Must(fitd().SetAlias("m:1", "prod"));
  EXPECT_THAT(Listed({"--tag", "team"}), ElementsAre("m:1", "m:2"));
  EXPECT_THAT(Listed({"--tag", "team=b", "--tag", "ok"}), ElementsAre("m:2"));
  EXPECT_THAT(Listed({"--learner", "linear_regression"}), ElementsAre("line:1"));
  EXPECT_THAT(Listed({"--dataset", "dataset:rows:1"}), ElementsAre("m:1", "m:2", "m:3"));
  EXPECT_THAT(Listed({"--current"}), ElementsAre("line:1", "m:1", "m:3"));
  for (const char* metric : {"mae", "r2"})
    EXPECT_THAT(Listed({"m", "--sort", metric}), ElementsAre("m:2", "m:1", "m:3"));
  EXPECT_THAT(
      Output({"models", "list", "m", "--sort", "mae"}),
      AllOf(HasSubstr("held-out mae"), ContainsRegex("m:2 [^\n]*B +alpha=1 +ok=yes, team=b\n")));
  EXPECT_THAT(Output({"models", "list"}), Not(HasSubstr("alpha")));
  EXPECT_EQ(Fitctl({"models", "list", "--tag", "team=c"}).err, "No version matches.\n");
  EXPECT_THAT(Fitctl({"models", "list", "--sort", "rsme"}).err, HasSubstr("rsme"));
}

TEST_F(FindingVersions, AComparisonSaysWhetherTheHoldoutsDiffer) {
  TrainRidge(1);
  TrainRidge(10);
  TrainRidge(10, {"--seed", "5"});
  EXPECT_THAT(Output({"models", "compare", "m:2", "m:1"}),
              AllOf(ContainsRegex("m:2 +m:1\n"), ContainsRegex("alpha +10 +1\n"), HasSubstr("rmse"),
                    HasSubstr("scores are comparable")));
  EXPECT_THAT(Output({"models", "compare", "m:1", "m:2", "m"}),
              AllOf(HasSubstr("not comparable"), HasSubstr("seed")));
  TrainLine(3);
  EXPECT_FALSE(Json<v1::CompareVersionsResponse>({"models", "compare", "m:1", "line", "--json"})
                   .same_holdout());
  EXPECT_THAT(Refusal(2, {"models", "compare", "m:1"}), HasSubstr("at least two"));
  EXPECT_THAT(Refusal(1, {"models", "compare", "m:1", "m:9"}), HasSubstr("9"));
}

TEST_F(FindingVersions, PruningSparesWhatIsServedTriedOrRolledBackTo) {
  for (int slope = 1; slope <= 8; ++slope) TrainLine(slope);
  for (const char* version : {"line:3", "line:4", "line:5"}) Must(fitd().SetAlias(version, "prod"));
  Output({"models", "promote", "line:7", "prod", "--shadow", "1"});
  EXPECT_THAT(Output({"models", "prune", "line", "--keep", "1", "--dry-run"}),
              AllOf(ContainsRegex("Would delete 4 versions of line .*: 1 to 3, 6\\."),
                    ContainsRegex("line:4 +line@prod would roll back")));
  EXPECT_EQ(Listed({}).size(), 8);
  EXPECT_THAT(Output({"models", "prune", "line", "--keep", "1"}), HasSubstr("Deleted 4 versions"));
  EXPECT_THAT(Listed({}), ElementsAre("line:4", "line:5", "line:7", "line:8"));
  EXPECT_THAT(Output({"models", "prune", "line", "--keep", "1"}),
              HasSubstr("no version to delete"));
  for (int time = 0; time < 2; ++time) Must(fitd().RollbackAlias("line@prod"));
  EXPECT_EQ(SlopeOf("line@prod"), 4);
  EXPECT_THAT(Refusal(2, {"models", "prune", "line"}), HasSubstr("--keep"));
  EXPECT_THAT(Refusal(1, {"models", "prune", "line", "--keep", "0"}), HasSubstr("--keep"));
  EXPECT_TRUE(Refused(fitd().PruneVersions("absent", {.keep = 1}), reason::kModelNotFound));
}

}  // namespace
}  // namespace fitd
