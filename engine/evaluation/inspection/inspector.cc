#include "engine/evaluation/inspection/inspector.h"

#include <algorithm>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/evaluation/inspection/column_effects.h"
#include "engine/evaluation/inspection/segments.h"
#include "engine/evaluation/splits/splits.h"

namespace fitd {
namespace {

constexpr int kMostAskedColumns = 10;
constexpr size_t kMostSearchedInputs = 500;

bool HasFewValues(ColumnType type) { return HoldsNumbers(type) || type == ColumnType::kCategory; }

// As many as make a few million cells, within these bounds.
size_t SampledRows(size_t columns, size_t fewest, size_t most) {
  return std::clamp(2'000'000 / std::max<size_t>(columns, 1), fewest, most);
}

std::vector<std::string> NamesOf(std::span<const Field> fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

// Adds those that `fields` lacks.
absl::StatusOr<std::vector<size_t>> FindSegmentColumns(const v1::InspectionOptions& options,
                                                       std::vector<Field>& fields) {
  std::vector<size_t> columns;
  for (const std::string& name : options.segment_columns()) {
    const size_t column = FindColumn(NamesOf(fields), name).value_or(fields.size());
    if (column == fields.size()) fields.push_back({name, ColumnType::kText});
    if (name.empty() || fields[column].type == ColumnType::kArray)
      return Error(reason::kInvalidRequest,
                   "`inspection.segment_columns` needs a column of single values, not {}",
                   Quote(name));
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
  return columns;
}

absl::StatusOr<std::vector<size_t>> FindDependenceInputs(const v1::InspectionOptions& options,
                                                         std::span<const Field> inputs) {
  std::vector<size_t> columns;
  for (const std::string& name : options.partial_dependence()) {
    const absl::StatusOr<size_t> column = FindColumn(NamesOf(inputs), name);
    if (!column.ok()) {
      return Error(reason::kUnknownColumn,
                   "`inspection.partial_dependence` needs an input of the model, not {}; {}",
                   Quote(name), Suggest(name, NamesOf(inputs)));
    }
    if (!HasFewValues(inputs[*column].type)) {
      return Error(reason::kInvalidRequest,
                   "`inspection.partial_dependence` is for numbers, dates and categories, and {} "
                   "is a column of {}",
                   Quote(name), NameOf(inputs[*column].type));
    }
    if (std::ranges::count(columns, *column) == 0) columns.push_back(*column);
  }
  return columns;
}

}  // namespace

absl::StatusOr<Inspector> Inspector::Create(const OutputSpec& spec, std::vector<Field> fields,
                                            size_t inputs, std::optional<size_t> time,
                                            const v1::InspectionOptions& options) {
  if (!spec.is_supervised() && options.ByteSizeLong() > 0) {
    return Error(reason::kInvalidRequest,
                 "segments, partial dependence and a SHAP summary are for classification and "
                 "regression, not for {}",
                 NameOf(spec.task));
  }
  if (std::max(options.segment_columns_size(), options.partial_dependence_size()) >
      kMostAskedColumns) {
    return Error(reason::kLimitExceeded,
                 "segments and partial dependence each take at most {} columns", kMostAskedColumns);
  }
  Inspector inspector;
  inspector.fields_ = std::move(fields);
  if (!spec.is_supervised()) return inspector;

  FITD_ASSIGN_OR_RETURN(std::vector<size_t> asked, FindSegmentColumns(options, inspector.fields_));
  inspector.segment_columns_ = asked.size();
  if (time) asked.push_back(*time);
  inspector.asked_ = RowStore(std::move(asked), kMaxRows);

  std::vector<size_t> all(inputs);
  std::iota(all.begin(), all.end(), 0);
  std::vector<size_t> searched = all;
  std::erase_if(searched, [&](size_t i) {
    return !HasFewValues(inspector.fields_[i].type) || i == spec.exposure;
  });
  searched.resize(std::min(searched.size(), kMostSearchedInputs));
  inspector.searched_ = RowStore(searched, SampledRows(searched.size(), 1, 20'000));

  FITD_ASSIGN_OR_RETURN(inspector.dependence_inputs_,
                        FindDependenceInputs(options, std::span(inspector.fields_).first(inputs)));
  inspector.summarizes_shap_ = options.shap_summary();
  if (options.shap_summary() || !inspector.dependence_inputs_.empty())
    inspector.whole_ = RowStore(std::move(all), SampledRows(inputs, 100, 5000));
  return inspector;
}

void Inspector::Add(const Table& table, Rows rows) {
  for (RowStore* store : {&asked_, &searched_, &whole_}) store->Add(table, rows);
}

absl::Status Inspector::Finish(const ScoredRows& scored, std::span<const double> baseline,
                               const Pipeline* pipeline, Deadline deadline,
                               v1::Evaluation& out) const {
  const Table asked = asked_.table();
  for (size_t i = 0; i < asked.columns.size(); ++i) {
    FITD_RETURN_IF_ERROR(deadline.Check());
    const Field& field = fields_[asked_.columns()[i]];
    i < segment_columns_ ? AddSegments(scored, baseline, field, asked.columns[i], out)
                         : AddTimeCurve(scored, field, asked.columns[i].numbers, out);
  }
  std::vector<Field> searched;
  for (const size_t column : searched_.columns()) searched.push_back(fields_[column]);
  AddWorstSegments(scored, baseline, searched, searched_.table(), searched_.numbers(), out);

  for (const size_t input : dependence_inputs_)
    FITD_RETURN_IF_ERROR(AddPartialDependence(*pipeline, whole_.table(), input, deadline, out));
  return summarizes_shap_ ? AddShapSummary(*pipeline, whole_.table(), deadline, out)
                          : absl::OkStatus();
}

absl::StatusOr<PlanInspector> PlanInspector::Create(const TrainingPlan& plan,
                                                    const Dataset& dataset) {
  std::vector<Field> fields;
  for (const ResolvedColumn& input : plan.resolved.inputs) fields.push_back(input.field);
  Table table = plan.table;
  std::optional<size_t> time;
  if (plan.resolved.time) {
    time = fields.size();
    fields.push_back(*plan.resolved.time);
    table.columns.push_back({.numbers = plan.times});
  }
  FITD_ASSIGN_OR_RETURN(Inspector inspector, Inspector::Create(plan.output_spec, std::move(fields),
                                                               plan.resolved.inputs.size(), time,
                                                               plan.resolved.spec.inspection()));
  for (const Field& field : std::span(inspector.fields()).subspan(table.columns.size())) {
    FITD_RETURN_IF_ERROR(FindColumn(dataset.names(), field.name).status());
    FITD_ASSIGN_OR_RETURN(Table own, dataset.Read({&field, 1}));
    table.columns.push_back(std::move(own.columns[0]));
  }
  return PlanInspector(plan, std::move(inspector), std::move(table));
}

absl::Status PlanInspector::Inspect(std::span<const RowIndex> rows, const OutputSpec& spec,
                                    std::span<const double> scores,
                                    std::span<const double> baseline, const Pipeline* pipeline,
                                    v1::Evaluation& out) && {
  if (!spec.is_supervised()) return absl::OkStatus();
  inspector_.Add(table_, Rows::Ascending(rows));
  const Labels ground_truth = LabelsOfRows(plan_, rows);
  return inspector_.Finish(
      {spec, ground_truth, Predictions::Of(scores, spec.outputs()), plan_.resolved.spec.decision()},
      baseline, pipeline, {}, out);
}

}  // namespace fitd
