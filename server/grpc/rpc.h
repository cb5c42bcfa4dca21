// What all gRPC handlers share.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/sync_stream.h>

#include "server/call.h"

namespace fitd {

CallHeaders HeadersOf(const grpc::ServerContext& context, const Backend& backend);

absl::Status Parse(grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message);
absl::Status Serialize(const google::protobuf::MessageLite& message, grpc::ByteBuffer& bytes);

// Ends a call: its status becomes gRPC's, with the reason in the details.
grpc::Status Finish(Call& call, grpc::ServerContext& context, const absl::Status& status);

// One call of a method that runs on a thread of its own, and so may block.
class Rpc : public Call {
 public:
  Rpc(Backend& backend, grpc::ServerContext* context, Operation operation)
      : Call(backend, operation, HeadersOf(*context, backend)), context_(*context) {}

  grpc::Status Serve(absl::FunctionRef<absl::Status()> handler) {
    return fitd::Finish(*this, context_, Run(handler));
  }

  // Serve() for a handler whose result is the response, or one field of it.
  template <typename Message, typename Handler>
  grpc::Status Respond(Message* out, Handler handler) {
    return Serve([&] {
      FITD_ASSIGN_OR_RETURN(*out, handler());
      return absl::OkStatus();
    });
  }

  // A call that may last must do this first. gRPC tells a handler with a thread of its own that its
  // caller has left only when asked; one that is served from a queue hears of it there.
  enum class Polling { kOn, kOff };
  absl::Status AcquirePermit(Polling polling = Polling::kOn);
  // These need the permit.
  ConcurrencyLimiter::Permit& permit() { return *permit_; }
  template <typename Stream, typename Message>
  bool Read(Stream& stream, Message& message) {
    return permit_->Idly([&] { return stream.Read(&message); });
  }
  template <typename Stream, typename Message>
  absl::Status Write(Stream& stream, const Message& message) {
    return permit_->Idly([&] { return stream.Write(message); }) ? absl::OkStatus() : CallerGone();
  }

  // Gives `take` each message that carries a chunk of one file, starting with `message`, which has
  // been read. Refuses a stream that ends before the last chunk, or goes on after it.
  template <typename Request, typename Take>
  absl::Status ReadChunks(grpc::ServerReader<Request>& reader, Request& message, Take take) {
    do {
      FITD_RETURN_IF_ERROR(take(message.chunk()));
      if (!message.chunk().last()) continue;
      if (!Read(reader, message)) return absl::OkStatus();
      return Error(reason::kBrokenUpload,
                   "the stream continues after the chunk that is marked as last");
    } while (Read(reader, message));
    return BrokenUpload();
  }

  // Adds to an upload, unless that would take it past `limit_mb`. With 0 there is no limit.
  absl::Status AppendUpload(TempBlob& temp_blob, std::string_view bytes, size_t limit_mb);
  size_t uploaded_bytes() const { return uploaded_bytes_; }

  static absl::Status CallerGone();
  static absl::Status BrokenUpload();

 private:
  grpc::ServerContext& context_;
  std::optional<ConcurrencyLimiter::Permit> permit_;
  size_t uploaded_bytes_ = 0;
};

}  // namespace fitd
