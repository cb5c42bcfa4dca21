#include "server/http/exchange.h"

#include <re2/re2.h>

#include "engine/base/json_writer.h"
#include "engine/base/wording.h"
#include "server/http/inference_json.h"
#include "server/http/origin.h"
#include "server/http/registry_json.h"
#include "server/http/rows_json.h"
#include "server/http/url.h"
#include "server/inference/adapter.h"
#include "server/metrics.h"
#include "server/scoring.h"

namespace fitd {
namespace {

namespace http_reason {
using enum absl::StatusCode;
constexpr Reason kUnknownRoute{kNotFound, "UNKNOWN_ROUTE"};
constexpr Reason kWrongMethod{kUnimplemented, "WRONG_METHOD"};
}  // namespace http_reason

enum class Cost { kNone, kOfPrediction, kMayBlock };

// Its groups are a model's name and its version. A decoded path need not be UTF-8.
struct PathPattern : RE2 {
  // NOLINTNEXTLINE(google-explicit-constructor)
  PathPattern(const char* pattern) : RE2(pattern, RE2::Latin1) {}
};

struct HttpRoute {
  std::string_view method;
  PathPattern path;
  Operation operation;
  Cost cost;
  HttpHandler* handle;
};

absl::Status HandleLive(Call&, const std::string&, HttpRequest&, HttpResponse& response) {
  response.body = R"({"live":true})";
  return absl::OkStatus();
}

// The standard reads the first name, and KServe's client the second.
absl::Status HandleReady(Call& call, const std::string&, HttpRequest&, HttpResponse& response) {
  const bool ready = call.backend().ready;
  response.status = ready ? 200 : 503;
  response.body = fmt::format(R"({{"live":{0},"ready":{0}}})", ready);
  return absl::OkStatus();
}

absl::Status HandleModelReady(Call& call, const std::string& model, HttpRequest&,
                              HttpResponse& response) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle loaded, Resolve(call, model));
  response.body = fmt::format(R"({{"name":"{}","ready":true}})",
                              loaded->name.substr(0, loaded->name.find(':')));
  return absl::OkStatus();
}

absl::Status HandleMetrics(Call& call, const std::string&, HttpRequest&, HttpResponse& response) {
  FITD_RETURN_IF_ERROR(call.AuthorizeAll());
  response.content_type = "text/plain; version=0.0.4; charset=utf-8";
  response.body = MetricsPage(call.backend());
  return absl::OkStatus();
}

absl::Status HandleUnknown(Call&, const std::string&, HttpRequest& request, HttpResponse&) {
  return Error(http_reason::kUnknownRoute,
               "there is no route {}; to predict, POST to /v1/models/MODEL:predict",
               Quote(request.path));
}

const HttpRoute& FindRoute(const std::string& path, std::string& model) {
  static const HttpRoute kRoutes[] = {
      {"POST", {"/v1/models/([^/]+):predict"}, "Predict", Cost::kOfPrediction, PredictJsonRows},
      {"POST",
       {"/v2/models/([^/]+)(?:/versions/([^/]+))?/infer"},
       "ModelInfer",
       Cost::kOfPrediction,
       InferOverHttp},
      {"GET", {"/v2/health/live"}, "ServerLive", Cost::kNone, HandleLive},
      {"GET", {"/v2/health/ready"}, "ServerReady", Cost::kNone, HandleReady},
      {"GET", {"/v2/?"}, "ServerMetadata", Cost::kNone, DescribeServerOverHttp},
      {"GET",
       {"/v2/models/([^/]+)(?:/versions/([^/]+))?"},
       "ModelMetadata",
       Cost::kMayBlock,
       DescribeModelOverHttp},
      {"GET",
       {"/v2/models/([^/]+)(?:/versions/([^/]+))?/ready"},
       "ModelReady",
       Cost::kMayBlock,
       HandleModelReady},
      {"POST", {"/v1/models/([^/]+):promote"}, "SetAlias", Cost::kMayBlock, PromoteOverHttp},
      {"POST", {"/v1/models/([^/]+):rollback"}, "RollbackAlias", Cost::kMayBlock, RollbackOverHttp},
      {"POST", {"/v1/models/([^/]+):import"}, "ImportVersion", Cost::kMayBlock, ImportOverHttp},
      {"GET", {"/v1/models/([^/]+):drift"}, "GetDrift", Cost::kMayBlock, ReportDriftOverHttp},
      {"GET",
       {"/v1/models/([^/]+):experiment"},
       "GetExperiment",
       Cost::kMayBlock,
       ReportExperimentOverHttp},
      {"GET", {"/metrics"}, "Metrics", Cost::kMayBlock, HandleMetrics},
  };
  static const HttpRoute kNoRoute = {"", {""}, "UnknownRoute", Cost::kNone, HandleUnknown};

  for (const HttpRoute& route : kRoutes) {
    std::array<re2::StringPiece, 3> groups;
    if (!route.path.Match(path, 0, path.size(), RE2::ANCHOR_BOTH, groups.data(), groups.size()))
      continue;
    model = ReferenceTo(std::string(groups[1]), std::string(groups[2]));
    return route;
  }
  return kNoRoute;
}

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
      return 409;
    case kResourceExhausted:
      return ReasonOf(status) == reason::kLimitExceeded.name ? 413 : 429;
    case kCancelled:
      return 499;
    case kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

