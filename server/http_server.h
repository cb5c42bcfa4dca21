#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/address.h"

namespace fitd {

struct HttpRequest {
  std::string_view method;
  std::string_view path;  // Without the query.
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;  // JSON.
};

// An asynchronous HTTP/1.1 server, so that an idle connection holds no thread.
class HttpServer {
 public:
  // Called on the server's own thread; it must not block.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  explicit HttpServer(Handler handler);
  ~HttpServer();

  // Returns the address with the port that was taken.
  absl::StatusOr<Address> Start(Address address);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitd
