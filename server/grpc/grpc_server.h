#pragma once

#include <memory>

#include "server/tls.h"

namespace fitd {

struct Backend;

// fitd's services with reflection and the standard health service.
class GrpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(Backend& backend, const Tls& tls);

  GrpcServer();
  ~GrpcServer();

  // Serves a connection, and owns it from now on.
  void Adopt(int socket);

  // Tells clients to go elsewhere, and returns once their connections have ended.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
