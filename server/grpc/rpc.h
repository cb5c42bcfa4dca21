// What all gRPC handlers share.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/sync_stream.h>

#include "server/api/api_call.h"

namespace fitd {

CallHeaders HeadersOf(const grpc::ServerContext& context, const Backend& backend);

absl::Status Parse(grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message);
absl::Status Serialize(const google::protobuf::MessageLite& message, grpc::ByteBuffer& bytes);

// Ends a call: its status becomes gRPC's, with the reason in the details.
grpc::Status Finish(Call& call, grpc::ServerContext& context, const absl::Status& status);

class Rpc final : public ApiCall {
 public:
  // gRPC tells a handler with a thread of its own that its caller has left only when asked; one
  // that is served from a queue hears of it there.
  enum class Polling { kOn, kOff };

  Rpc(Backend& backend, grpc::ServerContext* context, Operation operation,
      Polling polling = Polling::kOn)
      : ApiCall(backend, operation, HeadersOf(*context, backend)),
        context_(*context),
        polling_(polling) {}
  ~Rpc() override { ReleasePermit(); }

  // These give it the streams of its method.
  template <typename Request, typename Stream>
  void ReadFrom(Stream& stream) {
    read_ = [&stream](google::protobuf::Message& request) {
      return stream.Read(&static_cast<Request&>(request));
    };
  }
  template <typename Response, typename Stream>
  void WriteTo(Stream& stream) {
    write_ = [&stream](const google::protobuf::Message& response) {
      return stream.Write(static_cast<const Response&>(response));
    };
  }

  grpc::Status Serve(absl::FunctionRef<absl::Status()> handler) {
    return fitd::Finish(*this, context_, Run(handler));
  }

 private:
  void Interrupt() override { context_.TryCancel(); }
  void Poll() override;
  absl::StatusOr<bool> ReadMessage(google::protobuf::Message& request) override;
  absl::Status WriteMessage(const google::protobuf::Message& response) override {
    return write_(response) ? absl::OkStatus() : CallerGone();
  }

  grpc::ServerContext& context_;
  const Polling polling_;
  std::function<bool(google::protobuf::Message&)> read_;
  std::function<bool(const google::protobuf::Message&)> write_;
};

}  // namespace fitd
