#include "server/http/registry_json.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>

#include "engine/base/wording.h"
#include "server/http/url.h"
#include "server/registry_calls.h"

namespace fitd {
namespace {

namespace util = google::protobuf::util;

template <typename Request>
absl::StatusOr<Request> Parse(const std::string& model, const HttpRequest& http) {
  FITD_RETURN_IF_ERROR(OnlyParameter(http.query).status());
  const std::string& body = http.body;
  Request request;
  if (const auto status = util::JsonStringToMessage(body.empty() ? "{}" : body, &request);
      !status.ok()) {
    return Error(reason::kInvalidRequest, "the body is not a valid {} in JSON: {}",
                 Request::descriptor()->name(), Quote(status.message().as_string()));
  }
  if (!request.model().empty())
    return Error(reason::kInvalidRequest, "the path names the model, so the body must not");
  request.set_model(model);
  return request;
}

template <typename Message>
absl::Status Reply(const absl::StatusOr<Message>& message, HttpResponse& response) {
  FITD_RETURN_IF_ERROR(message.status());
  util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  if (util::MessageToJsonString(*message, &response.body, options).ok()) return absl::OkStatus();
  return Error(reason::kDamagedFile, "the response cannot be written as JSON");
}

// `labels` may repeat, so that a label can hold a comma; if it stands once, it is split at commas.
absl::StatusOr<ImportOptions> ReadImportOptions(std::string_view query) {
  ImportOptions options;
  for (const auto& [name, value] : ParametersOf(query)) {
    bool is_valid = false;
    if (name == "labels") {
      options.labels.push_back(value);
      is_valid = true;
    } else if (name == "target") {
      is_valid = std::exchange(options.target, value).empty();
    } else if (name == "missing") {
      is_valid = !options.missing && absl::SimpleAtod(value, &options.missing.emplace());
    } else if (name == "rounds") {
      is_valid = !options.rounds && absl::SimpleAtoi(value, &options.rounds.emplace());
    } else if (name == "sparse") {
      is_valid = absl::SimpleAtob(value, &options.sparse);
    }
    if (is_valid) continue;
    return Error(reason::kInvalidRequest,
                 "this route takes only target=COLUMN, labels=A,B, missing=NUMBER, sparse=true and "
                 "rounds=N, not {}",
                 Quote(query));
  }
  if (options.labels.size() == 1)
    options.labels = absl::StrSplit(std::string(options.labels[0]), ',');
  return options;
}

}  // namespace

absl::Status PromoteOverHttp(Call& call, const std::string& model, HttpRequest& request,
                             HttpResponse& response) {
  FITD_ASSIGN_OR_RETURN(const auto asked, Parse<v1::SetAliasRequest>(model, request));
  // Protobuf's parser drops a null from a list of numbers, which would shift a column.
  if (asked.if_better_on().has_table())
    return Error(reason::kInvalidRequest,
                 R"(over HTTP, give "if_better_on" as "rows", "file" or "dataset")");
  return Reply(SetAlias(call, asked), response);
}

absl::Status RollbackOverHttp(Call& call, const std::string& model, HttpRequest& request,
                              HttpResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(model));
  FITD_ASSIGN_OR_RETURN(const auto asked, Parse<v1::RollbackAliasRequest>(model, request));
  return Reply(Noted(call, call.registry().aliases.Rollback(asked, call.actor())), response);
}

absl::Status ImportOverHttp(Call& call, const std::string& model, HttpRequest& request,
                            HttpResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(model));
  FITD_ASSIGN_OR_RETURN(const ImportOptions options, ReadImportOptions(request.query));
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, call.registry().store.blobs->NewTempBlob());
  FITD_RETURN_IF_ERROR(temp_blob.Append(request.body));
  return Reply(ImportVersion(call, model, std::move(temp_blob), request.body.size(), options),
               response);
}

absl::Status ReportDriftOverHttp(Call& call, const std::string& model, HttpRequest& request,
                                 HttpResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(model));
  FITD_ASSIGN_OR_RETURN(const auto text, OnlyParameter(request.query, "hours"));
  std::optional<int> hours;
  if (text && !absl::SimpleAtoi(*text, &hours.emplace()))
    return Error(reason::kInvalidRequest, "hours takes a whole number, not {}", Quote(*text));
  return Reply(call.backend().traffic.Drift(model, hours), response);
}

absl::Status ReportExperimentOverHttp(Call& call, const std::string& model, HttpRequest& request,
                                      HttpResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(model));
  FITD_RETURN_IF_ERROR(OnlyParameter(request.query).status());
  return Reply(call.backend().traffic.Experiment(model), response);
}

}  // namespace fitd
