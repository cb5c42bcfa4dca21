#include "client/calls.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <random>

namespace fitd::client {

absl::Time Backoff::GiveUpTime() {
  if (!first_missed_) first_missed_ = absl::Now();
  return std::min(deadline_, *first_missed_ + patience_);
}

void Backoff::AwaitConnection() {
  if (patience_ > absl::ZeroDuration() && !connection_->connected()) {
    connection_->AwaitConnected(GiveUpTime());
  }
}

bool Backoff::PauseAfter(const absl::Status& status) {
  if (!absl::IsUnavailable(status)) return false;
  // Jitter keeps the clients of a restarted server from all returning at once.
  std::random_device random;
  const absl::Duration pause = pause_ * std::uniform_real_distribution(0.5, 1.0)(random);
  if (absl::Now() + pause >= GiveUpTime()) return false;
  absl::SleepFor(pause);
  pause_ = std::min(2 * pause_, absl::Seconds(2));
  AwaitConnection();
  return true;
}

absl::Status Exchange(const Connection& connection, absl::Duration timeout,
                      const google::protobuf::Message& request,
                      absl::FunctionRef<absl::StatusOr<bool>()> fill,
                      google::protobuf::Message& response,
                      absl::FunctionRef<absl::Status()> receive) {
  Stream stream(connection, *request.GetDescriptor(), timeout);
  while (true) {
    if (stream.writable()) {
      const absl::StatusOr<bool> more = fill();
      if (!more.ok()) return more.status();
      stream.Write(request, /*last=*/!*more);
    }
    Stream::Event event = stream.Wait(response);
    // Small writes finish without a look at the socket, so responses could wait there unseen.
    if (event == Stream::Event::kWritten) event = stream.Poll(response);
    if (event == Stream::Event::kEnded) return stream.status();
    if (event != Stream::Event::kResponse) continue;
    if (absl::Status status = receive(); !status.ok()) return status;
  }
}

absl::Status Call(const Connection& connection, const Options& options, Repeat repeat,
                  const google::protobuf::Message& request, google::protobuf::Message& response) {
  const absl::Time deadline = absl::Now() + options.timeout;
  Backoff backoff(connection, options.retry_for, deadline);
  backoff.AwaitConnection();
  while (true) {
    absl::Status status = connection.Call(request, response, deadline);
    if (repeat == Repeat::kNever || !backoff.PauseAfter(status)) return status;
  }
}

void AwaitServer(const Connection& connection, const Options& options) {
  Backoff(connection, std::min(options.retry_for, options.timeout)).AwaitConnection();
}

}  // namespace fitd::client
