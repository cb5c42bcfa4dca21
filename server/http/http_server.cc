#include "server/http/http_server.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>
#include <future>
#include <sstream>

#include "server/backend.h"
#include "server/http/exchange.h"
#include "server/http/url.h"

namespace fitd {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using TlsSocket = asio::ssl::stream<Socket>;

// For each of: a handshake, a request's body, and the response.
constexpr auto kStepTime = std::chrono::seconds(60);
constexpr auto kSpareWaitTime = std::chrono::seconds(1);
constexpr auto kHangUpCheckInterval = std::chrono::milliseconds(100);
constexpr auto kLingerTime = std::chrono::seconds(2);
constexpr size_t kMaxHeaderBytes = size_t{16} << 10;
// A body up to this size is let in even when larger ones fill the buffers.
constexpr size_t kSmallBodyBytes = size_t{64} << 10;
constexpr size_t kStreamedPieceBytes = size_t{1} << 20;
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

struct Shared {
  Backend& backend;
  std::atomic<size_t> buffered_bytes = 0;
};

// A string that grows as the bytes arrive, whatever length the caller has announced, and that may
// be emptied between reads.
struct ArrivingBody {
  using value_type = std::string;

  struct reader {
    template <typename Header>
    reader(Header& /*header*/, std::string& text) : body(text) {}

    static void init(const boost::optional<uint64_t>& /*length*/, error_code& error) { error = {}; }
    size_t put(asio::const_buffer bytes, error_code& error) {
      error = {};
      body.append(static_cast<const char*>(bytes.data()), bytes.size());
      return bytes.size();
    }
    static void finish(error_code& error) { error = {}; }

    std::string& body;
  };
};

// Empty if the client showed no certificate, or one without a common name.
std::string CommonNameOf(const SSL& connection) {
  const X509* certificate = SSL_get0_peer_certificate(&connection);
  if (certificate == nullptr) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int position = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (position < 0) return "";
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, position)));
  std::string name(text, text + std::max(size, 0));
  OPENSSL_free(text);
  return name;
}

// One connection. It lives as long as one of its operations is pending.
template <typename Stream>
class Session final : public HttpStream, public std::enable_shared_from_this<Session<Stream>> {
 public:
  template <typename... Arguments>
  Session(Shared& shared, bool is_spare, Arguments&&... stream)
      : shared_(shared), is_spare_(is_spare), stream_(std::forward<Arguments>(stream)...) {}
  ~Session() override { shared_.buffered_bytes -= held_bytes_; }

  void Start() {
    deadline_ = Clock::now() + (is_spare_ ? kSpareWaitTime : std::min(kStepTime, IdleTime()));
    Watch();
    if constexpr (std::is_same_v<Stream, TlsSocket>) {
      stream_.async_handshake(TlsSocket::server,
                              [self = this->shared_from_this()](error_code error) {
                                if (!error) self->ReadHeaders();
                              });
    } else {
      ReadHeaders();
    }
  }

 private:
  // All completion handlers have one type, which keeps the build short.
  struct Handler {
    void operator()(error_code error, size_t /*bytes*/) const { (*self.*step)(error); }

    std::shared_ptr<Session> self;
    void (Session::*step)(error_code);
  };
  Handler Then(void (Session::*step)(error_code)) { return {this->shared_from_this(), step}; }

  std::chrono::seconds IdleTime() const {
    return std::chrono::seconds(shared_.backend.options.http_idle_seconds);
  }

