// Tokens, roles and prefixes at every door.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.pb.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "client/connection.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "inference/inference.pb.h"
#include "server/tokens.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

namespace reflection = grpc::reflection::v1alpha;
using google::protobuf::Message;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

const std::string kReader(24, 'r');
const std::string kTrainer(24, 't');
const std::string kAdmin(24, 'a');
const std::string kTeam(24, 'b');
const std::string kTokens = "app predict " + kReader + "\nci train " + kTrainer + "\nops admin " +
                            kAdmin + "\nbilling admin " + kTeam + " billing-\n";
// From none and a wrong one up, so that a role's first token is at its position.
const std::string kLadder[] = {"", std::string(24, 'x'), kReader, kTrainer, kAdmin};
constexpr size_t kOpen = 0;
constexpr size_t kPredict = 2;
constexpr size_t kTrain = 3;
constexpr size_t kAdminOnly = 4;

size_t LeastTokenFor(const std::string& method) {
  const std::set<std::string> open = {"Check", "Watch", "ServerLive", "ServerReady"};
  const std::set<std::string> predict = {"Predict",        "PredictStream",        "ListLearners",
                                         "ModelInfer",     "ModelReady",           "ModelMetadata",
                                         "ServerMetadata", "ServerReflectionInfo", "GetCaller"};
  const std::set<std::string> admin = {"SetAlias",       "RollbackAlias", "DeleteAlias",
                                       "DeleteVersions", "Backup",        "EnableLog",
                                       "DisableLog",     "EraseKeys",     "PruneVersions"};
  return open.contains(method)      ? kOpen
         : predict.contains(method) ? kPredict
         : admin.contains(method)   ? kAdminOnly
                                    : kTrain;
}

struct RouteRule {
  size_t least;
  int with_prefix;  // The status for an admin whose prefix covers none of the names in the request.
  std::string body;
};

const std::string kTensors =
    R"({"inputs": [{"name": "x", "datatype": "FP64", "shape": [1], "data": [1]}]})";
