// HTTP as the routes see it, without the server's library.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/base/status.h"

namespace fitd {

struct HttpRequest {
  std::string method;  // HEAD arrives as GET.
  std::string path;    // Percent-encoded.
  std::string query;   // The same; what follows the "?".
  // Headers; empty if absent.
  std::string authorization;
  std::string request_id;
  std::string traceparent;
  std::string accept;
  std::string accept_encoding;
  std::string content_encoding;
  std::string json_length;  // Inference-Header-Content-Length.
  std::string host;
  std::string origin;
  std::string if_none_match;
  std::string certificate_name;  // The common name of the client's certificate, if it showed one.
  std::string body;
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

// A connection, for a call that has a thread of its own. These block, and fail once it is lost.
class HttpStream {
 public:
  virtual ~HttpStream() = default;

  // The next bytes of the request's body, which are empty only at its end.
  virtual absl::StatusOr<std::string> ReadBody() = 0;
  virtual bool has_read_body() const = 0;
  // Sends a status and headers. The pieces of the body follow.
  virtual bool WriteHead(const HttpResponse& head) = 0;
  virtual bool WritePiece(std::string_view bytes) = 0;
  // Marks the body as complete. Without it the connection is cut, so that the client knows.
  virtual void WriteEnd() = 0;
  // Cuts the connection. Any thread may call it.
  virtual void Interrupt() = 0;
};

}  // namespace fitd
