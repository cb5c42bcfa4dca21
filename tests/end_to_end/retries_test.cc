// What the client sends again and what it does not, against a server that fails on cue.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <mutex>
#include <sstream>

#include "fitd/v1/model_service.grpc.pb.h"
#include "fitd/v1/registry_service.grpc.pb.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using grpc::ServerContext;

// Every call is counted, and the first `failures` of them fail with `code`.
struct Script {
  grpc::Status Next() {
    return ++calls <= failures ? grpc::Status(code, "on cue") : grpc::Status::OK;
  }

  std::atomic<int> calls = 0;
  std::atomic<int> failures = 0;
  std::atomic<grpc::StatusCode> code = grpc::UNAVAILABLE;
};

class ScriptedModels : public v1::ModelService::Service {
 public:
  explicit ScriptedModels(Script& script) : script_(script) {}

  grpc::Status Predict(ServerContext*, const v1::PredictRequest*, v1::PredictResponse*) override {
    return script_.Next();
  }

  grpc::Status Train(ServerContext*, const v1::TrainRequest* request, v1::TrainResponse*) override {
    const std::lock_guard lock(mutex_);
    request_ids_.push_back(request->request_id());
    return script_.Next();
  }

  grpc::Status Retrain(ServerContext*, const v1::RetrainRequest*, v1::RetrainResponse*) override {
    return script_.Next();
  }

  // Three pages of one learner each, named by the token that asked for it.
  grpc::Status ListLearners(ServerContext*, const v1::ListLearnersRequest* request,
                            v1::ListLearnersResponse* response) override {
    response->add_learners()->set_name(request->page_token());
    if (request->page_token() != "++") response->set_next_page_token(request->page_token() + "+");
    return script_.Next();
  }

  std::vector<std::string> request_ids() {
    const std::lock_guard lock(mutex_);
    return request_ids_;
  }

 private:
  Script& script_;
  std::mutex mutex_;
  std::vector<std::string> request_ids_;
};

class ScriptedRegistry : public v1::RegistryService::Service {
 public:
  explicit ScriptedRegistry(Script& script) : script_(script) {}

  grpc::Status SetAlias(ServerContext*, const v1::SetAliasRequest*,
                        v1::SetAliasResponse*) override {
    return script_.Next();
  }
  grpc::Status RollbackAlias(ServerContext*, const v1::RollbackAliasRequest*,
                             v1::RollbackAliasResponse*) override {
    return script_.Next();
  }
  grpc::Status DeleteVersions(ServerContext*, const v1::DeleteVersionsRequest*,
                              v1::DeleteVersionsResponse*) override {
    return script_.Next();
  }
  grpc::Status PruneVersions(ServerContext*, const v1::PruneVersionsRequest*,
                             v1::PruneVersionsResponse*) override {
    return script_.Next();
  }
  grpc::Status TagVersion(ServerContext*, const v1::TagVersionRequest*,
                          v1::TagVersionResponse*) override {
    return script_.Next();
  }
  grpc::Status ImportVersion(ServerContext*, grpc::ServerReader<v1::ImportVersionRequest>*,
                             v1::ImportVersionResponse*) override {
    return script_.Next();
  }
  grpc::Status ExportVersion(ServerContext*, const v1::ExportVersionRequest*,
                             grpc::ServerWriter<v1::ExportVersionResponse>* writer) override {
    v1::ExportVersionResponse piece;
    piece.set_content("piece");
    writer->Write(piece);
    return script_.Next();
  }

 private:
  Script& script_;
};

// Every other method, which can only fail.
class ScriptedRest : public grpc::CallbackGenericService {
 public:
  explicit ScriptedRest(Script& script) : script_(script) {}

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext*) override {
    struct Reactor : grpc::ServerGenericBidiReactor {
      void OnDone() override { delete this; }
    };
    auto* reactor = new Reactor;
    const grpc::Status status = script_.Next();
    reactor->Finish(status.ok() ? grpc::Status(grpc::INTERNAL, "off script") : status);
    return reactor;
  }

 private:
  Script& script_;
};

class Retries : public testing::Test {
 protected:
  Retries() {
    int port = 0;
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                  .RegisterService(&models_)
                  .RegisterService(&registry_)
                  .RegisterCallbackGenericService(&rest_)
                  .BuildAndStart();
    address_ = fmt::format("127.0.0.1:{}", port);
  }