const std::map<std::string, RouteRule> kRouteRules = {
    {"GET /", {kOpen, 200}},
    {"GET /v2/health/live", {kOpen, 200}},
    {"GET /v2/health/ready", {kOpen, 200}},

    {"GET /metrics", {kPredict, 200}},
    {"GET /openapi.json", {kPredict, 200}},
    {"GET /v1/caller", {kPredict, 200}},
    {"GET /v1/learners", {kPredict, 200}},
    {"POST /v1/models/{model}:predict", {kPredict, 403, R"({"rows": [{"x": 1}]})"}},
    {"POST /v1/models/{model}:batchPredict", {kPredict, 403, "x\n1\n"}},
    {"GET /v2", {kPredict, 200}},
    {"GET /v2/models/{model}", {kPredict, 403}},
    {"GET /v2/models/{model}/ready", {kPredict, 403}},
    {"POST /v2/models/{model}/infer", {kPredict, 403, kTensors}},
    {"GET /v2/models/{model}/versions/{version}", {kPredict, 403}},
    {"GET /v2/models/{model}/versions/{version}/ready", {kPredict, 403}},
    {"POST /v2/models/{model}/versions/{version}/infer", {kPredict, 403, kTensors}},

    {"GET /v1/datasets", {kTrain, 200}},
    {"POST /v1/datasets", {kTrain, 200, "x\n1\n"}},
    {"GET /v1/datasets/{name}", {kTrain, 403}},
    {"PUT /v1/datasets/{name}", {kTrain, 403}},
    {"DELETE /v1/datasets/{name}", {kTrain, 403}},
    {"POST /v1/datasets/{name}:append", {kTrain, 403}},
    {"POST /v1/datasets/{name}:prune", {kTrain, 403}},
    {"GET /v1/jobs", {kTrain, 200}},
    {"GET /v1/jobs/{id}", {kTrain, 403}},
    {"DELETE /v1/jobs/{id}", {kTrain, 403}},
    {"GET /v1/jobs/{id}:watch", {kTrain, 403}},
    {"POST /v1/jobs/{id}:cancel", {kTrain, 403}},
    {"GET /v1/overview", {kTrain, 200}},
    {"GET /v1/models", {kTrain, 200}},
    {"POST /v1/models:crossValidate", {kTrain, 403, R"({"data": {"dataset": "birds"}})"}},
    {"GET /v1/models/{model}", {kTrain, 403}},
    {"POST /v1/models/{model}:train", {kTrain, 403}},
    {"POST /v1/models/{model}:evaluate", {kTrain, 403}},
    {"POST /v1/models/{model}:evaluateFile", {kTrain, 403}},
    {"GET /v1/models/{model}:history", {kTrain, 403}},
    {"GET /v1/models/{model}:experiment", {kTrain, 403}},
    {"GET /v1/models/{model}:drift", {kTrain, 403}},
    {"GET /v1/models/{model}:export", {kTrain, 403}},
    {"POST /v1/models/{model}:import", {kTrain, 403}},
    {"POST /v1/models/{model}:retrain", {kTrain, 403}},
    {"POST /v1/models/{model}:tag", {kTrain, 403}},
    {"GET /v1/models:compare", {kTrain, 400}},  // It names no model.
    {"GET /v1/models/{model}:performance", {kTrain, 403}},
    {"GET /v1/logs/{model}", {kTrain, 403}},
    {"POST /v1/logs/{model}:outcomes", {kTrain, 403}},
    {"POST /v1/logs/{model}:lookUp", {kTrain, 403}},
    {"POST /v1/logs/{model}:toDataset", {kTrain, 403}},

    {"DELETE /v1/models/{model}", {kAdminOnly, 403}},
    {"POST /v1/models/{model}:promote", {kAdminOnly, 403}},
    {"POST /v1/models/{model}:rollback", {kAdminOnly, 403}},
    {"POST /v1/models/{model}:unalias", {kAdminOnly, 403}},
    {"POST /v1/models/{model}:prune", {kAdminOnly, 403}},
    {"POST /v1/logs/{model}:enable", {kAdminOnly, 403}},
    {"POST /v1/logs/{model}:disable", {kAdminOnly, 403}},
    {"POST /v1/logs/{model}:erase", {kAdminOnly, 403}},
    {"GET /v1/backup", {kAdminOnly, 403}}};

std::string Bearer(const std::string& token) {
  return token.empty() ? "" : "Authorization: Bearer " + token + "\r\n";
}

class Access : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer({"--tokens-file", WriteFile("tokens", kTokens), "--log-level", "debug"}, {kAdmin});
    TrainLine(2);
  }

  void TearDown() override {
    for (const std::string& token : {kReader, kTrainer, kAdmin, kTeam, kLadder[1]})
      EXPECT_THAT(server().err(), Not(HasSubstr(token)));
    EndToEnd::TearDown();
  }

  client::Client As(const std::string& token) const {
    return client::Client(fitd().address(), {.credentials = {token}});
  }

  // Any method, of whatever kind, with one request.
  absl::Status CallOnce(const std::string& token, const Message& request, Message& response) const {
    const client::Connection connection(fitd().address(), {token});
    client::Stream stream(connection, *request.GetDescriptor(), absl::Minutes(1));
    do {
      if (stream.writable()) stream.Write(request, /*last=*/true);
    } while (stream.Wait(response) != client::Stream::Event::kEnded);
    return stream.status();
  }

  void Reload(const std::string& tokens, const std::string& logged) {
    WriteFile("tokens", tokens);
    server().Signal(SIGHUP);
    ASSERT_TRUE(Eventually([&] { return server().err().find(logged) != std::string::npos; }));
  }
};

