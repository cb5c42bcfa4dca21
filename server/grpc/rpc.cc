#include "server/grpc/rpc.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "fitd/v1/status.pb.h"

namespace fitd {
namespace {

// gRPC drops trailers past 8 KiB. The message stands in them twice, once at up to three times its
// size, since it is percent-encoded.
constexpr size_t kMaxMessageBytes = 1700;

std::string Shorten(std::string_view message) {
  if (message.size() <= kMaxMessageBytes) return std::string(message);
  size_t end = kMaxMessageBytes;
  while ((message[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 character.
  return std::string(message.substr(0, end)) + "...";
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;

  v1::RpcErrorInfo info;
  info.set_reason(ReasonOf(status));
  info.set_domain("fitd");
  v1::RpcStatus details;
  details.set_code(status.raw_code());
  details.set_message(Shorten(MessageOf(status)));
  google::protobuf::Any& any = *details.add_details();
  any.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  any.set_value(info.SerializeAsString());
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

std::string_view View(grpc::string_ref text) { return {text.data(), text.size()}; }

}  // namespace

CallHeaders HeadersOf(const grpc::ServerContext& context, const Backend& backend) {
  CallHeaders headers;
  headers.peer_host = [&context] {
    const std::string peer = context.peer();
    return peer.substr(0, peer.rfind(':'));
  };
  for (const auto& [name, value] : context.client_metadata()) {
    if (name == "authorization") headers.authorization = View(value);
    if (name == "x-request-id") headers.request_id = View(value);
    if (name == "traceparent") headers.traceparent = View(value);
  }
  if (!backend.options.tls_client_ca.empty()) {
    const auto names = context.auth_context()->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
    if (!names.empty()) headers.certificate_name = View(names.front());
  }
  if (const auto deadline = context.deadline();
      deadline != std::chrono::system_clock::time_point::max()) {
    headers.deadline.time = Deadline::Clock::now() + (deadline - std::chrono::system_clock::now());
  }
  return headers;
}

absl::Status Parse(grpc::ByteBuffer& bytes, google::protobuf::MessageLite& message) {
  grpc::ProtoBufferReader reader(&bytes);
  if (reader.status().ok() && message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return Error(reason::kInvalidRequest,
               "the request cannot be read as {}; a common cause is a string that is not UTF-8",
               message.GetTypeName());
}

absl::Status Serialize(const google::protobuf::MessageLite& message, grpc::ByteBuffer& bytes) {
  const size_t size = message.ByteSizeLong();
  if (size > std::numeric_limits<int>::max())
    return Error(reason::kLimitExceeded, "the response would exceed 2 GB; send fewer rows");
  grpc::Slice slice(size);
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  grpc::ByteBuffer(&slice, 1).Swap(&bytes);
  return absl::OkStatus();
}

grpc::Status Finish(Call& call, grpc::ServerContext& context, const absl::Status& status) {
  const absl::Status shown = call.Finish(status);
  if (!call.request_id().empty()) context.AddTrailingMetadata("x-request-id", call.request_id());
  return ToGrpc(shown);
}

void Rpc::Poll() {
  if (polling_ == Polling::kOn && context_.IsCancelled()) Cancel();
}

absl::StatusOr<bool> Rpc::ReadMessage(google::protobuf::Message& request) {
  if (read_(request)) return true;
  if (polling_ == Polling::kOn && context_.IsCancelled()) return BrokenUpload();
  return false;
}

}  // namespace fitd
