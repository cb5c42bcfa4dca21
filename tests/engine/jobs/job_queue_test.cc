#include "engine/jobs/job_queue.h"

#include <thread>

#include "engine/jobs/job_main.h"
#include "engine/jobs/task_records.h"
#include "engine/store/migrations.h"
#include "engine/store/reasons.h"
#include "tests/support/registry_fixture.h"

namespace fitd {
namespace {

using testing::ElementsAre;

constexpr char kLine[] = "x,y\n1,3\n2,5\n3,7\n4,9\n";
const JobLimits kLimits{.memory_bytes = size_t{4} << 30};

class JobQueueTest : public RegistryFixture {
 protected:
  static v1::TrainRequest Request(const std::string& request_id = "") {
    v1::TrainRequest request;
    request.set_model("line");
    request.set_request_id(request_id);
    request.mutable_data()->mutable_file()->set_content(kLine);
    request.mutable_spec()->add_targets("y");
    request.mutable_spec()->set_learner("linear_regression");
    return request;
  }

  v1::Job Await(const std::string& id) {
    const auto forever = JobStatusTracker::Clock::time_point::max();
    return queue_.Follow(id, forever, [](const v1::Job&) { return true; }).value();
  }

  // Leaves the catalog as a server does that dies during this attempt.
  void PretendInterrupted(v1::Job job, int attempts) {
    job.set_attempts(attempts);
    FITD_ASSERT_OK(registry_->store.catalog->Transact([&](Transaction& transaction) {
      return UpdateJob(transaction, v1::JOB_STATE_RUNNING, job);
    }));
  }

  Catalog& catalog() { return *registry_->store.catalog; }
  std::optional<Lease> TryClaim(const std::string& lease, const JobQuotas& quotas) {
    return catalog()
        .Transact([&](Transaction& transaction) { return ClaimJob(transaction, lease, quotas); })
        .value();
  }

  Lease Claim(const std::string& lease) { return TryClaim(lease, {}).value(); }

  JobQueue queue_{*registry_};
};

TEST_F(JobQueueTest, ARequestIdStandsForOneRequestOfOneCaller) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(Request("once"), "ann"));
  v1::TrainRequest patient = Request("once");
  patient.mutable_wait()->set_seconds(9);
  EXPECT_EQ(queue_.Submit(patient, "ann")->id(), job.id());

  std::vector others(4, Request("once"));
  others[0].set_model("other");
  others[1].mutable_spec()->set_learner("ridge");
  others[2].mutable_data()->mutable_file()->mutable_content()->append("5,11\n");
  others[3].set_holdout_fraction(0);
  for (const v1::TrainRequest& other : others)
    EXPECT_EQ(ReasonOf(queue_.Submit(other, "ann").status()), "REQUEST_ID_REUSED");
  v1::CrossValidateRequest validation;
  validation.set_request_id("once");
  *validation.mutable_data() = patient.data();
  *validation.mutable_spec() = patient.spec();
  EXPECT_EQ(ReasonOf(queue_.Submit(validation, "ann").status()), "REQUEST_ID_REUSED");

  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job bobs, queue_.Submit(validation, "bob"));
  EXPECT_NE(bobs.id(), job.id());
  EXPECT_EQ(queue_.Submit(validation, "bob")->id(), bobs.id());
  EXPECT_EQ(queue_.List({})->jobs_size(), 2);
}

TEST_F(JobQueueTest, ARequestIdOfTheFirstSchemaOutlivesItsMigration) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(Request("once"), "ann"));
  FITD_ASSERT_OK(catalog().Transact([](Transaction& transaction) {
    return transaction.Define(
        "UPDATE jobs SET request_id = 'once'; ALTER TABLE jobs DROP COLUMN request_hash; " +
        std::string(Migrations()[1]));
  }));
  EXPECT_EQ(queue_.Submit(Request("once"), "ann")->id(), job.id());
  v1::TrainRequest other = Request("once");
  other.mutable_spec()->set_learner("ridge");
  EXPECT_EQ(ReasonOf(queue_.Submit(other, "ann").status()), "REQUEST_ID_REUSED");
  EXPECT_NE(queue_.Submit(Request("once"), "bob")->id(), job.id());
}