TEST_F(Access, EveryMethodThatTheServerListsNeedsItsRole) {
  inference::ServerLiveRequest::descriptor();  // Links the protocol's descriptors in.
  reflection::ServerReflectionRequest list;
  list.set_list_services("");
  reflection::ServerReflectionResponse services;
  FITD_ASSERT_OK(CallOnce(kReader, list, services));
  int methods = 0;
  for (const auto& listed : services.list_services_response().service()) {
    const auto* service =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(listed.name());
    ASSERT_NE(service, nullptr) << listed.name();
    for (int i = 0; i < service->method_count(); ++i, ++methods) {
      const google::protobuf::MethodDescriptor& method = *service->method(i);
      auto& factory = *google::protobuf::MessageFactory::generated_factory();
      const std::unique_ptr<Message> response(factory.GetPrototype(method.output_type())->New());
      for (size_t rank = 0; rank < std::size(kLadder); ++rank) {
        const absl::Status status =
            CallOnce(kLadder[rank], *factory.GetPrototype(method.input_type()), *response);
        const bool allowed = rank >= LeastTokenFor(method.name());
        EXPECT_EQ(absl::IsUnauthenticated(status), !allowed && rank < kPredict)
            << method.name() << ' ' << rank << ' ' << status;
        EXPECT_EQ(absl::IsPermissionDenied(status), !allowed && rank >= kPredict)
            << method.name() << ' ' << rank << ' ' << status;
      }
    }
  }
  EXPECT_GE(methods, 50);
}

TEST_F(Access, ReflectionDescribesTheDetailsOfErrors) {
  reflection::ServerReflectionRequest request;
  request.set_file_containing_symbol("google.rpc.ErrorInfo");
  reflection::ServerReflectionResponse response;
  FITD_ASSERT_OK(CallOnce(kReader, request, response));
  google::protobuf::FileDescriptorProto file;
  ASSERT_TRUE(file.ParseFromString(response.file_descriptor_response().file_descriptor_proto(0)));
  google::protobuf::DescriptorPool pool;
  ASSERT_NE(pool.BuildFile(file), nullptr);
  EXPECT_EQ(pool.FindFieldByName("google.rpc.ErrorInfo.reason")->number(), 1);
}

TEST_F(Access, EveryRouteThatTheServerDescribesNeedsItsRole) {
  Must(fitd().UploadDataset("birds", client::Source::File(kPenguins)));
  const auto described =
      nlohmann::json::parse(Http("GET", "/openapi.json", "", Bearer(kReader)).body);
  size_t routes = 0;
  for (const auto& item : described.at("paths").items()) {
    for (const auto& operation : item.value().items()) {
      // An earlier route may have deleted the job.
      if (Must(fitd().ListJobs()).empty()) TrainLine(2);
      const std::string path =
          absl::StrReplaceAll(item.key(), {{"{model}", "line"},
                                           {"{version}", "1"},
                                           {"{name}", "birds"},
                                           {"{id}", Must(fitd().ListJobs()).at(0).id()}});
      const std::string method = absl::AsciiStrToUpper(operation.key());
      const std::string route = method + ' ' + item.key();
      SCOPED_TRACE(route);
      ASSERT_TRUE(kRouteRules.contains(route));
      const RouteRule& rule = kRouteRules.at(route);
      const auto status = [&](const std::string& token) {
        return Http(method, path, rule.body, Bearer(token)).status;
      };
      EXPECT_EQ(status(kTeam), rule.with_prefix);
      for (size_t rank = 0; rank < std::size(kLadder); ++rank) {
        if (rank < rule.least) {
          EXPECT_EQ(status(kLadder[rank]), rank < kPredict ? 401 : 403) << rank;
        } else if (rule.least <= kPredict) {
          EXPECT_EQ(status(kLadder[rank]), 200) << rank;
        } else {
          EXPECT_THAT(status(kLadder[rank]), testing::AnyOf(200, 400, 404)) << rank;
        }
      }
      ++routes;
    }
  }
  EXPECT_EQ(routes, kRouteRules.size());
  EXPECT_THAT(Http("GET", "/nothing").head, HasSubstr("WWW-Authenticate: Bearer"));
  EXPECT_EQ(Http("GET", "/v2/health/live").status, 200);
  EXPECT_EQ(Http("GET", "/v2/health/ready").status, 200);
  EXPECT_EQ(Http("GET", "/v2", "", "authorization: bearer  " + kReader + "\r\n").status, 200);
  EXPECT_EQ(Http("GET", "/v2", "", Bearer(kReader.substr(1))).status, 401);
}