  client::Client Patient() const {
    return client::Client(address_, {.retry_for = absl::Minutes(1)});
  }

  Script script_;
  ScriptedModels models_{script_};
  ScriptedRegistry registry_{script_};
  ScriptedRest rest_{script_};
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

TEST_F(Retries, AHarmlessCallIsRepeatedWhileTheServerIsUnavailable) {
  script_.failures = 2;
  FITD_ASSERT_OK(Patient().Predict("m", {}));
  EXPECT_EQ(script_.calls, 3);
}

TEST_F(Retries, OtherErrorsAreFinal) {
  script_.failures = 1;
  script_.code = grpc::INTERNAL;
  EXPECT_EQ(Patient().Predict("m", {}).status(), absl::InternalError("on cue"));
  EXPECT_EQ(script_.calls, 1);
}

TEST_F(Retries, TheyEndWithThePatienceOrTheTimeout) {
  script_.failures = 1'000'000;
  const absl::Duration brief = absl::Milliseconds(200);
  EXPECT_TRUE(absl::IsUnavailable(
      client::Client(address_, {.retry_for = brief}).Predict("m", {}).status()));
  EXPECT_FALSE(Patient().WithTimeout(brief).Predict("m", {}).ok());
  EXPECT_LE(script_.calls, 8);
}

TEST_F(Retries, TrainIsRepeatedUnderOneRequestId) {
  script_.failures = 1;
  FITD_ASSERT_OK(Patient().StartJob(v1::TrainRequest()));
  FITD_ASSERT_OK(Patient().StartJob(v1::TrainRequest()));
  const std::vector<std::string> ids = models_.request_ids();
  ASSERT_EQ(ids.size(), 3);
  EXPECT_EQ(ids[0], ids[1]);
  EXPECT_NE(ids[1], ids[2]);
}

TEST_F(Retries, ChangesToTheRegistryAreSentOnce) {
  script_.failures = 1'000'000;
  std::istringstream file("bytes");
  EXPECT_FALSE(Patient().SetAlias("m", "prod").ok());
  EXPECT_FALSE(Patient().RollbackAlias("m@prod").ok());
  EXPECT_FALSE(Patient().DeleteVersions("m:1").ok());
  EXPECT_FALSE(Patient().ImportVersion("m", client::Source::Stream(file)).ok());
  EXPECT_EQ(script_.calls, 4);
}

TEST_F(Retries, AChangeIsRepeatedOnlyIfTwiceDoesNoMoreThanOnce) {
  const client::Client server = Patient();
  script_.failures = 1;
  // The argument is the result of the call whose attempts are counted.
  const auto attempts = [&](const auto&) { return script_.calls.exchange(0); };
  EXPECT_EQ(attempts(server.Retrain({})), 2);
  EXPECT_EQ(attempts(server.TagVersion({})), 2);
  EXPECT_EQ(attempts(server.EnableLog("m", {})), 2);
  EXPECT_EQ(attempts(server.DisableLog("m")), 2);
  EXPECT_EQ(attempts(server.EraseKeys("m", {"k"})), 2);
  EXPECT_EQ(attempts(server.PruneVersions("m", {.keep = 1, .dry_run = true})), 2);
  EXPECT_EQ(attempts(server.PruneDataset("d", {.keep = 1, .dry_run = true})), 2);

  std::istringstream file("bytes");
  EXPECT_EQ(attempts(server.DisableLog("m", /*delete_rows=*/true)), 1);
  EXPECT_EQ(attempts(server.PruneVersions("m", {.keep = 1})), 1);
  EXPECT_EQ(attempts(server.PruneDataset("d", {.keep = 1})), 1);
  EXPECT_EQ(attempts(server.SaveLogAsDataset({})), 1);
  EXPECT_EQ(attempts(server.RecordOutcomes("m", {})), 1);
  EXPECT_EQ(attempts(server.AppendDataset("d", client::Source::Stream(file))), 1);
}

TEST_F(Retries, ABrokenExportStartsOver) {
  script_.failures = 1;
  EXPECT_EQ(Must(Patient().ExportVersion("m")), "piece");
}

TEST_F(Retries, AListGathersEachPageOnce) {
  script_.failures = 1;
  std::vector<std::string> names;
  for (const v1::Learner& learner : Must(Patient().ListLearners())) names.push_back(learner.name());
  EXPECT_THAT(names, testing::ElementsAre("", "+", "++"));
}

}  // namespace
}  // namespace fitd
