#pragma once

#include <memory>

#include "engine/base/status.h"
#include "server/http/messages.h"

namespace fitd {

struct Backend;

// One HTTP request, from its headers to its response. It finds the route, and is that route's call.
class HttpExchange {
 public:
  // `request` outlives it, and needs no body until Answer().
  HttpExchange(Backend& backend, HttpRequest& request);
  ~HttpExchange();

  // Refuses what can be refused without reading the body.
  absl::Status Admit();

  // Whether Answer() may run on a network thread.
  bool IsQuick() const;

  // One of these ends it.
  HttpResponse Answer();
  HttpResponse Refuse(const absl::Status& status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