TEST_F(Access, AStrangersBodyIsRefusedBeforeItIsSent) {
  const HttpConnection connection(http_address());
  connection.Send(HttpHead("POST", "/v1/models/line:predict", 50'000'000));
  EXPECT_EQ(connection.Receive().status, 401);
}

TEST_F(Access, ACallerLearnsItsRights) {
  const v1::GetCallerResponse reader = Must(As(kReader).GetCaller());
  EXPECT_EQ(reader.actor(), "app");
  EXPECT_EQ(reader.role(), "predict");
  EXPECT_THAT(reader.operations(),
              testing::AllOf(testing::Contains("Predict"), Not(testing::Contains("Train"))));
  const v1::GetCallerResponse team = Must(As(kTeam).GetCaller());
  EXPECT_EQ(team.prefix(), "billing-");
  EXPECT_THAT(team.operations(), testing::Contains("SetAlias"));
}

TEST_F(Access, APrefixHidesEveryOtherName) {
  const client::Client team = As(kTeam);
  Must(fitd().UploadDataset("birds", client::Source::File(kPenguins)));
  const v1::Job foreign = Must(fitd().ListJobs()).at(0);
  const v1::Spec spec = client::MakeSpec("y", "linear_regression");
  const v1::Data rows = client::FileData(LineCsv(20, 3));
  Must(team.Train("billing-line", rows, spec));
  Must(team.CrossValidate(rows, spec));
  Must(team.UploadDataset("billing-birds", client::Source::File(kPenguins)));
  Must(team.SetAlias("billing-line", "prod"));

  v1::TrainRequest continued;
  continued.set_model("billing-copy");
  continued.set_parent("line");
  *continued.mutable_data() = rows;
  v1::TrainRequest replayed;
  replayed.set_model("billing-copy");
  replayed.set_request_id(foreign.request_id());
  *replayed.mutable_data() = rows;
  *replayed.mutable_spec() = spec;
  const auto ignore = [](const client::Predictions&) { return absl::OkStatus(); };
  const auto file = [] { return client::Source::File(kPenguins); };
  int position = 0;
  for (const absl::Status& status :
       {team.Predict("line", rows).status(),
        team.Predict("billing-line", client::DatasetData("birds")).status(),
        team.PredictDataset("billing-line", "birds", ignore),
        team.PredictFile("line", file(), ignore),
        team.Evaluate("line", rows).status(),
        team.Evaluate("billing-line", client::DatasetData("birds")).status(),
        team.EvaluateFile("line", file()).status(),
        team.Train("line", rows, spec).status(),
        team.Train("billing-line", client::DatasetData("birds"), spec).status(),
        team.Train(continued).status(),
        team.CrossValidate(client::DatasetData("birds"), spec).status(),
        team.UploadDataset("other", file()).status(),
        team.GetDataset("birds").status(),
        team.DeleteDataset("birds"),
        team.GetJob(foreign.id()).status(),
        team.WatchJob(foreign.id()).status(),
        team.CancelJob(foreign.id()).status(),
        team.GetVersion("line").status(),
        team.ListVersions("line").status(),
        team.ListModels("line").status(),
        team.DeleteVersions("line:1").status(),
        team.ExportVersion("line").status(),
        team.ImportVersion("line", file()).status(),
        team.SetAlias("line", "prod").status(),
        team.RollbackAlias("line@prod").status(),
        team.DeleteAlias("line@prod").status(),
        team.ListAliasHistory("line").status(),
        team.Backup(Path("backup")).status()}) {
    EXPECT_TRUE(Refused(status, reason::kNotAllowed)) << "call " << position;
    ++position;
  }
  EXPECT_THAT(Must(team.ListVersions()), SizeIs(1));
  EXPECT_THAT(Must(team.ListModels()), SizeIs(1));
  EXPECT_THAT(Must(team.ListDatasets()), SizeIs(1));
  EXPECT_THAT(Must(team.ListJobs()), SizeIs(2));
  EXPECT_EQ(MessageOf(team.GetVersion("billing-nothing-like-it").status()),
            R"(there is no model "billing-nothing-like-it")");
  EXPECT_EQ(Must(team.Train(replayed)).name(), "billing-copy") << "each caller has its own ids";
}

