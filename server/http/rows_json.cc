#include "server/http/rows_json.h"

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include "engine/base/wording.h"
#include "engine/table/readers/json_splitter.h"
#include "server/http/url.h"
#include "server/json_writer.h"
#include "server/scoring.h"

namespace fitd {
namespace {

namespace json = simdjson::ondemand;

absl::Status Malformed(std::string_view cause) {
  return Error(reason::kInvalidRequest,
               R"(the body must be JSON like {{"rows": [{{"age": 31}}]}}: {})", cause);
}

absl::Status Check(simdjson::error_code error) {
  return error == simdjson::SUCCESS ? absl::OkStatus() : Malformed(simdjson::error_message(error));
}

absl::Status ReadOutputs(json::array names, v1::PredictRequest& request) {
  std::vector<std::string> valid;
  for (int output = v1::OUTPUT_PREDICTION; output <= v1::Output_MAX; ++output) {
    valid.push_back(
        absl::AsciiStrToLower(v1::Output_Name(output).substr(std::size("OUTPUT_") - 1)));
  }
  for (auto element : names) {
    std::string_view name;
    FITD_RETURN_IF_ERROR(Check(element.get(name)));
    const auto found = std::ranges::find(valid, name);
    if (found == valid.end())
      return Error(reason::kInvalidRequest, "there is no output {}; {}", Quote(name),
                   Suggest(name, valid));
    request.add_outputs(static_cast<v1::Output>(v1::OUTPUT_PREDICTION + (found - valid.begin())));
  }
  return absl::OkStatus();
}

absl::Status ReadKeptNames(json::array names, v1::PredictRequest& request) {
  for (auto element : names) {
    std::string_view name;
    FITD_RETURN_IF_ERROR(Check(element.get(name)));
    request.add_keep_columns(std::string(name));
  }
  return absl::OkStatus();
}

absl::Status ReadMember(std::string_view name, json::value value, v1::PredictRequest& request) {
  if (name == "interval") {
    double level = 0;
    FITD_RETURN_IF_ERROR(Check(value.get(level)));
    request.set_interval(level);
    return absl::OkStatus();
  }
  if (name == "routing_key") {
    std::string_view key;
    FITD_RETURN_IF_ERROR(Check(value.get(key)));
    request.set_routing_key(std::string(key));
    return absl::OkStatus();
  }
  if (name != "outputs" && name != "keep_columns" && (name != "rows" || request.has_data())) {
    return Malformed(Quote(name) + R"( has no place beside "rows", "outputs", "interval", )"
                                   R"("keep_columns" and "routing_key")");
  }
  json::array list;
  FITD_RETURN_IF_ERROR(Check(value.get(list)));
  if (name == "outputs") return ReadOutputs(list, request);
  if (name == "keep_columns") return ReadKeptNames(list, request);
  // The rows stay text, and are read as a file of them would be, so that `2.50` keeps its spelling.
  std::string_view rows;
  FITD_RETURN_IF_ERROR(Check(list.raw_json().get(rows)));
  if (!*IsJson(rows, /*whole=*/true)) return Malformed("each row must be an object");
  std::string content(rows);
  // The body's lines are not those of its rows. Without any, an error names the row.
  std::ranges::replace(content, '\n', '\r');
  request.mutable_data()->mutable_file()->set_content(std::move(content));
  return absl::OkStatus();
}

absl::Status ReadBody(std::string& body, v1::PredictRequest& request) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  json::parser parser;
  json::document document;
  json::object members;
  FITD_RETURN_IF_ERROR(
      Check(parser.iterate(body.data(), body.size(), body.capacity()).get(document)));
  FITD_RETURN_IF_ERROR(Check(document.get(members)));
  for (auto member : members) {
    std::string_view name;
    json::value value;
    FITD_RETURN_IF_ERROR(Check(member.unescaped_key().get(name)));
    FITD_RETURN_IF_ERROR(Check(member.value().get(value)));
    FITD_RETURN_IF_ERROR(ReadMember(name, value, request));
  }
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
    return Malformed("more follows the object");
  return request.has_data() ? absl::OkStatus() : Malformed(R"(it has no "rows")");
}

void WriteRows(const v1::Table& table, size_t rows, JsonWriter& out) {
  out.Text("rows")->StartArray();
  for (int row = 0; std::cmp_less(row, rows); ++row) {
    out->StartObject();
    for (const v1::Column& column : table.columns()) {
      out.Text(column.name());
      if (column.strings().empty()) {
        out.Number(column.numbers(row));
      } else {
        out.Text(column.strings(row));
      }
    }
    out->EndObject();
  }
  out->EndArray();
}

void WritePrediction(const v1::PredictResponse& prediction, size_t rows, std::string& body) {
  JsonWriter out(body);
  out->StartObject();
  out.Text("model").Text(prediction.model()).Text("model_id").Text(prediction.model_id());
  WriteRows(prediction.table(), rows, out);
  if (prediction.has_explanation()) {
    const v1::Explanation& explanation = prediction.explanation();
    out.Text("explanation")->StartObject();
    out.Text("subject").Text(explanation.subject()).Text("unit").Text(explanation.unit());
    out.Text("budget").Number(explanation.budget())->EndObject();
  }
  out.Text("inputs")->StartArray();
  for (const v1::InputCounts& input : prediction.inputs()) {
    out->StartObject();
    out.Text("column")
        .Text(input.column())
        .Text("gaps")
        .Number(input.gaps())
        .Text("unseen")
        .Number(input.unseen());
    out.Text("unseen_values")->StartArray();
    for (const std::string& value : input.unseen_values()) out.Text(value);
    out->EndArray();
    out->EndObject();
  }
  out->EndArray();
  out.Text("warnings")->StartArray();
  for (const v1::Warning& warning : prediction.warnings()) {
    out->StartObject();
    out.Text("reason")
        .Text(warning.reason())
        .Text("message")
        .Text(warning.message())
        .Text("column")
        .Text(warning.column());
    out->EndObject();
  }
  out->EndArray();
  out->EndObject();
}

}  // namespace

absl::Status PredictJsonRows(Call& call, const std::string& model, HttpRequest& request,
                             HttpResponse& response) {
  FITD_RETURN_IF_ERROR(OnlyParameter(request.query).status());
  v1::PredictRequest asked;
  const absl::Status read = ReadBody(request.body, asked);
  FITD_ASSIGN_OR_RETURN(const RoutedRequest routed,
                        RoutedRequest::Start(call, model, asked.routing_key()));
  return routed.Metered(
      AsksForExplanation(asked) ? 0 : request.body.size(), [&]() -> absl::StatusOr<size_t> {
        FITD_RETURN_IF_ERROR(read);
        v1::PredictResponse prediction;
        FITD_ASSIGN_OR_RETURN(const size_t rows, PredictRows(call, routed, asked.data(),
                                                             OptionsOf(asked), prediction));
        WritePrediction(prediction, rows, response.body);
        return rows;
      });
}

}  // namespace fitd