TEST_F(JobQueueTest, ARepeatedRequestYieldsOneJobAndOneVersion) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(Request("once")));
  EXPECT_EQ(queue_.Submit(Request("once"))->id(), job.id());
  queue_.Start(2, kLimits);
  const v1::ModelVersion version = Await(job.id()).model_version();
  EXPECT_NEAR(version.coefficients().at(1).estimate(), 2, 1e-12);
  EXPECT_EQ(version.provenance().job_id(), job.id());
  EXPECT_EQ(queue_.Submit(Request("once"))->model_version().version(), 1);
  queue_.Stop();
  EXPECT_EQ(queue_.List({})->jobs_size(), 1);
  EXPECT_EQ(CountBlobs(), 1) << "the model, and no temporary dataset";
}

TEST_F(JobQueueTest, ARefusedRequestLeavesNothing) {
  v1::TrainRequest request = Request();
  request.mutable_spec()->set_targets(0, "yy");
  EXPECT_TRUE(Refused(queue_.Submit(request), reason::kUnknownColumn, {"\"y\""}));
  request = Request();
  request.set_model("../line");
  request.mutable_data()->Clear();
  request.mutable_data()->set_dataset(Upload("", kLine)->name());
  EXPECT_TRUE(Refused(queue_.Submit(request), reason::kInvalidName));
  EXPECT_EQ(queue_.List({})->jobs_size(), 0);
  EXPECT_EQ(CountBlobs(), 0);
}

TEST_F(JobQueueTest, AJobHoldsItsDatasetUntilItIsCancelled) {
  FITD_ASSERT_OK(Upload("rows", kLine));
  v1::CrossValidateRequest request;
  request.mutable_data()->set_dataset("rows");
  request.mutable_spec()->add_targets("y");
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(request));
  EXPECT_TRUE(Refused(registry_->datasets.Delete("rows"), reason::kInUse, {job.id()}));
  EXPECT_TRUE(Refused(Upload("rows", "y\n1\n", /*replace=*/true), reason::kInUse));
  EXPECT_EQ(queue_.Cancel(job.id())->state(), v1::JOB_STATE_CANCELLED);
  FITD_ASSERT_OK(registry_->datasets.Delete("rows"));
}

TEST_F(JobQueueTest, AnInterruptedJobRunsAgainButNotForever) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job retried, queue_.Submit(Request()));
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job hopeless, queue_.Submit(Request()));
  PretendInterrupted(retried, 2);
  PretendInterrupted(hopeless, 3);
  queue_.Start(1, kLimits);
  EXPECT_EQ(Await(retried.id()).state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(Await(retried.id()).attempts(), 3);
  EXPECT_EQ(Await(hopeless.id()).error().reason(), "JOB_CRASHED");
  EXPECT_EQ(registry_->versions.List({})->model_versions_size(), 1);
}

TEST_F(JobQueueTest, ALeaseLapsesOnlyIfItIsNotRenewedAndThenCountsForNothing) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(Request()));
  const Lease lease = Claim("first");
  const auto renew = [&] {
    return *catalog().Transact([&](Transaction& transaction) { return Renew(transaction, lease); });
  };
  LeaseWatch watch;
  for (int check = 0; check < 30; ++check) {
    if (check % 10 == 0) {
      ASSERT_TRUE(renew());
    }
    ASSERT_TRUE(watch.Check(catalog())->empty());
  }
  for (int check = 0; check < 3; ++check) FITD_ASSERT_OK(watch.Check(catalog()));
  EXPECT_EQ(queue_.Get(job.id())->state(), v1::JOB_STATE_QUEUED);

  EXPECT_EQ(Claim("second").stored.job.attempts(), 2);
  EXPECT_FALSE(renew());
  FITD_ASSERT_OK(
      catalog().Transact([&](Transaction& transaction) { return GiveUp(transaction, lease); }));
  EXPECT_EQ(queue_.Get(job.id())->state(), v1::JOB_STATE_RUNNING);
}

