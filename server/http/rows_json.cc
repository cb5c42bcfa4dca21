#include "server/http/rows_json.h"

#include "engine/base/json_writer.h"
#include "server/http/predict_body.h"
#include "server/http/url.h"
#include "server/scoring.h"

namespace fitd {
namespace {

void WriteRows(const OutputTable& table, JsonWriter& out) {
  out.Text("rows")->StartArray();
  for (size_t row = 0; row < table.rows; ++row) {
    out->StartObject();
    for (const OutputColumn& column : table.columns) {
      out.Text(column.name);
      if (column.is_text) {
        out.Text(column.texts[row]);
      } else {
        out.Number(column.numbers[row]);
      }
    }
    out->EndObject();
  }
  out->EndArray();
}

void WritePrediction(const LoadedModel& model, const PredictResult& result, std::string& body) {
  JsonWriter out(body);
  out->StartObject();
  out.Text("model").Text(model.name).Text("model_id").Text(model.id);
  WriteRows(result.table, out);
  if (const std::optional<ExplanationInfo>& explanation = result.explanation) {
    out.Text("explanation")->StartObject();
    out.Text("subject").Text(explanation->score.subject).Text("unit").Text(explanation->score.unit);
    out.Text("budget").Number(explanation->budget)->EndObject();
  }
  out.Text("inputs")->StartArray();
  for (const InputCounts& input : result.inputs) {
    out->StartObject();
    out.Text("column")
        .Text(input.column)
        .Text("gaps")
        .Number(input.missing)
        .Text("unseen")
        .Number(input.unseen);
    out.Text("unseen_values")->StartArray();
    for (const std::string& value : input.unseen_values) out.Text(value);
    out->EndArray();
    out->EndObject();
  }
  out->EndArray();
  out.Text("warnings")->StartArray();
  for (const Warning& warning : result.warnings) {
    out->StartObject();
    out.Text("reason")
        .Text(warning.reason)
        .Text("message")
        .Text(warning.message)
        .Text("column")
        .Text(warning.column);
    out->EndObject();
  }
  out->EndArray();
  out->EndObject();
}

}  // namespace

absl::Status PredictJsonRows(Call& call, const std::string& model, HttpRequest& request,
                             HttpResponse& response) {
  FITD_RETURN_IF_ERROR(CheckNoQuery(request.query));
  const PredictBody body(std::move(request.body));
  FITD_ASSIGN_OR_RETURN(const RoutedRequest routed,
                        RoutedRequest::Start(call, model, body.routing_key(), body.skips_drift()));
  return routed.Metered(body.options().Has(Output::kExplanation) ? 0 : body.bytes(),
                        [&]() -> absl::StatusOr<size_t> {
                          FITD_RETURN_IF_ERROR(body.status());
                          FITD_ASSIGN_OR_RETURN(const PredictResult result,
                                                PredictRows(call, routed, body, body.options()));
                          WritePrediction(routed.model(), result, response.body);
                          return result.table.rows;
                        });
}

}  // namespace fitd
