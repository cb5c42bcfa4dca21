#include "server/http/routes.h"

#include <absl/strings/ascii.h>

#include "engine/base/wording.h"
#include "server/api/handlers.h"
#include "server/http/console.h"
#include "server/http/inference_json.h"
#include "server/http/openapi.h"
#include "server/http/rows_json.h"
#include "server/http/url.h"
#include "server/metrics.h"
#include "server/scoring.h"

namespace fitd {
namespace {

constexpr Reason kUnknownRoute{absl::StatusCode::kNotFound, "UNKNOWN_ROUTE"};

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
  response.body = MetricsPage(call.backend(), call.prefix());
  return absl::OkStatus();
}

absl::Status HandleUnknown(Call&, const std::string&, HttpRequest& request, HttpResponse&) {
  return Error(kUnknownRoute,
               "there is no route {}; to predict, POST to /v1/models/MODEL:predict, and for all "
               "routes see /openapi.json",
               Quote(request.path));
}

absl::Status HandleOpenApi(Call&, const std::string&, HttpRequest&, HttpResponse& response) {
  static const std::string& description = *new std::string(DescribeRoutes(HttpRoutes()));
  response.body = description;
  return absl::OkStatus();
}

template <auto kHandler, typename Request, typename Response>
constexpr ApiBinding BindingOf(api::Handler<Request, Response>* /*for_its_types*/,
                               Encoding encoding) {
  using google::protobuf::Message;
  return {[](ApiCall& call, Message& request, Message& response) {
            return kHandler(call, static_cast<Request&>(request), static_cast<Response&>(response));
          },
          []() -> const Message& { return Request::default_instance(); },
          []() -> const Message& { return Response::default_instance(); },
          !std::is_const_v<Request>, encoding};
}

template <auto kHandler>
constexpr ApiBinding Bind(Encoding encoding = Encoding::kJson) {
  return BindingOf<kHandler>(kHandler, encoding);
}

using enum Cost;

// clang-format off
constexpr HttpRoute kRoutes[] = {
    {"POST", "/v1/models/{model}:predict", "Predict", kOfPrediction, {},
     {PredictJsonRows, "Predicts for rows that are JSON objects."}},
    {"POST", "/v1/models/{model}:batchPredict", "PredictStream", kMayLast,
     Bind<api::PredictStream>(Encoding::kRows)},
    {"POST", "/v1/models/{model}:train", "Train", kMayLast, Bind<api::Train>()},
    {"POST", "/v1/models/{model}:retrain", "Retrain", kMayLast, Bind<api::Retrain>()},
    {"POST", "/v1/models/{model}:evaluate", "Evaluate", kMayLast, Bind<api::Evaluate>()},
    {"POST", "/v1/models/{model}:evaluateFile", "EvaluateStream", kMayLast,
     Bind<api::EvaluateStream>()},
    {"POST", "/v1/models:crossValidate", "CrossValidate", kMayLast, Bind<api::CrossValidate>()},
    {"GET", "/v1/learners", "ListLearners", kMayBlock, Bind<api::ListLearners>()},

    {"GET", "/v1/datasets", "ListDatasets", kMayBlock, Bind<api::ListDatasets>()},
    {"POST", "/v1/datasets", "UploadDataset", kMayLast, Bind<api::UploadDataset>()},
    {"PUT", "/v1/datasets/{name}", "UploadDataset", kMayLast, Bind<api::UploadDataset>()},
    {"POST", "/v1/datasets/{name}:append", "AppendDataset", kMayLast, Bind<api::AppendDataset>()},
    {"POST", "/v1/datasets/{name}:prune", "PruneDataset", kMayBlock, Bind<api::PruneDataset>()},
    {"GET", "/v1/datasets/{name}", "GetDataset", kMayBlock, Bind<api::GetDataset>()},
    {"DELETE", "/v1/datasets/{name}", "DeleteDataset", kMayBlock, Bind<api::DeleteDataset>()},

    {"GET", "/v1/jobs", "ListJobs", kMayBlock, Bind<api::ListJobs>()},
    {"GET", "/v1/jobs/{id}", "GetJob", kMayBlock, Bind<api::GetJob>()},
    {"DELETE", "/v1/jobs/{id}", "DeleteJob", kMayBlock, Bind<api::DeleteJob>()},
    {"GET", "/v1/jobs/{id}:watch", "WatchJob", kMayLast, Bind<api::WatchJob>(Encoding::kEvents)},
    {"POST", "/v1/jobs/{id}:cancel", "CancelJob", kMayBlock, Bind<api::CancelJob>()},

    {"GET", "/v1/overview", "ListModels", kMayBlock, Bind<api::ListModels>()},
    {"GET", "/v1/models", "ListVersions", kMayBlock, Bind<api::ListVersions>()},
    {"GET", "/v1/models/{model}", "GetVersion", kMayBlock, Bind<api::GetVersion>()},
    {"DELETE", "/v1/models/{model}", "DeleteVersions", kMayBlock, Bind<api::DeleteVersions>()},
    {"POST", "/v1/models/{model}:tag", "TagVersion", kMayBlock, Bind<api::TagVersion>()},
    {"POST", "/v1/models/{model}:prune", "PruneVersions", kMayBlock, Bind<api::PruneVersions>()},
    {"GET", "/v1/models:compare", "CompareVersions", kMayBlock, Bind<api::CompareVersions>()},
    {"POST", "/v1/models/{model}:promote", "SetAlias", kMayBlock, Bind<api::SetAlias>()},
    {"POST", "/v1/models/{model}:rollback", "RollbackAlias", kMayBlock, Bind<api::RollbackAlias>()},
    {"POST", "/v1/models/{model}:unalias", "DeleteAlias", kMayBlock, Bind<api::DeleteAlias>()},
    {"GET", "/v1/models/{model}:history", "ListAliasHistory", kMayBlock,
     Bind<api::ListAliasHistory>()},
    {"GET", "/v1/models/{model}:experiment", "GetExperiment", kMayBlock,
     Bind<api::GetExperiment>()},
    {"GET", "/v1/models/{model}:drift", "GetDrift", kMayBlock, Bind<api::GetDrift>()},
    {"GET", "/v1/models/{model}:export", "ExportVersion", kMayLast,
     Bind<api::ExportVersion>(Encoding::kFile)},
    {"POST", "/v1/models/{model}:import", "ImportVersion", kMayLast, Bind<api::ImportVersion>()},
    {"GET", "/v1/backup", "Backup", kMayLast, Bind<api::Backup>(Encoding::kArchive)},
    {"GET", "/v1/caller", "GetCaller", kMayBlock, Bind<api::GetCaller>()},

    {"GET", "/v1/logs/{model}", "GetLog", kMayBlock, Bind<api::GetLog>()},
    {"POST", "/v1/logs/{model}:enable", "EnableLog", kMayBlock, Bind<api::EnableLog>()},
    {"POST", "/v1/logs/{model}:disable", "DisableLog", kMayBlock, Bind<api::DisableLog>()},
    {"POST", "/v1/logs/{model}:outcomes", "RecordOutcomes", kMayLast, Bind<api::RecordOutcomes>()},
    {"POST", "/v1/logs/{model}:lookUp", "LookUpKey", kMayLast, Bind<api::LookUpKey>()},
    {"POST", "/v1/logs/{model}:erase", "EraseKeys", kMayLast, Bind<api::EraseKeys>()},
    {"POST", "/v1/logs/{model}:toDataset", "SaveLogAsDataset", kMayLast,
     Bind<api::SaveLogAsDataset>()},
    {"GET", "/v1/models/{model}:performance", "GetPerformance", kMayLast,
     Bind<api::GetPerformance>()},

    {"POST", "/v2/models/{model}/infer", "ModelInfer", kOfPrediction, {},
     {InferOverHttp, "Predicts for tensors."}},
    {"GET", "/v2/models/{model}", "ModelMetadata", kMayBlock, {},
     {DescribeModelOverHttp, "Lists a model's tensors."}},
    {"GET", "/v2/models/{model}/ready", "ModelReady", kMayBlock, {},
     {HandleModelReady, "Loads a model."}},
    {"POST", "/v2/models/{model}/versions/{version}/infer", "ModelInfer", kOfPrediction, {},
     {InferOverHttp, "Predicts for tensors."}},
    {"GET", "/v2/models/{model}/versions/{version}", "ModelMetadata", kMayBlock, {},
     {DescribeModelOverHttp, "Lists a model's tensors."}},
    {"GET", "/v2/models/{model}/versions/{version}/ready", "ModelReady", kMayBlock, {},
     {HandleModelReady, "Loads a model."}},
    {"GET", "/v2", "ServerMetadata", kNone, {}, {DescribeServerOverHttp, "Names the server."}},
    {"GET", "/v2/health/live", "ServerLive", kNone, {}, {HandleLive, "Says that the server runs."}},
    {"GET", "/v2/health/ready", "ServerReady", kNone, {},
     {HandleReady, "Says whether it takes calls."}},

    {"GET", "/metrics", "Metrics", kMayBlock, {},
     {HandleMetrics, "Returns Prometheus's metrics.", "text/plain; version=0.0.4; charset=utf-8"}},
    {"GET", "/openapi.json", "OpenApi", kMayBlock, {},
     {HandleOpenApi, "Returns this description."}},
    {"GET", "/", "Console", kMayBlock, {},
     {ServeConsole, "Returns the web console.", "text/html; charset=utf-8"}},
};
// clang-format on
constexpr HttpRoute kNoRoute = {"", "", "UnknownRoute", kNone, {}, {HandleUnknown}};

// The verb at the end of a path, with its colon, or else nothing. A version's number is no verb.
std::string_view VerbOf(std::string_view path) {
  const std::string_view end = path.substr(std::min(path.rfind(':'), path.size()));
  return end.size() > 1 && std::ranges::all_of(end.substr(1), absl::ascii_isalpha) ? end : "";
}

// Neither has its verb.
bool MatchPath(std::string_view pattern, std::string_view path, PathVariables& variables) {
  variables.clear();
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, open))) return false;
    const size_t close = pattern.find('}');
    const std::string_view value = path.substr(open, path.find('/', open) - open);
    if (value.empty()) return false;
    variables.emplace_back(pattern.substr(open + 1, close - open - 1), value);
    pattern.remove_prefix(close + 1);
    path.remove_prefix(open + value.size());
  }
  return pattern == path;
}

}  // namespace

