#include "server/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <thread>

namespace fitd {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

// For a whole request and its response, and between requests.
constexpr auto kExchangeTime = std::chrono::seconds(30);
constexpr size_t kMaxBodyBytes = size_t{64} << 10;
// Accepting fails when descriptors run out, and trying again at once would spin.
constexpr auto kAcceptPause = std::chrono::milliseconds(100);

// One connection. It lives as long as one of its operations is pending.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(tcp::socket socket, const HttpServer::Handler& handler)
      : stream_(std::move(socket)), handler_(handler) {}

  void Read() {
    parser_.emplace().body_limit(kMaxBodyBytes);
    stream_.expires_after(kExchangeTime);
    http::async_read(stream_, buffer_, *parser_,
                     [self = shared_from_this()](beast::error_code error, size_t) {
                       if (!error) self->Respond();
                     });
  }

 private:
  void Respond() {
    const auto& request = parser_->get();
    const std::string_view target = request.target();
    const bool head = request.method() == http::verb::head;
    HttpResponse answer = handler_({head ? "GET" : std::string_view(request.method_string()),
                                    target.substr(0, target.find('?'))});
    response_ = {static_cast<http::status>(answer.status), request.version(),
                 std::move(answer.body)};
    response_.set(http::field::content_type, "application/json");
    response_.keep_alive(request.keep_alive());
    response_.prepare_payload();
    if (head) response_.body().clear();
    http::async_write(stream_, response_,
                      [self = shared_from_this()](beast::error_code error, size_t) {
                        if (!error && self->response_.keep_alive()) self->Read();
                      });
  }

  beast::tcp_stream stream_;
  const HttpServer::Handler& handler_;
  beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

struct HttpServer::State {
  void Accept() {
    acceptor.async_accept([this](beast::error_code error, tcp::socket socket) {
      if (!error) {
        std::make_shared<Session>(std::move(socket), handler)->Read();
        return Accept();
      }
      pause.expires_after(kAcceptPause);
      pause.async_wait([this](beast::error_code) { Accept(); });
    });
  }

  Handler handler;
  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  asio::steady_timer pause{context};
  std::jthread thread;
};

HttpServer::HttpServer(Handler handler) : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
}

HttpServer::~HttpServer() { state_->context.stop(); }

absl::StatusOr<Address> HttpServer::Start(Address address) {
  try {
    const auto found =
        tcp::resolver(state_->context).resolve(address.host, std::to_string(address.port));
    state_->acceptor = tcp::acceptor(state_->context, found.begin()->endpoint());
  } catch (const boost::system::system_error& error) {
    return Error(reason::kInUse, "cannot listen on {}: {}; choose another with --http-listen",
                 address.ToString(), error.code().message());
  }
  address.port = state_->acceptor.local_endpoint().port();
  state_->Accept();
  state_->thread = std::jthread([this] { state_->context.run(); });
  return address;
}

}  // namespace fitd
