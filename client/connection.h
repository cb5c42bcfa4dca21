// The library's one seam to gRPC. Not for users, who have client.h.
//
// Every method of the API has a request message of its own, so the request's type names the method.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>
#include <google/protobuf/message.h>

#include <memory>
#include <string>
#include "fitd/options.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace fitd::client {

// A channel to one server, which reconnects by itself. Any number of threads may share it.
class Connection {
 public:
  // Credentials that cannot be used fail every call.
  Connection(std::string address, const Credentials& credentials);

  const std::string& address() const { return address_; }
  bool connected() const;
  // Returns once connected, or at `deadline`.
  void AwaitConnected(absl::Time deadline) const;

  // One attempt at a unary call.
  absl::Status Call(const google::protobuf::Message& request, google::protobuf::Message& response,
                    absl::Time deadline) const;

 private:
  friend class Stream;

  void Identify(grpc::ClientContext& context) const;

  std::string address_;
  std::string authorization_;
  absl::Status status_;  // Unless it is OK, there is no channel.
  std::shared_ptr<grpc::Channel> channel_;
};

// A streaming call. A read is always under way, also during a write, so one thread can drive both
// directions without deadlock. Destroying an unfinished stream cancels it.
class Stream {
 public:
  enum class Event { kNone, kWritten, kResponse, kEnded };

  // The call fails if one Wait() sees nothing happen for `timeout`.
  Stream(const Connection& connection, const google::protobuf::Descriptor& request_type,
         absl::Duration timeout);
  ~Stream();

  bool writable() const;
  // Starts to send a copy of `request`. Requires writable().
  void Write(const google::protobuf::Message& request, bool last);

  // The next event. After kResponse, `response` holds it; after kEnded, status() says how.
  Event Wait(google::protobuf::Message& response);
  // Like Wait(), but kNone if nothing has happened yet.
  Event Poll(google::protobuf::Message& response);

  const absl::Status& status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd::client
