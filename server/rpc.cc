#include "server/rpc.h"

#include <spdlog/spdlog.h>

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
  if (absl::IsInternal(status) || absl::IsDataLoss(status)) spdlog::error("{}", MessageOf(status));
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

}  // namespace

grpc::Status Serve(absl::FunctionRef<absl::Status()> handler) {
  try {
    return ToGrpc(handler());
  } catch (const std::bad_alloc&) {
    return ToGrpc(Error(reason::kOutOfMemory, "the server has too little memory for this request"));
  }
}

absl::Status CallerGone() { return Error(reason::kCallCancelled, "the caller has gone"); }

absl::Status BrokenUpload() {
  return Error(reason::kBrokenUpload,
               "the file broke off: the stream ended without a chunk that is marked as last");
}

}  // namespace fitd
