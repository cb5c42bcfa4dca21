#pragma once

#include <memory>
#include <vector>

#include "server/address.h"
#include "server/services.h"

namespace grpc {
class Server;
}

namespace fitd {

// fitd's services with reflection and the standard health service.
class GrpcServer {
 public:
  GrpcServer(Registry& registry, JobQueue& jobs);
  // Refuses new calls, and gives those in flight a few seconds.
  ~GrpcServer();

  // Returns the address with the port that was taken.
  absl::StatusOr<Address> Start(Address address);

  void ReportNotServing();

 private:
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace fitd
