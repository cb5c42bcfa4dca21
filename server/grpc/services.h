// The gRPC services.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace grpc {
class Service;
}

namespace fitd {

struct Backend;
class CallQueue;

struct GrpcService {
  std::string name;
  std::shared_ptr<grpc::Service> handlers;
  // Offers a queue the methods that are served from queues, if there are any.
  std::function<void(CallQueue&)> offer;
};

std::vector<GrpcService> MakeApiServices(Backend& backend);
GrpcService MakeInferenceService(Backend& backend);
GrpcService MakeReflectionService(Backend& backend, std::vector<std::string> service_names);

}  // namespace fitd