TEST_F(Access, APrefixAppliesToEveryNameInACallOnLogsOrVersions) {
  const client::Client team = As(kTeam);
  const v1::Data rows = client::FileData(LineCsv(20, 3));
  const v1::Data birds = client::DatasetData("birds");
  const auto file = [] { return client::Source::File(kPenguins); };
  v1::LogSettings settings;
  settings.set_key("id");
  Must(fitd().UploadDataset("birds", file()));
  Must(fitd().EnableLog("line", settings));
  Must(team.Train("billing-line", rows, client::MakeSpec("y", "linear_regression")));
  Must(team.EnableLog("billing-line", settings));
  const auto retrain = [&](const std::string& model, const v1::Data& data) {
    v1::RetrainRequest request;
    request.set_model(model);
    *request.mutable_data() = data;
    return team.Retrain(request).status();
  };
  const auto save = [&](const std::string& model, const std::string& dataset) {
    v1::SaveLogAsDatasetRequest request;
    request.set_model(model);
    request.set_dataset(dataset);
    return team.SaveLogAsDataset(request).status();
  };
  v1::TagVersionRequest tag;
  tag.set_model("line");
  tag.set_note("mine");
  v1::ListVersionsRequest trained_on_birds;
  trained_on_birds.set_dataset("birds");
  int position = 0;
  for (const absl::Status& status :
       {team.EnableLog("line", settings).status(),
        team.DisableLog("line").status(),
        team.GetLog("line").status(),
        team.RecordOutcomes("line", rows).status(),
        team.RecordOutcomesFile("line", file()).status(),
        team.RecordOutcomes("billing-line", birds).status(),
        team.GetPerformance("line").status(),
        team.LookUpKey("line", "k").status(),
        team.EraseKeys("line", {"k"}).status(),
        save("line", "billing-seen"),
        save("billing-line", "seen"),
        retrain("line", rows),
        retrain("billing-line", birds),
        team.TagVersion(tag).status(),
        team.FindVersions(trained_on_birds).status(),
        team.CompareVersions({"billing-line", "line"}).status(),
        team.PruneVersions("line", {.keep = 1}).status(),
        team.AppendDataset("birds", file()).status(),
        team.GetDataset("birds:1").status(),
        team.ListDatasetVersions("birds").status(),
        team.PruneDataset("birds", {.keep = 1}).status(),
        team.ImportModel("billing-guest", file(), {.reference = "birds"}).status()}) {
    EXPECT_TRUE(Refused(status, reason::kNotAllowed)) << "call " << position;
    ++position;
  }
}

