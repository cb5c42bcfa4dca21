// The shapes that calls take, with their deadlines and retries. Not for users, who have client.h.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/connection.h"
#include "fitd/files.h"
#include "fitd/options.h"

namespace fitd::client {

// Paces the attempts of one call while its server is unavailable.
class Backoff {
 public:
  // Gives up at `deadline`, or `patience` after the server was first missed.
  Backoff(const Connection& connection, absl::Duration patience,
          absl::Time deadline = absl::InfiniteFuture())
      : connection_(&connection), patience_(patience), deadline_(deadline) {}

  // Nothing has been sent yet, so even a call that must not be repeated may wait here.
  void AwaitConnection();
  // Whether to try again after `status`; if so, the pause is over.
  bool PauseAfter(const absl::Status& status);

 private:
  absl::Time GiveUpTime();

  const Connection* connection_;
  absl::Duration patience_;
  absl::Time deadline_;
  std::optional<absl::Time> first_missed_;
  absl::Duration pause_ = absl::Milliseconds(50);
};

// Runs a streaming call to its end. Sends `request` each time that `fill` has set it, until that
// returns false for the last one. Calls `receive` each time that `response` holds a new message.
// An error from either cancels the call.
absl::Status Exchange(const Connection& connection, absl::Duration timeout,
                      const google::protobuf::Message& request,
                      absl::FunctionRef<absl::StatusOr<bool>()> fill,
                      google::protobuf::Message& response,
                      absl::FunctionRef<absl::Status()> receive);

// Whether a request that may already have arrived can be sent again.
enum class Repeat { kSafe, kNever };

absl::Status Call(const Connection& connection, const Options& options, Repeat repeat,
                  const google::protobuf::Message& request, google::protobuf::Message& response);

// Gives a server that is unavailable its time, before a stream that cannot be repeated.
void AwaitServer(const Connection& connection, const Options& options);

template <typename Request>
Request RequestFor(const std::string& model) {
  Request request;
  request.set_model(model);
  return request;
}

// Makes a unary call, and returns its response.
template <typename Response>
absl::StatusOr<Response> CallFor(const Connection& connection, const Options& options,
                                 Repeat repeat, const google::protobuf::Message& request) {
  Response response;
  if (absl::Status status = Call(connection, options, repeat, request, response); !status.ok()) {
    return status;
  }
  return response;
}

// Makes a unary call, and returns the one field of its response.
template <typename Response, typename Field>
absl::StatusOr<Field> CallFor(Field* (Response::*field)(), const Connection& connection,
                              const Options& options, Repeat repeat,
                              const google::protobuf::Message& request) {
  Response response;
  if (absl::Status status = Call(connection, options, repeat, request, response); !status.ok()) {
    return status;
  }
  return std::move(*(response.*field)());
}

template <typename Response, typename Item, typename Request>
absl::StatusOr<std::vector<Item>> ListAll(
    google::protobuf::RepeatedPtrField<Item>* (Response::*items)(), const Connection& connection,
    const Options& options, Request request, size_t limit = SIZE_MAX) {
  constexpr size_t kLargestPage = 1000;
  std::vector<Item> all;
  while (all.size() < limit) {
    request.set_page_size(static_cast<int>(std::min(kLargestPage, limit - all.size())));
    Response page;
    if (absl::Status status = Call(connection, options, Repeat::kSafe, request, page);
        !status.ok()) {
      return status;
    }
    for (Item& item : *(page.*items)()) all.push_back(std::move(item));
    if (page.next_page_token().empty()) break;
    request.set_page_token(page.next_page_token());
  }
  return all;
}

// For Exchange(): one request that is already filled, and one response that stays where it is.
inline absl::StatusOr<bool> OnlyRequest() { return false; }
inline absl::Status KeepResponse() { return absl::OkStatus(); }

template <typename Request>
std::string& ContentOf(Request& request) {
  if constexpr (requires { request.chunk(); }) {
    return *request.mutable_chunk()->mutable_content();
  } else {
    return *request.mutable_content();
  }
}

// Streams `file` in requests like `request`, whose other fields go in the first message alone. It
// is never repeated, because a source can be read only once.
template <typename Request>
absl::Status SendFile(const Connection& connection, const Options& options, Request request,
                      Source& file, google::protobuf::Message& response,
                      absl::FunctionRef<absl::Status()> receive = KeepResponse) {
  if (!file.status().ok()) return file.status();
  AwaitServer(connection, options);
  bool first = true;
  const auto fill = [&]() -> absl::StatusOr<bool> {
    // One buffer serves all pieces.
    std::string piece = std::move(ContentOf(request));
    if (!std::exchange(first, false)) request.Clear();
    absl::StatusOr<bool> more = file.Read(piece);
    ContentOf(request) = std::move(piece);
    if constexpr (requires { request.chunk(); })
      request.mutable_chunk()->set_last(more.ok() && !*more);
    return more;
  };
  return Exchange(connection, options.timeout, request, fill, response, receive);
}

}  // namespace fitd::client
