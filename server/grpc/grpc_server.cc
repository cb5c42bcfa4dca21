#include "server/grpc/grpc_server.h"

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "grpc/health/v1/health.pb.h"
#include "server/grpc/call_queue.h"
#include "server/grpc/credentials.h"
#include "server/grpc/services.h"
#include "server/logging.h"

namespace fitd {
namespace {

// Threads for the short calls that block, beside those that the permits bound.
constexpr int kShortCallThreads = 128;
constexpr int kMaxCallsPerConnection = 512;
// A peer that vanishes without a word would hold its streams for ever.
constexpr int kKeepAliveMilliseconds = 60'000;
// gRPC's own default ends the connection of a client that pings more often than every five minutes.
constexpr int kLeastPingMilliseconds = 500;

std::vector<GrpcService> MakeServices(Backend& backend) {
  std::vector<GrpcService> services = MakeApiServices(backend);
  services.push_back(MakeInferenceService(backend));
  std::vector<std::string> names = {
      grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0)->full_name()};
  for (const GrpcService& service : services) names.push_back(service.name);
  services.push_back(MakeReflectionService(backend, std::move(names)));
  return services;
}

void SetLimits(const ServerOptions& options, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_request_mb << 20));
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(options.buffered_bytes())
                               .SetMaxThreads(options.max_streams + kShortCallThreads));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kLeastPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Calls in progress go on, for however long, on the old connection.
  if (options.max_connection_seconds > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               options.max_connection_seconds * 1000);
  }
}

}  // namespace

struct GrpcServer::State {
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::vector<GrpcService> services;
  std::vector<std::unique_ptr<CallQueue>> queues;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer() : state_(std::make_unique<State>()) {}

GrpcServer::~GrpcServer() {
  if (state_->server) state_->server->Shutdown();
  state_->queues.clear();
}

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(Backend& backend, const Tls& tls) {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(LogLevel::kDebug, "gRPC reports", {{"report", entry->message}});
  });
  // Debian's Abseil otherwise checks the order of gRPC's locks, which takes 5% of a small call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::EnableDefaultHealthCheckService(true);

  auto result = std::make_unique<GrpcServer>();
  State& state = *result->state_;
  grpc::ServerBuilder builder;
  state.credentials = CredentialsFor(tls);
  state.acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, state.credentials);
  SetLimits(backend.options, builder);
  state.services = MakeServices(backend);
  for (const GrpcService& service : state.services) builder.RegisterService(service.handlers.get());
  for (int i = 0; i < ThreadCount(); ++i)
    state.queues.push_back(std::make_unique<CallQueue>(backend, builder.AddCompletionQueue()));
  state.server = builder.BuildAndStart();
  if (!state.server) {
    return Error(reason::kInvalidRequest, "gRPC cannot start; --log-level debug shows its reasons");
  }
  for (const GrpcService& service : state.services)
    state.server->GetHealthCheckService()->SetServingStatus(service.name, true);
  for (const auto& queue : state.queues) {
    for (const GrpcService& service : state.services) {
      if (service.offer) service.offer(*queue);
    }
    queue->Start();
  }
  return result;
}

void GrpcServer::Adopt(int socket) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
  connection.fd = socket;
  state_->acceptor->HandleNewConnection(&connection);
}

void GrpcServer::Stop() {
  state_->server->GetHealthCheckService()->Shutdown();
  state_->server->Shutdown();
}

}  // namespace fitd
