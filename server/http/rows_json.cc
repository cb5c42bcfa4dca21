#include "server/http/rows_json.h"

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include "engine/base/wording.h"
#include "engine/table/json_splitter.h"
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

absl::Status ReadOutputs(json::array names, std::vector<int>& outputs) {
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
    outputs.push_back(v1::OUTPUT_PREDICTION + static_cast<int>(found - valid.begin()));
  }
  return absl::OkStatus();
}

// The rows stay text, and are read as a file of them would be, so that `2.50` keeps its spelling.
absl::Status ReadBody(std::string& body, v1::Data& data, std::vector<int>& outputs) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  json::parser parser;
  json::document document;
  json::object members;
  FITD_RETURN_IF_ERROR(
      Check(parser.iterate(body.data(), body.size(), body.capacity()).get(document)));
  FITD_RETURN_IF_ERROR(Check(document.get(members)));
  for (auto member : members) {
    std::string_view name;
    FITD_RETURN_IF_ERROR(Check(member.unescaped_key().get(name)));
    if (name != "outputs" && (name != "rows" || data.has_file()))
      return Malformed(Quote(name) + R"( has no place beside "rows" and "outputs")");
    json::array list;
    FITD_RETURN_IF_ERROR(Check(member.value().get(list)));
    if (name == "outputs") {
      FITD_RETURN_IF_ERROR(ReadOutputs(list, outputs));
      continue;
    }
    std::string_view rows;
    FITD_RETURN_IF_ERROR(Check(list.raw_json().get(rows)));
    if (!*IsJson(rows, /*whole=*/true)) return Malformed("each row must be an object");
    data.mutable_file()->set_content(std::string(rows));
  }
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
    return Malformed("more follows the object");
  return data.has_file() ? absl::OkStatus() : Malformed(R"(it has no "rows")");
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

void WriteAnswer(const v1::PredictResponse& answer, size_t rows, std::string& body) {
  JsonWriter out(body);
  out->StartObject();
  out.Text("model").Text(answer.model());
  WriteRows(answer.table(), rows, out);
  out.Text("inputs")->StartArray();
  for (const v1::InputCounts& input : answer.inputs()) {
    out->StartObject();
    out.Text("column")
        .Text(input.column())
        .Text("gaps")
        .Number(input.gaps())
        .Text("unseen")
        .Number(input.unseen());
    out->EndObject();
  }
  out->EndArray();
  out.Text("warnings")->StartArray();
  for (const v1::Warning& warning : answer.warnings()) {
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
  FITD_ASSIGN_OR_RETURN(const ModelHandle version, Resolve(call, model));
  return Metered(*version, request.body.size(), [&]() -> absl::StatusOr<size_t> {
    v1::Data data;
    std::vector<int> outputs;
    FITD_RETURN_IF_ERROR(ReadBody(request.body, data, outputs));
    v1::PredictResponse answer;
    FITD_ASSIGN_OR_RETURN(const size_t rows, PredictRows(call, *version, data, outputs, answer));
    WriteAnswer(answer, rows, response.body);
    return rows;
  });
}

}  // namespace fitd