TEST_F(JobQueueTest, PiecesAreDealtOnceReadInOrderAndFreedWithTheirLease) {
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(Request()));
  const Lease owner = Claim("owner");
  const auto assign = [&](const Lease& lease, std::vector<int64_t> done,
                          std::vector<std::string> results) {
    return AssignTasks(catalog(), lease, {"round", 3, 1, 1, 0, std::move(done), std::move(results)},
                       {})
        .value();
  };
  EXPECT_THAT(assign(owner, {}, {})->to_do, ElementsAre(0));
  EXPECT_THAT(assign(owner, {}, {})->to_do, ElementsAre(0)) << "as after a lost answer";
  const Lease helper = **catalog().Transact(
      [&](Transaction& transaction) { return ClaimHelp(transaction, "helper", job.id()); });
  EXPECT_THAT(assign(helper, {}, {})->to_do, ElementsAre(1));
  const Assignment ahead = *assign(helper, {1}, {"b"});
  EXPECT_THAT(ahead.to_do, ElementsAre(2));
  EXPECT_TRUE(ahead.results.empty());
  const Assignment waiting = *assign(owner, {0}, {"a"});
  EXPECT_TRUE(waiting.to_do.empty());
  EXPECT_THAT(waiting.results, ElementsAre("a", "b"));

  FITD_ASSERT_OK(catalog().Change("DELETE FROM leases WHERE id = 'helper'"));
  EXPECT_THAT(assign(owner, {}, {})->to_do, ElementsAre(2));
  EXPECT_FALSE(assign(helper, {2}, {"late"}).has_value());
  EXPECT_THAT(assign(owner, {2}, {"c"})->results, ElementsAre("a", "b", "c"));
  FITD_ASSERT_OK(queue_.Cancel(job.id()));
  EXPECT_TRUE(catalog().Query("SELECT 1 FROM pieces UNION ALL SELECT 1 FROM leases")->empty());
}

TEST_F(JobQueueTest, CallersTakeTurnsWhateverTheOrderOfTheirJobs) {
  for (const char* actor : {"ann", "ann", "ann", "ann", "bob", "bob", "cy"})
    FITD_ASSERT_OK(queue_.Submit(Request(), actor));
  std::vector<std::string> turns;
  while (const auto lease = TryClaim(std::to_string(turns.size()), {})) {
    turns.push_back(lease->stored.job.actor());
    FITD_ASSERT_OK(queue_.Cancel(lease->stored.job.id()));
    // Turns are told apart to the millisecond.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  EXPECT_THAT(turns, ElementsAre("ann", "bob", "cy", "ann", "bob", "ann", "ann"));
}

TEST_F(JobQueueTest, ACallersQuotaBoundsItsRunningJobs) {
  for (const char* actor : {"ann", "ann", "bob"}) FITD_ASSERT_OK(queue_.Submit(Request(), actor));
  const JobQuotas one{.running_per_caller = 1};
  const Lease first = TryClaim("a", one).value();
  EXPECT_EQ(TryClaim("b", one).value().stored.job.actor(), "bob");
  EXPECT_FALSE(TryClaim("c", one).has_value());
  FITD_ASSERT_OK(queue_.Cancel(first.stored.job.id()));
  EXPECT_EQ(TryClaim("c", one).value().stored.job.actor(), "ann");
}

TEST_F(JobQueueTest, NoCallerFillsTheQueue) {
  JobQueue small(*registry_, {.queued = 8});
  std::vector<int> taken;
  for (const char* actor : {"ann", "bob", "cy"}) {
    for (taken.push_back(0); small.Submit(Request(), actor).ok();) ++taken.back();
  }
  EXPECT_THAT(taken, ElementsAre(4, 2, 1));
  EXPECT_TRUE(Refused(small.Submit(Request(), "ann"), reason::kOverloaded, {"its share"}));
  JobQueue strict(*registry_, {.queued_per_caller = 2});
  FITD_ASSERT_OK(strict.Submit(Request(), "cy"));
  EXPECT_TRUE(Refused(strict.Submit(Request(), "cy"), reason::kOverloaded));
}

TEST_F(JobQueueTest, AFaultInTheRowsFailsTheJobAndStoresNothing) {
  v1::TrainRequest request = Request();
  request.mutable_spec()->set_learner("logistic_regression");
  request.mutable_data()->mutable_file()->set_content("x,y\n1,a\n2,a\n");
  queue_.Start(1, kLimits);
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Job job, queue_.Submit(request));
  EXPECT_EQ(Await(job.id()).error().reason(), "UNSUITABLE_DATA");
  queue_.Stop();
  EXPECT_EQ(CountBlobs() + folder_.CountFiles("drafts"), 0);
}

}  // namespace
}  // namespace fitd

// The queue starts this same program for each job.
int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == fitd::kRunJobFlag) fitd::RunJobProcess();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
