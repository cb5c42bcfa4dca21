#include <google/protobuf/util/message_differencer.h>

#include <csignal>

#include "tests/cluster/fixture.h"

namespace fitd {
namespace {

// Some seconds of work.
constexpr int kRounds = 10'000;

void ExpectSame(const google::protobuf::Message& a, const google::protobuf::Message& b) {
  std::string differences;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&differences);
  EXPECT_TRUE(differencer.Compare(a, b)) << differences;
}

TEST_F(Cluster, AnyReplicaShowsAJobsProgressAndCancelsIt) {
  const Node& a = Start("serve");
  const Node& b = Start("serve");
  const v1::Job job = Must(a.client->StartJob(BoostingOnNoise(*a.client, kEndlessRounds)));
  EXPECT_EQ(Must(b.client->GetJob(job.id())).state(), v1::JOB_STATE_QUEUED);
  const Node& worker = Start("work");
  AwaitProgress(b, job.id());
  EXPECT_NE(Must(b.client->ListJobs()).at(0).stage(), "");
  EXPECT_EQ(Must(b.client->CancelJob(job.id())).state(), v1::JOB_STATE_CANCELLED);
  EXPECT_TRUE(Eventually([&] { return worker.process.Jobs().empty(); }));
  EXPECT_EQ(TrainLineOn(a, 1).version(), 1);
}

TEST_F(Cluster, AStoppedWorkerHandsItsJobOnAtOnce) {
  const Node& replica = Start("serve");
  Node& leaving = Start("work");
  const v1::Job job =
      Must(replica.client->StartJob(BoostingOnNoise(*replica.client, kEndlessRounds)));
  AwaitProgress(replica, job.id());
  leaving.process.Signal(SIGTERM);
  EXPECT_EQ(leaving.process.Wait().status, 0);
  const v1::Job after = Must(replica.client->GetJob(job.id()));
  EXPECT_EQ(after.state(), v1::JOB_STATE_QUEUED);
  EXPECT_EQ(after.attempts(), 0);
}

// Its job's process runs on, so the worker wakes with a finished model in hand. A worker that is
// killed differs only in never waking.
TEST_F(Cluster, APausedWorkerLosesItsJobAndCannotStoreASecondVersion) {
  const Node& replica = Start("serve");
  Node& sleeper = Start("work");
  const v1::Job job = Must(replica.client->StartJob(BoostingOnNoise(*replica.client, kRounds)));
  AwaitProgress(replica, job.id());
  sleeper.process.Freeze();
  Start("work");
  const v1::Job ended = Must(replica.client->WatchJob(job.id()));
  EXPECT_EQ(ended.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(ended.attempts(), 2);
  sleeper.process.Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] { return sleeper.HasLogged("stopped here"); }));
  EXPECT_EQ(Must(replica.client->ListVersions("slow")).size(), 1);
  Must(replica.client->ExportVersion("slow"));
}

