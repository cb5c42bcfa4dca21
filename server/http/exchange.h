#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/base/status.h"
#include "server/http/messages.h"

namespace fitd {

struct Backend;

// One HTTP request, from its headers to its response. It finds the route, and is that route's call.
class HttpExchange {
 public:
  // `request` and `stream` outlive it. The request needs no body until Respond().
  HttpExchange(Backend& backend, HttpRequest& request, HttpStream& stream,
               std::function<std::string()> peer_host);
  ~HttpExchange();

  // Refuses what can be refused without reading the body.
  absl::Status Admit();

  // Whether it asks for health or the metrics, which no overload refuses.
  bool IsMonitoring() const;
  // Whether it reads the body from the stream itself, which may then have any size.
  bool StreamsBody() const;
  // Whether Respond() may run on a network thread.
  bool IsQuick() const;
  // For one that is not quick: has another thread give `send` the response, or else nothing if it
  // has sent that as a stream.
  absl::Status Submit(std::function<void(std::optional<HttpResponse>)> send);
  // Stops that work, since the caller has left.
  void Cancel();

  // One of these ends it.
  std::optional<HttpResponse> Respond();
  HttpResponse Refuse(const absl::Status& status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
