// Datasets that grow, and what models record of them.
#include <cmath>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class DatasetVersions : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    TrainLine(1);
    Output({"datasets", "upload", "sales", WriteFile("first.csv", "x,y\n1,1\n2,2\n")});
  }

  std::string Append(const std::string& csv) const {
    return Output({"datasets", "append", "sales", WriteFile("monday.csv", csv)});
  }

  // The dataset's column x, as a model reads it.
  std::vector<int> Contents(const std::string& dataset) const {
    const client::Predictions read = Must(fitd().Predict("line", client::DatasetData(dataset)));
    std::vector<int> contents;
    for (const double x : read.values()) contents.push_back(static_cast<int>(std::lround(x)));
    return contents;
  }
};

TEST_F(DatasetVersions, AnAppendAddsAVersionAndLeavesTheEarlierOnes) {
  EXPECT_EQ(Append("y;x\n0;3\n"),
            "Appended 1 row. The newest version is dataset:sales:2, with 3 rows.\n");
  EXPECT_THAT(Append("y;x\n0;3\n"), HasSubstr("Appended nothing"));
  Output({"datasets", "upload", "sales", WriteFile("anew.csv", "x,y\n9,9\n"), "--new-version"});
  StartServer();
  EXPECT_THAT(Contents("sales:1"), ElementsAre(1, 2));
  EXPECT_THAT(Contents("sales:2"), ElementsAre(1, 2, 3));
  EXPECT_THAT(Contents("sales"), ElementsAre(9));
  EXPECT_THAT(Output({"datasets", "list"}),
              AllOf(ContainsRegex("sales +3 +1 +2"), Not(ContainsRegex("sales +1"))));
  EXPECT_THAT(Output({"datasets", "list", "sales"}),
              ContainsRegex("sales +1 +2 .*first.csv\n +sales +2 +3 .*1 row appended from "
                            "monday.csv\n +sales +3 +1 .*anew.csv"));
  EXPECT_THAT(Output({"datasets", "describe", "dataset:sales:1"}),
              AllOf(HasSubstr("dataset:sales:1: 2 rows"), HasSubstr("first.csv")));
  EXPECT_EQ(Output({"--complete", "predict", "line", "dataset:sales:"}),
            "dataset:sales:1\ndataset:sales:2\ndataset:sales:3\n");
}

TEST_F(DatasetVersions, RowsThatDoNotFitAreRefused) {
  const auto refusal = [&](const std::string& csv) {
    return Refusal(1, {"datasets", "append", "sales", WriteFile("bad.csv", csv)});
  };
  EXPECT_THAT(refusal("x\n3\n"), HasSubstr("\"y\""));
  EXPECT_THAT(refusal("x,y,z\n3,3,3\n"), HasSubstr("\"z\""));
  EXPECT_THAT(refusal("x,y\n3,3\nfour,4\n"), HasSubstr("\"x\""));
  EXPECT_EQ(Must(fitd().GetDataset("sales")).version(), 1);
  const std::string path = WriteFile("other.csv", "x,y\n5,5\n");
  EXPECT_TRUE(Refused(fitd().AppendDataset("absent", client::Source::File(path)),
                      reason::kDatasetNotFound));
  EXPECT_TRUE(Refused(fitd().GetDataset("sales:2"), reason::kDatasetNotFound));
  EXPECT_THAT(Refusal(1, {"datasets", "upload", "sales", path}), HasSubstr("--replace"));
  EXPECT_THAT(Refusal(1, {"datasets", "upload", "sales", path, "--replace", "--new-version"}),
              HasSubstr("--new-version"));
}

TEST_F(DatasetVersions, PruningSparesWhatAModelWasTrainedOnAndTheRowsThatRemain) {
  Append(LineCsv(20, 1));
  Output({"train", "dataset:sales", "--model", "cites", "--target", "y", "--learner", "ridge"});
  Append("x,y\n30,30\n");
  Append("x,y\n40,40\n");
  EXPECT_THAT(Output({"models", "describe", "cites"}),
              ContainsRegex("trained on +dataset:sales:2\n"));
  const std::vector<int> newest = Contents("sales");
  EXPECT_THAT(Output({"datasets", "prune", "sales", "--keep", "1", "--dry-run"}),
              AllOf(ContainsRegex("Would delete 2 versions of dataset:sales .*: 1, 3\\."),
                    ContainsRegex("dataset:sales:2 .*cites")));
  EXPECT_EQ(Must(fitd().ListDatasetVersions("sales")).size(), 4);
  EXPECT_THAT(Json<v1::Pruning>({"datasets", "prune", "sales", "--keep", "1", "--json"}).versions(),
              ElementsAre(1, 3));
  StartServer();
  EXPECT_TRUE(Refused(fitd().GetDataset("sales:1"), reason::kDatasetNotFound));
  EXPECT_EQ(Contents("sales"), newest);
  EXPECT_EQ(Contents("sales:2").size(), 22);
  EXPECT_THAT(Refusal(1, {"datasets", "prune", "sales", "--keep", "0"}), HasSubstr("--keep"));
}

TEST_F(DatasetVersions, AModelNamesItsFileButNotItsFolders) {
  const std::string path = WriteFile("März.csv", LineCsv(20, 1));
  Words train = {"train", path, "--model", "m", "--target", "y", "--learner", "ridge"};
  Output(train);
  EXPECT_THAT(Output({"models", "describe", "m", "--report", Path("m.html")}),
              ContainsRegex("trained on +März.csv\n"));
  EXPECT_THAT(ReadFile(Path("m.html")), HasSubstr("März.csv"));
  train[1] = "-";
  Launch piped = Program("fitctl", train);
  piped.input = path;
  ASSERT_EQ(Process(piped).Wait().status, 0);
  EXPECT_EQ(Must(fitd().GetVersion("m:2")).provenance().file_name(), "");
  const std::string latin1 = WriteFile("M\xE4rz.csv", LineCsv(20, 1));
  EXPECT_EQ(Must(fitd().UploadDataset("odd", client::Source::File(latin1))).file_name(), "");
}

TEST_F(DatasetVersions, AReferenceGivesAnImportedModelDriftAndIntervals) {
  const std::string model = FITD_CASES_DIR "/../imports/lightgbm_poisson.txt";
  const auto rows = [&](const std::string& name, int shift) {
    std::string csv = "x,n,colour,shop,target\n";
    for (int i = 0; i < 600; ++i)
      csv += fmt::format("{},{},,,{}\n", shift + i % 20 / 10.0, i % 3, i % 4);
    return WriteFile(name, csv);
  };
  const std::string typical = rows("typical.csv", 0);
  Output({"models", "import", "guest", model, "--reference", typical});
  EXPECT_THAT(Output({"predict", "guest", typical, "--interval", "0.9", "--skip-drift"}),
              HasSubstr("lower,upper"));
  Output({"predict", "guest", rows("shifted.csv", -3)});
  EXPECT_THAT(Output({"models", "drift", "guest"}),
              AllOf(ContainsRegex(" x +drifted"), Not(ContainsRegex(" n +drifted"))));
  EXPECT_THAT(Refusal(1, {"models", "import", "guest", model, "--reference", "dataset:absent"}),
              HasSubstr("absent"));
  EXPECT_THAT(Refusal(2, {"models", "import", "guest", model, "--separator", ";"}),
              HasSubstr("--reference FILE"));
}

}  // namespace
}  // namespace fitd
