// What all gRPC handlers share.
#pragma once

#include <absl/functional/function_ref.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/sync_stream.h>

#include "engine/base/status.h"

namespace fitd {

// Runs a handler, and turns its status or exception into gRPC's, with the reason in the details.
grpc::Status Serve(absl::FunctionRef<absl::Status()> handler);

// Serve() for a handler whose result is the response, or one field of it.
template <typename Message, typename Handler>
grpc::Status Answer(Message* out, Handler handler) {
  return Serve([&] {
    FITD_ASSIGN_OR_RETURN(*out, handler());
    return absl::OkStatus();
  });
}

absl::Status CallerGone();
absl::Status BrokenUpload();

// Gives `take` each message that carries a chunk of one file, starting with `message`, which has
// been read. Refuses a stream that ends before the last chunk, or goes on after it.
template <typename Request, typename Take>
absl::Status ReadChunks(grpc::ServerReader<Request>& reader, Request& message, Take take) {
  do {
    FITD_RETURN_IF_ERROR(take(message.chunk()));
    if (!message.chunk().last()) continue;
    if (!reader.Read(&message)) return absl::OkStatus();
    return Error(reason::kBrokenUpload,
                 "the stream goes on after the chunk that is marked as last");
  } while (reader.Read(&message));
  return BrokenUpload();
}

}  // namespace fitd
