#include "engine/evaluation/reference_rows.h"

#include "engine/base/wording.h"
#include "engine/evaluation/evaluator.h"
#include "engine/table/gather.h"
#include "engine/table/spread_rows.h"
#include "engine/training/training_summary.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

constexpr size_t kMaxReferenceRows = 20'000;

absl::StatusOr<HeldOutErrors> ErrorsOn(const Table& table, Evaluator& evaluator,
                                       const Pipeline& pipeline) {
  FITD_ASSIGN_OR_RETURN(const Labels all, evaluator.ReadGroundTruth(table));
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  if (!all.unknown_labels.empty()) {
    return Error(reason::kMalformedValue, "the model has no class {}; name its own with `labels`",
                 QuoteAll(all.unknown_labels));
  }
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (all.IsKnown(row)) known.push_back(row);
  }
  Labels ground_truth;
  ground_truth.Append(all, Rows::Ascending(known));
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(known)));
  return HeldOutErrors::Of(pipeline.output_spec, ground_truth, scores);
}

}  // namespace

absl::Status AddReferenceRows(const TableSource& source, TrainedModel& model) {
  Pipeline& pipeline = model.pipeline;
  if (model.record.provenance().origin().empty() || pipeline.drift) {
    return Error(reason::kInvalidRequest,
                 "this model already has rows to compare with; leave out `reference`");
  }
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  std::vector<Field> fields = evaluator.fields();
  fields.back().is_optional = true;
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table whole, source.Read(fields, RowPolicy::kSkipEmpty, warnings));
  Random random(0);
  const Table table = Gather(whole, DrawSpread(Rows::All(whole.rows), kMaxReferenceRows, random));
  const Rows rows = Rows::All(table.rows);

  for (size_t i = 0; i < pipeline.inputs.size(); ++i) {
    *model.record.mutable_inputs(static_cast<int>(i))->mutable_profile() = ProfileColumn(
        pipeline.inputs[i], table.columns[i], rows, Summarize(table.columns[i], rows));
  }
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores, pipeline.Score(table, rows));
  pipeline.drift = DriftBaselineOf(model, table, rows, scores);
  if (table.columns.size() == fields.size()) {
    FITD_ASSIGN_OR_RETURN(pipeline.held_out_errors, ErrorsOn(table, evaluator, pipeline));
  }
  if (pipeline.held_out_errors.sorted.empty()) {
    warnings.push_back({"REFERENCE_WITHOUT_TARGET",
                        fmt::format("the reference rows have no target {}, so the model gives no "
                                    "prediction intervals; name the column with `target`",
                                    Quote(fields.back().name))});
  }
  AddWarnings(warnings, *model.record.mutable_warnings());
  return absl::OkStatus();
}

}  // namespace fitd
