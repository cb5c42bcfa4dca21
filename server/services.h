// The gRPC services. Each handler decodes, delegates to the engine, and encodes.
#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace fitd {

class JobQueue;
struct Registry;

std::unique_ptr<grpc::Service> MakeModelService(Registry& registry, JobQueue& jobs);
std::unique_ptr<grpc::Service> MakeDatasetService(Registry& registry);
std::unique_ptr<grpc::Service> MakeJobService(JobQueue& jobs);
std::unique_ptr<grpc::Service> MakeRegistryService(Registry& registry);

}  // namespace fitd
