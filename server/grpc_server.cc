#include "server/grpc_server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include "grpc/health/v1/health.pb.h"

namespace fitd {
namespace {

constexpr int kMaxRequestBytes = 64 << 20;
constexpr auto kDrainTime = std::chrono::seconds(10);

}  // namespace

GrpcServer::GrpcServer(Registry& registry, JobQueue& jobs) {
  services_.push_back(MakeModelService(registry, jobs));
  services_.push_back(MakeDatasetService(registry));
  services_.push_back(MakeJobService(jobs));
  services_.push_back(MakeRegistryService(registry));
}

GrpcServer::~GrpcServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
}

absl::StatusOr<Address> GrpcServer::Start(Address address) {
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("gRPC: {}", entry->message); });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Reflection can describe the health service only if its descriptor is linked in.
  grpc::health::v1::HealthCheckRequest::descriptor();

  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &port);
  // Otherwise a second server would silently take half of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  for (const auto& service : services_) builder.RegisterService(service.get());
  server_ = builder.BuildAndStart();
  if (!server_) {
    return Error(reason::kInUse,
                 "cannot listen on {}: it is in use, or no address of this machine; choose another "
                 "with --listen",
                 address.ToString());
  }
  address.port = port;
  return address;
}

void GrpcServer::ReportNotServing() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace fitd
