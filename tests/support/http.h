// HTTP by hand, so that a test can also send half a request or a broken one.
#pragma once

#include <string>

namespace fitd {

struct HttpReply {
  int status = 0;  // 0 if the connection ended first.
  std::string head;
  std::string body;
};

// Each of `headers` ends in "\r\n".
std::string HttpHead(const std::string& method, const std::string& path, size_t body_bytes,
                     const std::string& headers = "");

// A connection to a port of 127.0.0.1.
class HttpConnection {
 public:
  explicit HttpConnection(const std::string& address);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  bool connected() const { return connected_; }
  // Whether the server has ended it.
  bool HasEnded() const;

  void Send(const std::string& bytes) const;
  HttpReply Receive() const;
  HttpReply Ask(const std::string& method, const std::string& path, const std::string& body = "",
                const std::string& headers = "") const {
    Send(HttpHead(method, path, body.size(), headers) + body);
    return Receive();
  }

 private:
  int socket_;
  bool connected_;
};

}  // namespace fitd
