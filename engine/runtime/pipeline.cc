#include "engine/runtime/pipeline.h"
#include "engine/runtime/exposure.h"

#include <algorithm>
#include <cmath>

namespace fitd {
namespace {

absl::StatusOr<std::vector<Field>> LoadInputs(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, LoadNames(in, "input_names"));
  FITD_ASSIGN_OR_RETURN(const auto types, in.Get<uint8_t>("input_types", names.size()));
  FITD_ASSIGN_OR_RETURN(const auto formats, LoadFormats(in, "input_", names.size()));
  std::vector<Field> inputs;
  for (size_t i = 0; i < names.size(); ++i) {
    inputs.push_back({names[i], static_cast<ColumnType>(types[i]), formats[i]});
    if (!IsKnown(inputs.back().type)) return in.Damaged("input_types", "is out of range");
  }
  return inputs;
}

void SaveInputs(std::span<const Field> inputs, ArchiveWriter out) {
  std::vector<std::string> names;
  std::vector<uint8_t> types;
  std::vector<ColumnFormat> formats;
  for (const Field& input : inputs) {
    names.push_back(input.name);
    types.push_back(static_cast<uint8_t>(input.type));
    formats.push_back(input.format);
  }
  out.PutStrings("input_names", names);
  out.Put("input_types", types);
  SaveFormats(formats, "input_", out);
}

}  // namespace

absl::StatusOr<std::vector<double>> Pipeline::Score(const Table& table, Rows rows,
                                                    std::vector<CellCounts>* counts,
                                                    Deadline deadline) const {
  std::vector<double> scores(rows.size() * output_spec.outputs());
  FITD_RETURN_IF_ERROR(ScoreInto(scores, table, rows, counts, deadline));
  return scores;
}

absl::Status Pipeline::ScoreInto(std::span<double> scores, const Table& table, Rows rows,
                                 std::vector<CellCounts>* counts, Deadline deadline) const {
  FITD_RETURN_IF_ERROR(graph.Score(inputs, table, rows, scores, counts, deadline));
  if (const std::optional<size_t> input = output_spec.exposure) {
    const std::span<const double> exposures = table.columns[*input].numbers;
    FITD_RETURN_IF_ERROR(CheckExposures(inputs[*input].name, exposures, rows, " of this batch"));
    ApplyExposures(exposures, rows, scores);
  }
  const auto bad = std::ranges::find_if(scores, [](double score) { return !std::isfinite(score); });
  if (bad == scores.end()) return absl::OkStatus();
  return Error(reason::kMalformedValue,
               "row {} of this batch holds numbers so large that the prediction overflows",
               rows[(bad - scores.begin()) / output_spec.outputs()] + 1);
}

void Pipeline::Save(ArchiveWriter out) const {
  SaveInputs(inputs, out);
  output_spec.Save(out);
  out.Put("baseline", baseline);
  for (size_t i = 0; i < seen_rows.size(); ++i)
    seen_rows[i].Save(out.Section(fmt::format("seen_rows{}", i)));
  held_out_errors.Save(out);
  if (drift) drift->Save(out.Section("drift"));
  if (time_input) out.PutScalar<uint64_t>("time_input", *time_input);
  graph.Save(out);
}

absl::StatusOr<Pipeline> Pipeline::Load(const ArchiveReader& in) {
  Pipeline pipeline;
  OutputSpec& spec = pipeline.output_spec;
  FITD_ASSIGN_OR_RETURN(pipeline.inputs, LoadInputs(in));
  FITD_ASSIGN_OR_RETURN(spec, OutputSpec::Load(in));
  std::vector<std::string> columns = spec.targets;
  for (const Field& input : pipeline.inputs) columns.push_back(input.name);
  if (!CheckColumnNames(columns).ok() || std::ranges::count(columns, "") > 0)
    return in.Damaged("input_names", "names a column twice or not at all");
  if (in.Has("time_input")) {
    FITD_ASSIGN_OR_RETURN(pipeline.time_input, in.GetScalar<uint64_t>("time_input"));
  }
  for (const auto& [name, input] :
       {std::pair("exposure", spec.exposure), {"time_input", pipeline.time_input}}) {
    if (input && (*input >= pipeline.inputs.size() || !HoldsNumbers(pipeline.inputs[*input].type)))
      return in.Damaged(name, "is no input of numbers");
  }
  const bool is_supervised = spec.is_supervised();
  FITD_ASSIGN_OR_RETURN(pipeline.baseline,
                        in.GetFinite("baseline", is_supervised ? spec.outputs() : 0));
  FITD_ASSIGN_OR_RETURN(pipeline.graph, ModelGraph::Load(in, pipeline.inputs, spec.task,
                                                         spec.outputs(), spec.log_target));
  const ModelGraph::Member& primary = pipeline.graph.primary();
  if (!is_supervised && (pipeline.graph.is_ensemble() || primary.weight != 1))
    return in.Damaged("member_weights", "does not suit the task");
  spec.columns = primary.model->OutputColumns();
  spec.has_probabilities = pipeline.graph.gives_probabilities();
  FITD_ASSIGN_OR_RETURN(pipeline.held_out_errors, HeldOutErrors::Load(in, spec, pipeline.inputs));
  FITD_ASSIGN_OR_RETURN(pipeline.drift,
                        DriftBaseline::Load(in.Section("drift"), pipeline.inputs, spec));
  while (true) {
    const ArchiveReader section = in.Section(fmt::format("seen_rows{}", pipeline.seen_rows.size()));
    if (!section.Has("bits")) break;
    FITD_ASSIGN_OR_RETURN(pipeline.seen_rows.emplace_back(),
                          SeenRows::Load(section, pipeline.inputs.size()));
  }
  return pipeline;
}

}  // namespace fitd