std::span<const HttpRoute> HttpRoutes() { return kRoutes; }

RouteMatch FindRoute(std::string_view method, std::string_view path) {
  const std::string decoded = PercentDecode(path == "/v2/" ? "/v2" : path);
  const std::string_view verb = decoded.starts_with("/v1/") ? VerbOf(decoded) : "";
  const std::string_view resource =
      std::string_view(decoded).substr(0, decoded.size() - verb.size());
  const HttpRoute* of_other_method = &kNoRoute;
  PathVariables variables;
  for (const HttpRoute& route : kRoutes) {
    if (VerbOf(route.path) != verb ||
        !MatchPath(route.path.substr(0, route.path.size() - verb.size()), resource, variables))
      continue;
    if (route.method == method) return {route, std::move(variables)};
    of_other_method = &route;
  }
  return {*of_other_method};
}

std::string MethodsOf(const HttpRoute& route) {
  std::string methods;
  for (const HttpRoute& other : kRoutes) {
    if (other.path == route.path) methods.append(methods.empty() ? "" : ", ").append(other.method);
  }
  return methods;
}

const google::protobuf::FieldDescriptor* OnlyMessageField(
    const google::protobuf::Descriptor& response) {
  const google::protobuf::FieldDescriptor* field =
      response.field_count() == 1 ? response.field(0) : nullptr;
  return field != nullptr && !field->is_repeated() && field->message_type() != nullptr ? field
                                                                                       : nullptr;
}

}  // namespace fitd
