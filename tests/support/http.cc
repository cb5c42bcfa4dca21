#include "tests/support/http.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace fitd {

std::string HttpHead(const std::string& method, const std::string& path, size_t body_bytes,
                     const std::string& headers) {
  return method + " " + path + " HTTP/1.1\r\nHost: localhost\r\n" + headers +
         "Content-Length: " + std::to_string(body_bytes) + "\r\n\r\n";
}

HttpConnection::HttpConnection(const std::string& address)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in peer{.sin_family = AF_INET,
                         .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
  connected_ = connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof(peer)) == 0;
}

HttpConnection::~HttpConnection() { close(socket_); }

bool HttpConnection::HasEnded() const {
  pollfd watched{socket_, POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

void HttpConnection::Send(const std::string& bytes) const {
  send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

HttpReply HttpConnection::Receive() const {
  HttpReply reply;
  for (char byte = 0; !reply.head.ends_with("\r\n\r\n"); reply.head += byte) {
    if (read(socket_, &byte, 1) != 1) return reply;
  }
  reply.status = std::stoi(reply.head.substr(reply.head.find(' ')));
  const std::string name = "\r\nContent-Length: ";
  if (const size_t at = reply.head.find(name); at != std::string::npos) {
    reply.body.resize(std::stoul(reply.head.substr(at + name.size())));
    // Even a read of no bytes would wait for one.
    if (!reply.body.empty()) recv(socket_, reply.body.data(), reply.body.size(), MSG_WAITALL);
  }
  return reply;
}

}  // namespace fitd
