#include "engine/wire/predictions.h"

#include "engine/wire/messages.h"

namespace fitd {

absl::StatusOr<Output> ToOutput(int output) {
  static_assert(v1::OUTPUT_PREDICTION == 1 && v1::Output_MAX == std::size(kOutputNames));
  if (output >= v1::OUTPUT_PREDICTION && output <= v1::Output_MAX)
    return static_cast<Output>(output - 1);
  return Error(reason::kInvalidRequest, "the output {} is unknown", output);
}

void PutColumns(OutputTable table, v1::Table& out) {
  for (OutputColumn& column : table.columns) {
    v1::Column& message = *out.add_columns();
    message.set_name(std::move(column.name));
    message.mutable_numbers()->Add(column.numbers.begin(), column.numbers.end());
    message.mutable_strings()->Reserve(static_cast<int>(column.texts.size()));
    for (std::string& text : column.texts) message.add_strings(std::move(text));
    // A large table would else be held twice.
    column = {};
  }
}

void PutResult(PredictResult result, v1::PredictResponse& out) {
  PutColumns(std::move(result.table), *out.mutable_table());
  AddWarnings(result.warnings, *out.mutable_warnings());
  for (const InputCounts& counts : result.inputs) {
    v1::InputCounts& input = *out.add_inputs();
    input.set_column(counts.column);
    input.set_gaps(counts.missing);
    input.set_unseen(counts.unseen);
    input.mutable_unseen_values()->Assign(counts.unseen_values.begin(), counts.unseen_values.end());
  }
  if (!result.explanation) return;
  v1::Explanation& explanation = *out.mutable_explanation();
  explanation.set_unit(result.explanation->score.unit);
  explanation.set_subject(result.explanation->score.subject);
  explanation.set_budget(result.explanation->budget);
}

}  // namespace fitd
