// Reflection, for tools such as grpcurl. gRPC's own cannot be put behind a token.
#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "fitd/v1/status.pb.h"
#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"

namespace fitd {
namespace {

namespace reflection = grpc::reflection::v1alpha;
using google::protobuf::FileDescriptor;

void AddWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
                    reflection::FileDescriptorResponse& files) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto message;
  file.CopyTo(&message);
  files.add_file_descriptor_proto(message.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i)
    AddWithImports(*file.dependency(i), added, files);
}

// Errors carry a google.rpc.ErrorInfo, which a tool can show only if it is described.
google::protobuf::FileDescriptorProto ErrorInfoFile() {
  google::protobuf::FileDescriptorProto file;
  file.set_name("google/rpc/error_details.proto");
  file.set_package("google.rpc");
  file.set_syntax("proto3");
  v1::RpcErrorInfo::descriptor()->CopyTo(file.add_message_type());
  file.mutable_message_type(0)->set_name("ErrorInfo");
  return file;
}

class ReflectionService final : public reflection::ServerReflection::Service {
 public:
  ReflectionService(Backend& backend, std::vector<std::string> names)
      : backend_(backend), names_(std::move(names)) {}

  grpc::Status ServerReflectionInfo(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<reflection::ServerReflectionResponse,
                               reflection::ServerReflectionRequest>* stream) override {
    Rpc rpc(backend_, context, "Reflection");
    rpc.ReadFrom<reflection::ServerReflectionRequest>(*stream);
    rpc.WriteTo<reflection::ServerReflectionResponse>(*stream);
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      for (reflection::ServerReflectionRequest request; rpc.Read(request).value_or(false);) {
        FITD_RETURN_IF_ERROR(rpc.Write(Respond(request)));
      }
      return absl::OkStatus();
    });
  }

 private:
  reflection::ServerReflectionResponse Respond(
      const reflection::ServerReflectionRequest& request) const {
    reflection::ServerReflectionResponse response;
    *response.mutable_original_request() = request;
    const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
    if (request.has_list_services()) {
      for (const std::string& name : names_)
        response.mutable_list_services_response()->add_service()->set_name(name);
    } else if (request.has_all_extension_numbers_of_type()) {
      // No message has any.
      response.mutable_all_extension_numbers_response()->set_base_type_name(
          request.all_extension_numbers_of_type());
    } else if (request.file_containing_symbol() == "google.rpc.ErrorInfo") {
      response.mutable_file_descriptor_response()->add_file_descriptor_proto(
          ErrorInfoFile().SerializeAsString());
    } else if (const FileDescriptor* file =
                   request.has_file_by_filename()
                       ? pool.FindFileByName(request.file_by_filename())
                       : pool.FindFileContainingSymbol(request.file_containing_symbol())) {
      std::set<const FileDescriptor*> added;
      AddWithImports(*file, added, *response.mutable_file_descriptor_response());
    } else {
      response.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
      response.mutable_error_response()->set_error_message("there is no such file or symbol");
    }
    return response;
  }

  Backend& backend_;
  const std::vector<std::string> names_;
};

}  // namespace

GrpcService MakeReflectionService(Backend& backend, std::vector<std::string> service_names) {
  service_names.emplace_back(reflection::ServerReflection::service_full_name());
  return {service_names.back(), std::make_shared<ReflectionService>(backend, service_names)};
}

}  // namespace fitd
