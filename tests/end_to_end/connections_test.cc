// What proxies, load balancers and orchestrators do to connections.
#include <arpa/inet.h>
#include <grpcpp/create_channel.h>

#include <thread>

#include "client/connection.h"
#include "engine/base/file.h"
#include "fitd/v1/model_service.grpc.pb.h"
#include "grpc/health/v1/health.pb.h"
#include "tests/support/server_fixture.h"
#include "tests/support/services.h"

namespace fitd {
namespace {

using Connections = EndToEnd;

// A name server on loopback, which says that every name has the address 127.0.0.`host`.
class NameServer {
 public:
  NameServer() {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(
        bind(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)),
        0);
    thread_ = std::jthread([this] {
      while (Answer()) continue;
    });
  }
  ~NameServer() { shutdown(socket_.descriptor(), SHUT_RDWR); }

  const int port = FreePort();
  std::atomic<char> host = 1;

 private:
  // By RFC 1035: 12 bytes of header, and the question's name, type and class.
  bool Answer() {
    using namespace std::string_literals;
    std::string message(512, '\0');
    sockaddr peer{};
    socklen_t size = sizeof(peer);
    if (recvfrom(socket_.descriptor(), message.data(), message.size(), 0, &peer, &size) <= 0)
      return false;
    message.resize(message.find('\0', 12) + 5);
    const bool asks_for_address = message.ends_with("\0\1\0\1"s);
    message.replace(2, 10, "\x81\x80\0\1\0"s + (asks_for_address ? '\1' : '\0') + "\0\0\0\0"s);
    if (asks_for_address) message += "\xC0\x0C\0\1\0\1\0\0\0\0\0\4\x7F\0\0"s + host.load();
    return sendto(socket_.descriptor(), message.data(), message.size(), 0, &peer, size) > 0;
  }

  const File socket_{socket(AF_INET, SOCK_DGRAM, 0), "a socket"};
  std::jthread thread_;
};

TEST_F(Connections, TheClientFollowsItsNameToANewServerAtOnce) {
  NameServer names;
  const std::string port = fitd().address().substr(fitd().address().find(':'));
  // Less patient than gRPC's own pause between two resolutions.
  const client::Client client(fmt::format("dns://127.0.0.1:{}/fitd.test.{}", names.port, port),
                              {.retry_for = absl::Seconds(20)});
  TrainLine(2);
  EXPECT_EQ(Must(client.ListVersions()).size(), 1);
  Process next(Program("fitd", {"--data-dir", Path("next"), "--listen", "127.0.0.2" + port}));
  AwaitAddresses(next);
  names.host = 2;
  StopServer();
  EXPECT_EQ(Must(client.ListVersions()).size(), 0);
}

TEST_F(Connections, AnIdleStreamOutlivesFrequentPings) {
  TrainLine(2);
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 700);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const auto models = v1::ModelService::NewStub(
      grpc::CreateCustomChannel(fitd().address(), grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  const auto stream = models->PredictStream(&context);
  v1::PredictStreamResponse response;
  // A pending read is what lets the client's pings go out.
  std::jthread writer([&] {
    std::this_thread::sleep_for(std::chrono::seconds(5));
    v1::PredictStreamRequest request;
    request.set_model("line");
    *request.mutable_data() = client::MatrixData(std::vector{1.0});
    stream->WriteLast(request, {});
  });
  EXPECT_TRUE(stream->Read(&response));
  writer = {};
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(Connections, HealthAnswersForEachServiceByName) {
  const auto check = [&](const std::string& service) {
    grpc::health::v1::HealthCheckRequest request;
    request.set_service(service);
    grpc::health::v1::HealthCheckResponse response;
    client::Connection(fitd().address(), {})
        .Call(request, response, absl::Now() + absl::Minutes(1))
        .IgnoreError();
    return response.status() == grpc::health::v1::HealthCheckResponse::SERVING;
  };
  for (const char* service :
       {"", "fitd.v1.ModelService", "fitd.v1.RegistryService", "inference.GRPCInferenceService"}) {
    EXPECT_TRUE(check(service)) << service;
  }
  EXPECT_FALSE(check("fitd.v1.Other"));
}

TEST_F(Connections, AnIdleHttpConnectionLastsAsLongAsTheFlagSays) {
  StartServer({"--http-idle-seconds", "1"});
  const HttpConnection idle(http_address());
  EXPECT_EQ(idle.Ask("GET", "/v2").status, 200);
  const absl::Time start = absl::Now();
  EXPECT_TRUE(Eventually([&] { return idle.HasEnded(); }));
  EXPECT_GT(absl::Now() - start, absl::Milliseconds(500));
  EXPECT_LT(absl::Now() - start, absl::Seconds(30));
}

TEST_F(Connections, ATargetMayNameItsHostWhichIsCheckedLikeTheHeader) {
  const std::string id = TrainLine(2).model_id();
  const std::string row = R"({"rows": [{"x": 1}]})";
  EXPECT_THAT(Http("POST", "http://" + http_address() + "/v1/models/line:predict", row).body,
              testing::HasSubstr(R"("model":"line:1","model_id":")" + id));
  EXPECT_EQ(Http("POST", "http://foreign.example/v1/models/line:predict", row).status, 403);
}

}  // namespace
}  // namespace fitd
