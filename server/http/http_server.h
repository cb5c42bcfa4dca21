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

  // Serves a connection, and owns it from now on. Thread-safe.
  void Adopt(int socket);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
