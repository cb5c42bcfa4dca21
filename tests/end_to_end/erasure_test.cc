// What is deleted leaves no value behind: in the data folder, a new backup or the log.
#include <sstream>

#include "engine/store/reasons.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr char kSecret[] = "DE89370400440532";

class Erasure : public EndToEnd {
 protected:
  // Both a feature and a class hold the secret, and so does one cell among the amounts.
  static std::string Accounts() {
    std::string csv = "account,owner,amount,x\n";
    for (int row = 0; row < 120; ++row) {
      csv += fmt::format("{0}0{1},{0}9{2},{3},{4}\n", kSecret, row % 4, row % 2,
                         row == 77 ? kSecret : std::to_string(row), row);
    }
    return csv;
  }

  void UploadAccounts() const {
    std::istringstream csv(Accounts());
    Must(fitd().UploadDataset("accounts", client::Source::Stream(csv)));
  }

  // Returns the job once it has failed on the secret among the amounts.
  v1::Job FailOn(const v1::Data& data) const {
    v1::TrainRequest request;
    request.set_model("amounts");
    *request.mutable_data() = data;
    *request.mutable_spec() = client::MakeSpec("amount", "ridge");
    return Must(fitd().WatchJob(Must(fitd().StartJob(request)).id()));
  }

  static Words FilesWithSecret(const std::string& folder) {
    Words files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && ReadFile(entry.path()).find(kSecret) != std::string::npos)
        files.push_back(entry.path());
    }
    return files;
  }

  void ExpectNoSecret() {
    EXPECT_TRUE(Eventually([&] { return FilesWithSecret(data_dir()).empty(); }))
        << testing::PrintToString(FilesWithSecret(data_dir()));
    Must(fitd().Backup(Path("backup")));
    EXPECT_THAT(FilesWithSecret(Path("backup")), IsEmpty());
    EXPECT_THAT(server().err(), Not(HasSubstr(kSecret)));
  }
};

TEST_F(Erasure, ADatasetAndItsModelTakeEveryValueWithThem) {
  UploadAccounts();
  const v1::Data data = client::DatasetData("accounts");
  v1::Spec spec = client::MakeSpec("owner", "logistic_regression");
  spec.add_features("account");
  const std::string trained = Must(fitd().Train("owners", data, spec)).provenance().job_id();
  Must(fitd().CrossValidate(data, spec));
  const std::string validated = Must(fitd().ListJobs()).at(0).id();
  const v1::Job failed = FailOn(data);
  EXPECT_THAT(failed.error().message(), HasSubstr(kSecret));
  Must(fitd().SetAlias("owners", "prod"));
  Must(fitd().Predict("owners@prod", client::FileData(Accounts())));
  Must(fitd().GetDrift("owners"));
  ASSERT_THAT(FilesWithSecret(data_dir()), Not(IsEmpty()));

  Must(fitd().DeleteAlias("owners@prod"));
  Must(fitd().DeleteVersions("owners:1"));
  FITD_ASSERT_OK(fitd().DeleteDataset("accounts"));
  ExpectNoSecret();
  EXPECT_THAT(Output({"jobs", "describe", trained}), HasSubstr("owners:1, which has been deleted"));
  EXPECT_THAT(Output({"jobs", "describe", validated}), HasSubstr("accuracy"));
  EXPECT_EQ(Must(fitd().GetJob(failed.id())).error().reason(), failed.error().reason());
}

TEST_F(Erasure, AFailedJobOnRowsThatWereNeverStoredForgetsItsCell) {
  EXPECT_THAT(FailOn(client::FileData(Accounts())).error().message(), HasSubstr(kSecret));
  TrainLine(2);
  const auto refusal = fitd().Predict("line", client::FileData(fmt::format("x\n{}\n", kSecret)));
  EXPECT_THAT(refusal.status().ToString(), HasSubstr(kSecret));
  ExpectNoSecret();
}

TEST_F(Erasure, AJobIsDeletedOnceItHasEnded) {
  const std::string id = StartBoosting().id();
  EXPECT_TRUE(Refused(fitd().DeleteJob(id), reason::kInUse, {"cancel it"}));
  Must(fitd().CancelJob(id));
  Output({"jobs", "delete", id});
  EXPECT_TRUE(absl::IsNotFound(fitd().GetJob(id).status()));
  EXPECT_TRUE(absl::IsNotFound(fitd().DeleteJob(id)));
}

TEST_F(Erasure, EndedJobsExpireAndTheirVersionsStay) {
  StartServer({"--job-retention-seconds", "1"});
  const std::string running = StartBoosting().id();
  TrainLine(2);
  EXPECT_TRUE(Eventually([&] { return Must(fitd().ListJobs()).size() == 1; }));
  EXPECT_EQ(Must(fitd().GetJob(running)).state(), v1::JOB_STATE_RUNNING);
  EXPECT_EQ(SlopeOf("line"), 2);
}

TEST_F(Erasure, DescribeAndExportSayWhichModelsHoldRows) {
  const std::string rows = WriteFile("rows.csv", LineCsv(100, 2));
  for (const std::string learner : {"knn", "kernel_ridge", "mlp", "ridge"}) {
    Output({"train", rows, "--model", learner, "--target", "y", "--learner", learner});
    const auto says_so = [&](const std::string& text) {
      return text.find("holds training rows") != std::string::npos;
    };
    EXPECT_EQ(says_so(Output({"models", "describe", learner})), learner[0] == 'k') << learner;
    EXPECT_EQ(says_so(Fitctl({"models", "export", learner, Path(learner)}).err), learner[0] == 'k');
  }
}

}  // namespace
}  // namespace fitd