struct HttpExchange::State {
  State(Backend& backend, HttpRequest& asked, std::function<std::string()> peer_host)
      : request(asked),
        route(FindRoute(PercentDecode(asked.path), model)),
        call(backend, route.operation,
             {.authorization = asked.authorization,
              .request_id = asked.request_id,
              .peer_host = std::move(peer_host)}) {}

  HttpResponse Finish(const absl::Status& outcome, HttpResponse response);

  HttpRequest& request;
  std::string model;
  const HttpRoute& route;
  Call call;
};

HttpResponse HttpExchange::State::Finish(const absl::Status& outcome, HttpResponse response) {
  if (const absl::Status status = call.Finish(outcome); !status.ok()) {
    response = {HttpStatusOf(status)};
    JsonWriter json(response.body);
    json->StartObject();
    json.Text("error").Text(MessageOf(status)).Text("reason").Text(ReasonOf(status));
    json->EndObject();
    if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
    if (response.status == 405) response.headers.emplace_back("Allow", route.method);
    if (response.status == 429 || response.status == 503)
      response.headers.emplace_back("Retry-After", "1");
  }
  if (!call.request_id().empty()) response.headers.emplace_back("X-Request-Id", call.request_id());
  return response;
}

HttpExchange::HttpExchange(Backend& backend, HttpRequest& request,
                           std::function<std::string()> peer_host)
    : state_(std::make_unique<State>(backend, request, std::move(peer_host))) {}
HttpExchange::~HttpExchange() = default;

absl::Status HttpExchange::Admit() {
  const auto& [request, model, route, call] = *state_;
  FITD_RETURN_IF_ERROR(state_->call.Admit());
  if (route.operation.rule().role != Role::kAnyone)
    FITD_RETURN_IF_ERROR(CheckOrigin(request, call.backend().options));
  if (!route.method.empty() && route.method != request.method) {
    return Error(http_reason::kWrongMethod, "this route takes {}", route.method);
  }
  if (request.content_encoding.empty() || request.content_encoding == "identity")
    return absl::OkStatus();
  return Error(reason::kInvalidRequest, "the body is encoded as {}; send it uncompressed",
               Quote(request.content_encoding));
}

bool HttpExchange::IsMonitoring() const { return state_->route.operation.rule().is_monitoring(); }

bool HttpExchange::IsQuick() const {
  const auto& [request, model, route, call] = *state_;
  if (route.cost != Cost::kOfPrediction) return route.cost == Cost::kNone;
  // An explanation takes far longer than the last prediction did.
  return fitd::IsQuick(call.backend(), model, request.body.size()) &&
         request.body.find(R"("explanation")") == std::string::npos;
}

absl::Status HttpExchange::Submit(std::function<void(HttpResponse)> send) {
  WorkPool::Task task = state_->call.TaskFor(state_->model, state_->request.body.size());
  task.run = [this, send = std::move(send)](const absl::Status& turn) {
    send(turn.ok() ? Respond() : Refuse(turn));
  };
  Backend& backend = state_->call.backend();
  return (IsMonitoring() ? backend.monitoring : backend.pool).Submit(std::move(task));
}

void HttpExchange::Cancel() { state_->call.Cancel(); }

HttpResponse HttpExchange::Respond() {
  State& state = *state_;
  HttpResponse response;
  const absl::Status status = state.call.Run(
      [&] { return state.route.handle(state.call, state.model, state.request, response); });
  return state.Finish(status, std::move(response));
}

HttpResponse HttpExchange::Refuse(const absl::Status& status) { return state_->Finish(status, {}); }

}  // namespace fitd