TEST_F(Access, ATeamSeesOnlyTheMetricsOfItsOwnModels) {
  Must(As(kTeam).Train("billing-line", client::FileData(LineCsv(20, 3)),
                       client::MakeSpec("y", "linear_regression")));
  for (const char* model : {"line", "billing-line"}) SlopeOf(model);
  EXPECT_THAT(Http("GET", "/metrics", "", Bearer(kReader)).body, HasSubstr("model=\"line\""));
  std::istringstream page(Http("GET", "/metrics", "", Bearer(kTeam)).body);
  int series = 0;
  for (std::string line; std::getline(page, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    EXPECT_THAT(line, HasSubstr("model=\"billing-line\""));
    ++series;
  }
  EXPECT_GT(series, 0);
}

TEST_F(Access, ARetrainingThatMayPromoteNeedsTheRoleAdmin) {
  Must(fitd().SetAlias("line:1", "prod"));
  v1::RetrainRequest request;
  request.set_model("line@prod");
  *request.mutable_data() = client::FileData(LineCsv(200, 3));
  Must(As(kTrainer).Retrain(request));
  request.set_promote_if_better(true);
  EXPECT_TRUE(Refused(As(kTrainer).Retrain(request), reason::kNotAllowed, {"admin"}));
  EXPECT_EQ(SlopeOf("line@prod"), 2);
  Must(As(kAdmin).Retrain(request));
  EXPECT_EQ(SlopeOf("line@prod"), 3);
  EXPECT_EQ(Must(fitd().ListAliasHistory("line")).at(0).actor(), "ops");
}

TEST_F(Access, APredictTokenCannotReadADatasetThroughAModel) {
  std::istringstream csv(LineCsv(5, 1));
  Must(fitd().UploadDataset("secret", client::Source::Stream(csv)));
  EXPECT_TRUE(
      Refused(As(kReader).Predict("line", client::DatasetData("secret")), reason::kNotAllowed));
  EXPECT_EQ(Must(As(kTrainer).Predict("line", client::DatasetData("secret"))).rows(), 5);
}

TEST_F(Access, ChangesRecordWhoMadeThem) {
  const client::Client trainer = As(kTrainer + "\n");
  EXPECT_EQ(Must(trainer.Train("line", client::FileData(LineCsv(20, 3)),
                               client::MakeSpec("y", "baseline")))
                .actor(),
            "ci");
  std::istringstream file(Must(trainer.ExportVersion("line:1")));
  Must(trainer.ImportVersion("copy", client::Source::Stream(file)));
  Must(fitd().SetAlias("line:1", "prod"));
  Must(fitd().DeleteVersions("line:2"));
  StartServer({"--tokens-file", Path("tokens")}, {kAdmin});
  EXPECT_EQ(Must(fitd().GetVersion("line:1")).actor(), "ops");
  EXPECT_EQ(Must(fitd().GetVersion("copy")).actor(), "ci");
  EXPECT_EQ(Must(fitd().ListJobs()).at(0).actor(), "ci");
  EXPECT_EQ(Must(fitd().ListAliasHistory("line")).at(0).actor(), "ops");
  EXPECT_TRUE(Refused(fitd().GetVersion("line:2"), reason::kModelNotFound, {"deleted by \"ops\""}));
}

TEST_F(Access, OutputsThatRevealTrainingDataNeedTheRoleTrain) {
  for (const std::string output : {"encoded", "reconstruction", "neighbors"}) {
    const std::string body = R"({"rows": [{"x": 1}], "outputs": [")" + output + "\"]}";
    EXPECT_EQ(Http("POST", "/v1/models/line:predict", body, Bearer(kReader)).status, 403) << output;
    EXPECT_NE(Http("POST", "/v1/models/line:predict", body, Bearer(kTrainer)).status, 403);
  }
  v1::PredictStreamRequest request;
  request.set_model("line");
  *request.mutable_data() = client::MatrixData(std::vector{1.0});
  request.add_outputs(v1::OUTPUT_ENCODED);
  v1::PredictStreamResponse response;
  EXPECT_TRUE(Refused(CallOnce(kReader, request, response), reason::kNotAllowed, {"role train"}));
}

