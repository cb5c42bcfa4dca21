#include "client/fitctl/report/model_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/report/column_profiles.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::string WholeOrFigure(bool whole, double number) {
  return whole ? std::to_string(static_cast<int64_t>(number)) : Figure(number);
}

// The numbers of a column lose their decimals only if none has any.
std::vector<std::string> CellsOf(const v1::Column& column) {
  std::vector<std::string> cells(column.strings().begin(), column.strings().end());
  const bool whole = std::all_of(column.numbers().begin(), column.numbers().end(), IsWhole);
  for (const double number : column.numbers()) cells.push_back(WholeOrFigure(whole, number));
  return cells;
}

// Empty unless it is a GLM.
std::string FamilyOf(const v1::ModelVersion& version) {
  const auto family = version.params().find("family");
  return family == version.params().end() ? "" : family->second.string_value();
}

bool HasOneOutput(const v1::ModelVersion& version) {
  const auto& terms = version.coefficients();
  return !terms.empty() && std::all_of(terms.begin(), terms.end(), [&](const auto& term) {
    return term.output() == terms[0].output();
  });
}

std::vector<const v1::InputColumn*> InputsByImportance(const v1::ModelVersion& version) {
  std::vector<const v1::InputColumn*> inputs;
  for (const v1::InputColumn& input : version.inputs()) inputs.push_back(&input);
  std::stable_sort(inputs.begin(), inputs.end(),
                   [](const auto* a, const auto* b) { return a->importance() > b->importance(); });
  return inputs;
}

}  // namespace

std::string Purpose(const v1::Spec& spec) {
  std::string purpose = spec.learner() + ", " + EnumText(v1::Task_Name(spec.task()), "TASK_");
  if (spec.targets().empty()) return purpose;
  const bool predicts =
      spec.task() == v1::TASK_CLASSIFICATION || spec.task() == v1::TASK_REGRESSION;
  const char* link = predicts                         ? " of "
                     : spec.task() == v1::TASK_POLICY ? " for "
                                                      : " compared with ";
  return purpose + link + CommaList(spec.targets());
}

std::string HoldoutText(const v1::ModelVersion& version) {
  const std::string rows = Count(version.holdout().rows(), "row");
  const uint32_t earlier = version.provenance().rows_before_refit();
  return earlier == 0 ? rows + " that it never saw"
                      : fmt::format("{} before the refit, when it was fitted on the other {}", rows,
                                    Grouped(earlier));
}

TextTable InputsTable(const v1::ModelVersion& version) {
  TextTable table({"column", "type", ">missing", ">importance", "treatment"});
  for (const v1::InputColumn* input : InputsByImportance(version)) {
    table.AddRow({input->profile().name(),
                  TypeText(input->profile()) + FormatText(input->profile()),
                  MissingText(input->profile()),
                  input->has_importance() ? Percent(input->importance()) : "", input->treatment()});
  }
  return table;
}

std::string CoefficientsText(const v1::ModelVersion& version) {
  const v1::Spec& spec = version.spec();
  const std::string prediction = spec.exposure_column().empty() ? "prediction" : "rate";
  if (!FamilyOf(version).empty() || spec.target_transform() == v1::TARGET_TRANSFORM_LOG)
    return "for the natural logarithm of the " + prediction;
  if (!spec.exposure_column().empty()) return "for the rate";
  return HasOneOutput(version) && !version.labels().empty()
             ? fmt::format("for the score of \"{}\"", version.coefficients(0).output())
             : "in the columns' own units";
}

TextTable CoefficientsTable(const v1::ModelVersion& version) {
  const bool one_output = HasOneOutput(version);
  const bool classifies = !version.labels().empty();
  TextTable table({classifies ? "class" : "target", "term", ">estimate", ">std error",
                   classifies || FamilyOf(version) == "poisson" ? ">z" : ">t", ">p"});
  for (const v1::Coefficient& term : version.coefficients()) {
    table.AddRow({one_output ? "" : term.output(), term.term(), Figure(term.estimate()),
                  FigureIf(term.has_std_error(), term.std_error()),
                  FigureIf(term.has_statistic(), term.statistic()),
                  term.has_p_value() ? fmt::format("{:.2g}", term.p_value()) : ""});
  }
  return table;
}