  // Steps only move `deadline_`, which costs less than moving a timer.
  void Watch() {
    const Clock::duration longest =
        is_working_ ? kHangUpCheckInterval : std::min(kStepTime, IdleTime());
    timer_.expires_at(std::min(deadline_, Clock::now() + longest));
    timer_.async_wait([weak = this->weak_from_this()](error_code cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self) return;
      if (self->is_working_ && self->HasHungUp()) self->exchange_->Cancel();
      if (Clock::now() < self->deadline_) return self->Watch();
      self->socket().close(cancelled);
    });
  }

  // Reading would not tell, where a further request or the end of TLS comes first.
  bool HasHungUp() {
    pollfd watched{socket().native_handle(), POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
  }

  void ReadHeaders() {
    if (!is_spare_) deadline_ = Clock::now() + IdleTime();
    takes_file_ = false;
    parser_.emplace().header_limit(kMaxHeaderBytes);
    // Checked here instead, once the caller is known.
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    http::async_read_header(stream_, buffer_, *parser_, Then(&Session::OnHeaders));
  }

  void OnHeaders(error_code error) {
    if (error && (error.category() != error_code(http::error::bad_method).category() ||
                  error == http::error::end_of_stream))
      return;
    const auto& head = parser_->get();
    const RequestTarget target = RequestTarget::Parse(head.target());
    request_ = {
        head.method() == http::verb::head ? "GET" : head.method_string(),
        std::string(target.path),
        std::string(target.query),
        head[http::field::authorization],
        head["X-Request-Id"],
        head["traceparent"],
        head[http::field::accept],
        head[http::field::accept_encoding],
        head[http::field::content_encoding],
        head["Inference-Header-Content-Length"],
        std::string(target.host.empty() ? std::string_view(head[http::field::host]) : target.host),
        head[http::field::origin],
        head[http::field::if_none_match]};
    if constexpr (std::is_same_v<Stream, TlsSocket>)
      request_.certificate_name = CommonNameOf(*stream_.native_handle());
    exchange_.emplace(shared_.backend, request_, *this, [this] {
      error_code unknown;
      return socket().remote_endpoint(unknown).address().to_string();
    });
    if (error)
      return Refuse(
          Error(reason::kInvalidRequest, "expected an HTTP/1.1 request: {}", error.message()));
    absl::Status status = exchange_->Admit();
    if (!exchange_->StreamsBody()) status.Update(CheckSize(parser_->content_length().value_or(0)));
    if (is_spare_ && !exchange_->IsMonitoring())
      status.Update(Error(reason::kOverloaded, "too many connections are open; try again later"));
    if (!status.ok()) return Refuse(status);
    awaits_continue_ = boost::beast::iequals(head[http::field::expect], "100-continue");
    takes_file_ = exchange_->StreamsBody();
    if (parser_->is_done() || takes_file_) return Respond();

    deadline_ = Clock::now() + kStepTime;
    parser_->body_limit(MaxBodyBytes());
    buffer_.reserve(
        std::min<uint64_t>(kSmallBodyBytes, parser_->content_length().value_or(kSmallBodyBytes)));
    if (!awaits_continue_) return OnBody({});
    asio::async_write(stream_, asio::buffer(kContinue), Then(&Session::OnBody));
  }

  size_t MaxBodyBytes() const { return shared_.backend.options.max_request_mb << 20; }

  absl::Status CheckSize(uint64_t bytes) const {
    if (bytes <= MaxBodyBytes()) return absl::OkStatus();
    return Error(
        reason::kLimitExceeded,
        "a request may have at most {} MB; send fewer rows, or raise fitd's --max-request-mb",
        MaxBodyBytes() >> 20);
  }

  static absl::Status IncompleteBody(error_code error) {
    return Error(reason::kInvalidRequest, "the body is incomplete: {}", error.message());
  }

  void OnBody(error_code error) {
    if (error == http::error::body_limit) return Refuse(CheckSize(MaxBodyBytes() + 1));
    if (error) return Refuse(IncompleteBody(error));
    const size_t bytes = parser_->get().body().size();
    const size_t all = shared_.buffered_bytes += bytes - std::exchange(held_bytes_, bytes);
    if (bytes > kSmallBodyBytes && all > shared_.backend.options.buffered_bytes()) {
      return Refuse(
          Error(reason::kOverloaded, "too many large requests are in progress; try again later"));
    }
    if (parser_->is_done()) return Respond();
    http::async_read_some(stream_, buffer_, *parser_, Then(&Session::OnBody));
  }

  void Respond() {
    request_.body = std::exchange(parser_->get().body(), {});
    if (exchange_->IsQuick()) return Send(exchange_->Respond());
    deadline_ = Clock::time_point::max();
    is_working_ = true;
    Watch();
    const absl::Status status = exchange_->Submit(
        [self = this->shared_from_this()](std::optional<HttpResponse> reply) mutable {
          // The session goes back whole, so that it never ends on this thread.
          const auto executor = self->stream_.get_executor();
          asio::post(executor, [session = std::move(self), ready = std::move(reply)]() mutable {
            session->Send(std::move(ready));
          });
        });
    if (!status.ok()) Refuse(status);
  }

  void Refuse(const absl::Status& status) { Send(exchange_->Refuse(status)); }

  // Has this connection's own thread call begin(handler), and waits for that handler.
  template <typename Begin>
  error_code Await(Begin begin) {
    std::future<error_code> done = (awaited_ = {}).get_future();
    asio::post(stream_.get_executor(), [this, begin] {
      deadline_ = Clock::now() + kStepTime;
      begin(Then(&Session::OnAwaited));
    });
    return done.get();
  }

  void OnAwaited(error_code error) {
    deadline_ = Clock::time_point::max();
    std::promise(std::move(awaited_)).set_value(error);
  }

  bool WriteBytes(std::string_view bytes) {
    return !Await([this, bytes](Handler then) {
      asio::async_write(stream_, asio::buffer(bytes), std::move(then));
    });
  }

  absl::StatusOr<std::string> ReadBody() override {
    if (std::exchange(awaits_continue_, false)) WriteBytes(kContinue);
    buffer_.reserve(kSmallBodyBytes);
    std::string& body = parser_->get().body();
    while (body.size() < kStreamedPieceBytes && !parser_->is_done()) {
      const error_code error = Await([this](Handler then) {
        http::async_read_some(stream_, buffer_, *parser_, std::move(then));
      });
      if (error) return IncompleteBody(error);
    }
    return std::exchange(body, {});
  }
  bool has_read_body() const override { return parser_->is_done(); }

  // HTTP/1.0 has no chunks, so there the end of the connection ends the body, and only a reset can
  // tell that it is incomplete.
  bool WriteHead(const HttpResponse& reply) override {
    SetHead(reply);
    response_.chunked(response_.version() > 10);
    const bool has_body = parser_->get().method() != http::verb::head;
    response_.keep_alive(response_.keep_alive() && response_.chunked() && has_body);
    if (!response_.chunked() && has_body)
      asio::post(stream_.get_executor(), [this] { ResetOnClose(true); });
    std::ostringstream head;
    head << response_.base();
    return WriteBytes(head.str()) && has_body;
  }
  bool WritePiece(std::string_view bytes) override {
    if (parser_->get().method() == http::verb::head) return false;
    return WriteBytes(response_.chunked() ? fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes)
                                          : bytes);
  }
  void WriteEnd() override { has_ended_stream_ = WritePiece(""); }

  // Asio's destructor would undo the option if it were set through Asio.
  void ResetOnClose(bool resets) {
    const linger option{.l_onoff = resets ? 1 : 0, .l_linger = 0};
    setsockopt(socket().native_handle(), SOL_SOCKET, SO_LINGER, &option, sizeof(option));
  }

  void Interrupt() override {
    asio::post(stream_.get_executor(), [weak = this->weak_from_this()] {
      error_code ignored;
      if (const auto self = weak.lock(); self && self->is_working_) self->socket().close(ignored);
    });
  }

  void SetHead(const HttpResponse& reply) {
    const auto& head = parser_->get();
    response_ = {static_cast<http::status>(reply.status), head.version()};
    response_.set(http::field::content_type, reply.content_type);
    for (const auto& [name, value] : reply.headers) response_.set(name, value);
    response_.keep_alive(parser_->is_done() && head.keep_alive() && !is_spare_ &&
                         shared_.backend.ready);
  }

  // Without a reply, a stream has been sent.
  void Send(std::optional<HttpResponse> reply) {
    is_working_ = false;
    if (has_ended_stream_) ResetOnClose(false);
    if (!reply)
      return OnSent(std::exchange(has_ended_stream_, false) ? error_code()
                                                            : asio::error::operation_aborted);
    const auto& head = parser_->get();
    SetHead(*reply);
    response_.body() = std::move(reply->body);
    response_.prepare_payload();
    if (head.method() == http::verb::head) response_.body().clear();
    deadline_ = Clock::now() + kStepTime;
    http::async_write(stream_, response_, Then(&Session::OnSent));
  }

  void OnSent(error_code error) {
    const bool keep_alive = response_.keep_alive();
    exchange_.reset();
    // Assigning an empty string would keep the memory.
    std::string().swap(request_.body);
    std::string().swap(response_.body());
    std::string().swap(parser_->get().body());
    shared_.buffered_bytes -= std::exchange(held_bytes_, 0);
    if (error) return;
    if (keep_alive) return ReadHeaders();
    deadline_ = Clock::now() + kLingerTime;
    Watch();
    if constexpr (std::is_same_v<Stream, TlsSocket>) {
      stream_.async_shutdown([self = this->shared_from_this()](error_code) { self->Linger({}); });
    } else {
      stream_.shutdown(Socket::shutdown_send, error);
      Linger(error);
    }
  }

  // Closing with bytes unread resets the connection, and a client that is still sending its body
  // would lose the refusal. One that was admitted to send a file may take as long as that needs.
  void Linger(error_code error) {
    if (error) return;
    if (takes_file_ && !parser_->is_done()) deadline_ = Clock::now() + kStepTime;
    buffer_.clear();
    socket().async_read_some(buffer_.prepare(kMaxHeaderBytes), Then(&Session::Linger));
  }

  Socket& socket() {
    if constexpr (std::is_same_v<Stream, TlsSocket>) {
      return stream_.next_layer();
    } else {
      return stream_;
    }
  }

  Shared& shared_;
  const bool is_spare_;
  bool is_working_ = false;  // Another thread has the request.
  bool takes_file_ = false;
  bool awaits_continue_ = false;
  bool has_ended_stream_ = false;
  std::promise<error_code> awaited_;
  Stream stream_;
  asio::steady_timer timer_{stream_.get_executor()};
  Clock::time_point deadline_;
  // Bounded, since the parser sets no limit on the line that starts a chunk.
  boost::beast::flat_buffer buffer_{4 * kSmallBodyBytes};
  std::optional<http::request_parser<ArrivingBody>> parser_;
  size_t held_bytes_ = 0;
  HttpRequest request_;
  std::optional<HttpExchange> exchange_;
  http::response<http::string_body> response_;
};