TEST_F(Cluster, AJobOutlastsTheDatabaseAndTheReplicaThatAcceptedIt) {
  Node& accepting = Start("serve");
  const Node& other = Start("serve");
  const Node& worker = Start("work");
  const v1::Job job = Must(accepting.client->StartJob(BoostingOnNoise(*other.client, kRounds)));
  accepting.process.Signal(SIGKILL);
  AwaitProgress(other, job.id());
  Postgres().Kill();
  EXPECT_TRUE(Eventually([&] { return worker.HasLogged("waits"); }));
  Postgres().Start();
  // While one call finds out that the database is back, the others are still refused.
  EXPECT_TRUE(Eventually([&] { return other.client->GetJob(job.id()).ok(); }));
  const v1::Job ended = Must(other.client->WatchJob(job.id()));
  EXPECT_EQ(ended.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(ended.attempts(), 1);
  EXPECT_EQ(Must(other.client->ListVersions("slow")).size(), 1);
}

class Spreading : public Cluster {
 protected:
  void SetUp() override {
    Cluster::SetUp();
    replica_ = &Start("serve");
    BoostingOnNoise(*replica_->client, 1);
    BoostingOnNoise(fitd(), 1);
  }

  Words OnCluster(Words words) const {
    words.insert(words.end(), {"--server", replica_->address});
    return words;
  }

  const Node* replica_ = nullptr;
};

TEST_F(Spreading, GivesTheSameModelsAndScoresAsOneMachine) {
  const Node& one = Start("work");
  const Node& another = Start("work", {"--threads", "2"});
  const Words searches[] = {
      {"dataset:noise", "--target", "y", "--param", "early_stopping_rounds=0", "--space",
       "num_leaves=4,8,16", "--space", "n_estimators=100,300"},
      {"dataset:noise", "--target", "y", "--search", "bayes", "--trials", "6", "--space",
       "learning_rate=0.01..1"},
      {"dataset:noise", "--target", "y", "--learner", "ridge", "--space", "alpha=0.1,10,1000"},
      {"dataset:noise", "--learner", "kmeans", "--space", "n_clusters=2,5", "--folds", "2"},
      {kPenguins, "--target", "species", "--learner", "knn", "--space", "n_neighbors=1,5,5000"},
      {kPenguins, "--target", "species", "--learner", "sgd", "--space", "loss=log_loss,hinge"}};
  for (Words words : searches) {
    const Words validation = [&] {
      Words own = {"cross-validate", "--json"};
      own.insert(own.end(), words.begin(), words.end());
      return own;
    }();
    words.insert(words.begin(), {"train", "--model", "m"});
    Output(words);
    Output(OnCluster(words));
    EXPECT_TRUE(Must(fitd().ExportVersion("m")) == Must(replica_->client->ExportVersion("m")))
        << testing::PrintToString(words);
    if (words[3] != kPenguins) continue;
    ExpectSame(Json<v1::CrossValidation>(validation),
               Json<v1::CrossValidation>(OnCluster(validation)));
  }
  EXPECT_TRUE(one.HasLogged("gets help") || another.HasLogged("gets help"));
}

TEST_F(Spreading, AutoMlTakesItsCandidatesFromSeveralWorkersInTime) {
  const Node& one = Start("work");
  const Node& another = Start("work");
  const auto start = std::chrono::steady_clock::now();
  const auto version =
      Json<v1::ModelVersion>(OnCluster({"train", kPenguins, "--model", "m", "--target", "species",
                                        "--learner", "auto", "--time-limit", "4", "--json"}));
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(20));
  EXPECT_GT(version.trials_size(), 2);
  EXPECT_GT(version.holdout().metrics().at("accuracy"), 0.9);
  EXPECT_TRUE(one.HasLogged("gets help") || another.HasLogged("gets help"));
  EXPECT_TRUE(
      Eventually([&] { return one.process.Jobs().empty() && another.process.Jobs().empty(); }));
}

TEST_F(Spreading, OutlastsTheDeathOfAHelperOrOfTheOwner) {
  v1::CrossValidateRequest request;
  *request.mutable_data() = client::DatasetData("noise");
  *request.mutable_spec() = BoostingOnNoise(fitd(), kRounds / 5).spec();
  request.set_predictions(true);
  const v1::Job alone = Must(fitd().WatchJob(Must(fitd().StartJob(request)).id()));
  for (const bool helper_dies : {true, false}) {
    Node& owner = Start("work");
    const v1::Job job = Must(replica_->client->StartJob(request));
    AwaitProgress(*replica_, job.id());
    Node& helper = Start("work");
    ASSERT_TRUE(Eventually([&] { return !helper.process.Jobs().empty(); }));
    (helper_dies ? helper : owner).process.Signal(SIGKILL);
    const v1::Job ended = Must(replica_->client->WatchJob(job.id()));
    ExpectSame(ended.cross_validation(), alone.cross_validation());
    EXPECT_EQ(ended.attempts(), helper_dies ? 1 : 2);
    owner.process.Signal(SIGKILL);
  }
}

}  // namespace
}  // namespace fitd
