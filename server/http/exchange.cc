#include "server/http/exchange.h"

#include <thread>

#include "server/http/http_call.h"
#include "server/http/origin.h"
#include "server/inference/adapter.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr Reason kWrongMethod{absl::StatusCode::kUnimplemented, "WRONG_METHOD"};

unsigned HttpStatusOf(const absl::Status& status) {
  switch (status.code()) {
    using enum absl::StatusCode;
    case kInvalidArgument:
    case kFailedPrecondition:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kUnimplemented:
      return 405;
    case kAborted:
    case kAlreadyExists:
      return 409;
    case kResourceExhausted:
      return ReasonOf(status) == reason::kLimitExceeded.name ? 413 : 429;
    case kCancelled:
      return 499;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

// The first variable of the path, such as a model, with any version.
std::string SubjectOf(const PathVariables& variables) {
  if (variables.empty()) return "";
  return ReferenceTo(variables[0].second, variables.size() > 1 ? variables[1].second : "");
}

}  // namespace

struct HttpExchange::State {
  State(Backend& backend, HttpRequest& asked, HttpStream& stream,
        std::function<std::string()> peer_host)
      : request(asked),
        match(FindRoute(asked.method, asked.path)),
        call(backend, match, asked, stream, std::move(peer_host)) {}

  absl::Status Handle(HttpResponse& response);
  // `status` is from Call::Finish().
  HttpResponse Completed(const absl::Status& status, HttpResponse response) const;

  HttpRequest& request;
  const RouteMatch match;
  const HttpRoute& route = match.route;
  const std::string subject = SubjectOf(match.variables);
  HttpCall call;
  bool is_gzipped = false;
  std::jthread own_thread;
};

absl::Status HttpExchange::State::Handle(HttpResponse& response) {
  if (is_gzipped) {
    FITD_RETURN_IF_ERROR(UnpackBody(call.backend().options.max_request_mb << 20, request));
    FITD_RETURN_IF_ERROR(call.Reserve(request.body.size()));
  }
  if (route.api.handle != nullptr) return call.Handle(response);
  response.content_type = route.own.content_type;
  return route.own.handle(call, subject, request, response);
}

HttpResponse HttpExchange::State::Completed(const absl::Status& status,
                                            HttpResponse response) const {
  if (!status.ok()) {
    response = {.status = HttpStatusOf(status), .body = ErrorJson(status)};
    if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
    if (response.status == 405) response.headers.emplace_back("Allow", MethodsOf(route));
    if (response.status == 429 || response.status == 503)
      response.headers.emplace_back("Retry-After", "1");
  }
  if (!call.request_id().empty()) response.headers.emplace_back("X-Request-Id", call.request_id());
  return response;
}

HttpExchange::HttpExchange(Backend& backend, HttpRequest& request, HttpStream& stream,
                           std::function<std::string()> peer_host)
    : state_(std::make_unique<State>(backend, request, stream, std::move(peer_host))) {}
HttpExchange::~HttpExchange() = default;

absl::Status HttpExchange::Admit() {
  State& state = *state_;
  FITD_RETURN_IF_ERROR(state.call.Admit());
  if (state.route.operation.rule().role != Role::kAnyone)
    FITD_RETURN_IF_ERROR(CheckOrigin(state.request, state.call.backend().options));
  if (!state.route.method.empty() && state.route.method != state.request.method)
    return Error(kWrongMethod, "this route takes {}", MethodsOf(state.route));
  FITD_ASSIGN_OR_RETURN(const bool is_gzipped, IsGzipped(state.request));
  // The other routes have no use for a body, and some need no token.
  state.is_gzipped = is_gzipped && state.route.takes_json();
  return absl::OkStatus();
}

bool HttpExchange::IsMonitoring() const { return state_->route.operation.rule().is_monitoring(); }
bool HttpExchange::StreamsBody() const { return state_->route.api.takes_file; }

bool HttpExchange::IsQuick() const {
  const State& state = *state_;
  if (state.is_gzipped) return false;
  if (state.route.cost != Cost::kOfPrediction) return state.route.cost == Cost::kNone;
  // An explanation takes far longer than the last prediction did.
  return fitd::IsQuick(state.call.backend(), state.subject, state.request.body.size()) &&
         state.request.body.find(R"("explanation")") == std::string::npos;
}

absl::Status HttpExchange::Submit(std::function<void(std::optional<HttpResponse>)> send) {
  State& state = *state_;
  if (state.route.cost == Cost::kMayLast) {
    FITD_RETURN_IF_ERROR(state.call.AcquirePermit());
    try {
      state.own_thread = std::jthread([this, send = std::move(send)] { send(Respond()); });
    } catch (const std::system_error& failure) {
      return Error(reason::kOutOfResources, "cannot start a thread: {}", failure.what());
    }
    return absl::OkStatus();
  }
  WorkPool::Task task = state.call.TaskFor(state.subject, state.request.body.size());
  task.run = [this, send = std::move(send)](const absl::Status& turn) {
    send(turn.ok() ? Respond() : Refuse(turn));
  };
  Backend& backend = state.call.backend();
  return (IsMonitoring() ? backend.monitoring : backend.pool).Submit(std::move(task));
}

void HttpExchange::Cancel() { state_->call.Cancel(); }

std::optional<HttpResponse> HttpExchange::Respond() {
  State& state = *state_;
  HttpResponse response;
  const absl::Status status =
      state.call.Finish(state.call.Run([&] { return state.Handle(response); }));
  if (state.call.EndStream(status)) return std::nullopt;
  return state.Completed(status, std::move(response));
}

HttpResponse HttpExchange::Refuse(const absl::Status& status) {
  return state_->Completed(state_->call.Finish(status), {});
}

}  // namespace fitd
