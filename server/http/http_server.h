#pragma once

#include <memory>

#include "server/tls.h"

namespace fitd {

struct Backend;

// An asynchronous HTTP/1.1 server, so that an idle or slow connection holds no thread.
class HttpServer {
 public:
  HttpServer(Backend& backend, const Tls& tls);
  // Requires that no call is in flight.
  ~HttpServer();

  // Serves a connection, and owns it from now on. A spare one gets one request, for health or the
  // metrics. Thread-safe.
  void Adopt(int socket, bool is_spare);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