// A thread and its connections, which no other thread touches.
struct Lane {
  ~Lane() { context.stop(); }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::jthread thread{[this] { context.run(); }};
};

}  // namespace

struct HttpServer::State {
  Shared shared;
  const Tls& tls;
  std::deque<Lane> lanes;
  std::atomic<size_t> adopted = 0;
};

HttpServer::HttpServer(Backend& backend, const Tls& tls) : state_(new State{{backend}, tls}) {
  state_->lanes.resize(ThreadCount());
}

HttpServer::~HttpServer() = default;

void HttpServer::Adopt(int socket, bool is_spare) {
  asio::io_context& context = state_->lanes[state_->adopted++ % state_->lanes.size()].context;
  asio::post(context, [&state = *state_, &context, socket, is_spare] {
    Socket stream(context);
    // The family matters only to calls that are not made here.
    if (error_code error; stream.assign(asio::ip::tcp::v4(), socket, error)) {
      close(socket);
    } else if (const auto identity = state.tls.current()) {
      // Asio takes one reference, and the stream takes its own.
      SSL_CTX_up_ref(identity->context.get());
      asio::ssl::context tls(identity->context.get());
      std::make_shared<Session<TlsSocket>>(state.shared, is_spare, std::move(stream), tls)->Start();
    } else {
      std::make_shared<Session<Socket>>(state.shared, is_spare, std::move(stream))->Start();
    }
  });
}

}  // namespace fitd
