// HTTP as the routes see it, without the server's library.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace fitd {

struct HttpRequest {
  std::string method;  // HEAD arrives as GET.
  std::string path;    // Percent-encoded.
  std::string query;   // The same; what follows the "?".
  // Headers; empty if absent.
  std::string authorization;
  std::string request_id;
  std::string content_encoding;
  std::string json_length;  // Inference-Header-Content-Length.
  std::string host;
  std::string origin;
  std::string body;
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

}  // namespace fitd