TEST_F(Access, WithoutTokensAForeignWebPageIsRefused) {
  const auto status = [&](const std::string& host, const std::string& more = "") {
    const HttpConnection connection(http_address());
    connection.Send("GET /v2/models/line HTTP/1.1\r\nHost: " + host + "\r\n" + more + "\r\n");
    return connection.Receive().status;
  };
  EXPECT_EQ(status("fitd.example", "Origin: https://app.example\r\n" + Bearer(kReader)), 200);
  StartServer();
  for (const char* host : {"localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]", "[::1]:80"})
    EXPECT_EQ(status(host), 200) << host;
  EXPECT_EQ(status("localhost:80", "Origin: http://localhost:80\r\n"), 200);
  for (const char* origin : {"https://app.example", "http://localhost:81", "null"})
    EXPECT_EQ(status("localhost:80", fmt::format("Origin: {}\r\n", origin)), 403) << origin;
  for (const char* host : {"app.example", "localhost.app.example:80", "127.0.0.1.app.example"})
    EXPECT_EQ(status(host), 403) << host;
  StartServer({"--insecure"});
  EXPECT_EQ(status("fitd.example"), 200);
  EXPECT_EQ(status("fitd.example", "Origin: https://app.example\r\n"), 403);
}

TEST_F(Access, SighupSwapsTheTokensUnlessTheFileIsBroken) {
  const std::string fresh(24, 'f');
  const v1::Data row = client::MatrixData(std::vector{1.0});
  client::PredictionStream stream = As(kReader).OpenPredictionStream();
  Must(stream.Predict("line", row));
  // As Notepad saves it.
  Reload(
      "\xEF\xBB\xBF# Rotated\r\n\r\nops\tadmin  " + kAdmin + " # on call\r\napp predict " + fresh,
      "read 2 tokens again");
  Must(As(fresh).Predict("line", row));
  EXPECT_TRUE(Refused(As(kReader).Predict("line", row), reason::kInvalidToken));
  EXPECT_TRUE(Refused(stream.Predict("line", row), reason::kInvalidToken));

  Reload("ops admin " + kAdmin + "\napp " + kReader + " predict\n", "line 2: the second word");
  Reload("", "has no tokens");
  Must(As(fresh).Predict("line", row));
}

TEST_F(Access, AServerThatWouldBeOpenDoesNotStart) {
  const auto refusal = [&](Words flags) {
    flags.insert(flags.end(), {"--data-dir", Path("other")});
    const Ended ended = Process(Program("fitd", flags)).Wait();
    EXPECT_GT(ended.status, 0);
    return ended.err;
  };
  EXPECT_THAT(refusal({"--listen", "0.0.0.0:0"}), HasSubstr("--insecure"));
  EXPECT_THAT(refusal({"--listen", "127.0.0.1:0", "--http-listen", "[::]:0"}),
              HasSubstr("--insecure"));
  EXPECT_THAT(refusal({"--tokens-file", ""}), HasSubstr("--tokens-file"));
  EXPECT_THAT(refusal({"--tokens-file", Path("absent")}), HasSubstr("cannot read"));
  EXPECT_THAT(refusal({"--tokens-file", WriteFile("short", "app predict secret\n")}),
              testing::AllOf(HasSubstr("at least 16"), Not(HasSubstr("secret"))));
  EXPECT_THAT(refusal({"--tokens-file", WriteFile("twice", kTokens + "me admin " + kReader)}),
              HasSubstr("line 5: an earlier line"));
}

TEST_F(Access, FitctlTakesItsTokenFromTheEnvironment) {
  EXPECT_THAT(Output({"health"}), HasSubstr("serving"));
  EXPECT_THAT(Refusal(1, {"models", "list"}), HasSubstr("FITD_TOKEN"));
  Launch launch = Program("fitctl", {"models", "describe", "line"});
  launch.environment.push_back("FITD_TOKEN=" + kTrainer);
  EXPECT_THAT(Process(launch).Wait().out, HasSubstr("ops"));
  launch.environment.back() = "FITD_TOKEN=two\nlines";
  EXPECT_THAT(Process(launch).Wait().err, HasSubstr("visible ASCII"));
}

}  // namespace
}  // namespace fitd