TextTable LearnedTable(const v1::LearnedTable& learned) {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> columns;
  size_t rows = 0;
  for (const v1::Column& column : learned.table().columns()) {
    headings.push_back((column.numbers().empty() ? "<" : ">") + column.name());
    rows = std::max(rows, columns.emplace_back(CellsOf(column)).size());
  }
  for (std::vector<std::string>& column : columns) column.resize(rows);
  TextTable table(headings);
  for (size_t row = 0; row < rows; ++row) {
    std::vector<std::string> cells(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) cells[i] = columns[i][row];
    table.AddRow(cells);
  }
  return table;
}

std::string DataText(const v1::Provenance& provenance) {
  if (provenance.dataset().empty()) return provenance.file_name();
  const int version = provenance.dataset_version();
  return "dataset:" + provenance.dataset() + (version == 0 ? "" : fmt::format(":{}", version));
}

std::string TagsText(const v1::ModelVersion& version) {
  std::string text;
  for (const auto& [key, value] : Sorted(version.tags()))
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, value);
  return text;
}

std::string OneLineNote(const v1::ModelVersion& version) {
  std::string text = version.note();
  std::ranges::replace(text, '\n', ' ');
  return text;
}

TextTable FactsTable(const v1::ModelVersion& version) {
  const v1::Provenance& provenance = version.provenance();
  TextTable facts({"", ""});
  const auto add = [&facts](const std::string& name, const std::string& value) {
    if (!value.empty()) facts.AddRow({name, value});
  };
  add("model id", version.model_id());
  add("aliases", CommaList(version.aliases()));
  add("tags", TagsText(version));
  add("note", OneLineNote(version));
  add("created", TimeText(version.create_time()));
  add("created by", version.actor());
  add("continues", version.parent());
  add("retrained from", provenance.retrained_from());
  add("imported from", provenance.origin());
  add("job", provenance.job_id());
  add("trained on", DataText(provenance));
  add("data SHA-256", provenance.data_hash());
  if (provenance.duplicate_rows() > 0) add("duplicate rows", Grouped(provenance.duplicate_rows()));
  if (version.holds_training_rows()) add("holds training rows", "yes; its file reveals them");
  add("weight column", version.spec().weight_column());
  add("exposure column", version.spec().exposure_column());
  if (version.spec().target_transform() == v1::TARGET_TRANSFORM_LOG) add("target transform", "log");
  if (version.spec().decision().calibrate()) add("calibrated", "on out-of-fold predictions");
  if (provenance.rows_before_refit() > 0)
    add("refitted", "on all rows; scores, verdict and intervals are from the fit before");
  add("group column", version.spec().splitting().group_column());
  add("time column", version.spec().splitting().time_column());
  add("seed", std::to_string(version.spec().seed()));
  if (version.has_threshold()) add("threshold", fmt::format("{}", version.threshold()));
  add("stopped", EnumText(v1::StopReason_Name(version.stop_reason()), "STOP_REASON_"));
  if (version.iterations() > 0) add("iterations", Grouped(version.iterations()));
  for (const auto& [name, value] : Sorted(version.statistics())) {
    add(name, WholeOrFigure(IsWhole(value), value));
  }
  add("size", ByteSize(static_cast<double>(version.size_bytes())));
  return facts;
}

TextTable ParamsTable(const google::protobuf::Map<std::string, google::protobuf::Value>& params) {
  TextTable table({"", ""});
  for (const auto& [name, value] : Sorted(params)) table.AddRow({name, ValueText(value)});
  return table;
}

}  // namespace fitd::fitctl
