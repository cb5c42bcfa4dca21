#include "engine/training/fit.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/learners/exponential_model.h"
#include "engine/training/class_weights.h"
#include "engine/training/target_scale.h"
#include "engine/training/warm_start.h"

namespace fitd {
namespace {

bool IsConstant(const ColumnSummary& summary) {
  const std::span<const size_t> counts = summary.categories.counts;
  const size_t categories = counts.size() - std::count(counts.begin(), counts.end(), 0);
  const bool one_number = summary.numbers.values > 0 && summary.numbers.min == summary.numbers.max;
  return (one_number || categories == 1) &&
         summary.numbers.missing + summary.categories.missing == 0;
}

void AddColumnWarnings(const FittedPipeline& fitted, std::vector<Warning>& warnings) {
  std::vector<std::string> constant;
  for (size_t i = 0; i < fitted.columns.size(); ++i) {
    const ColumnReport& column = fitted.columns[i];
    warnings.insert(warnings.end(), column.warnings.begin(), column.warnings.end());
    if (IsConstant(column.summary) && i != fitted.pipeline.output_spec.exposure)
      constant.push_back(fitted.pipeline.inputs[i].name);
  }
  if (!constant.empty()) {
    warnings.push_back({"CONSTANT_COLUMN",
                        fmt::format("nothing can be learned from {}: every training row has the "
                                    "same value there",
                                    QuoteAll(constant)),
                        constant.size() == 1 ? constant[0] : ""});
  }
}

// Leaves out the rows with a missing value in a column that has impute=drop.
absl::Status DropRowsWithMissingValues(const Table& table, const ResolvedSpec& resolved,
                                       std::vector<RowIndex>& rows,
                                       std::vector<Warning>& warnings) {
  const size_t before = rows.size();
  std::vector<std::string> names;
  for (size_t i = 0; i < resolved.inputs.size(); ++i) {
    if (resolved.inputs[i].options.Choice("impute") != "drop") continue;
    if (std::erase_if(rows, [&](RowIndex row) { return table.columns[i].IsMissing(row); }) > 0) {
      names.push_back(resolved.inputs[i].field.name);
    }
  }
  if (names.empty()) return absl::OkStatus();
  if (rows.empty()) {
    return Error(reason::kUnsuitableData,
                 "impute=drop leaves no training row: each has a missing value in {}",
                 QuoteAll(names));
  }
  warnings.push_back(
      {"ROWS_WITH_GAPS",
       fmt::format("{} of {} left out for a missing value in {}", before - rows.size(),
                   Count(before, "training row"), QuoteAll(names)),
       names.size() == 1 ? names[0] : ""});
  return absl::OkStatus();
}

// Adds the plan's rows without a target, unless their group or their time is that of rows left out.
void AddUnlabelledRows(const TrainingPlan& plan, std::vector<RowIndex>& rows) {
  std::vector<bool> barred(plan.groups.names.size());
  double barred_from = HUGE_VAL;
  double latest = -HUGE_VAL;
  if (!barred.empty()) {
    for (const RowIndex row : plan.rows) barred[plan.groups.of_row[row]] = true;
    for (const RowIndex row : rows) barred[plan.groups.of_row[row]] = false;
  } else if (!plan.times.empty()) {
    for (const RowIndex row : rows) latest = std::max(latest, plan.times[row]);
    for (const RowIndex row : plan.rows) {
      if (plan.times[row] > latest) barred_from = std::min(barred_from, plan.times[row]);
    }
  }
  const auto labelled = std::ssize(rows);
  std::ranges::copy_if(plan.unlabelled, std::back_inserter(rows), [&](RowIndex row) {
    return (barred.empty() || !barred[plan.groups.of_row[row]]) &&
           (plan.times.empty() || plan.times[row] < barred_from);
  });
  std::ranges::inplace_merge(rows, rows.begin() + labelled);
}

// A variant with another learner starts from scratch.
bool WarmStarts(const TrainingPlan& plan, const ResolvedSpec& resolved) {
  return plan.parent != nullptr && resolved.spec.learner() == plan.resolved.spec.learner();
}

absl::Status CheckFeasible(const ResolvedSpec& resolved, size_t rows, const ModelShape& shape,
                           double memory_bytes) {
  if (shape.features.empty() && resolved.learner.traits.uses_features) {
    return Error(reason::kUnsuitableData,
                 "there is nothing to learn from: no column varies in the training rows");
  }
  const double needed = resolved.learner.learner->EstimateBytes(rows, shape);
  if (needed <= memory_bytes) return absl::OkStatus();
  const std::string& alternative = resolved.learner.spec->leaner_alternative;
  return Error(
      reason::kOutOfMemory,
      "{} would need about {:.0f} MB of memory for {} and {}, but a job may use {:.0f} MB; "
      "use {}fewer rows or columns, or start fitd with a larger --job-memory-mb",
      resolved.spec.learner(), needed / 0x1p20, Count(rows, "row"),
      Count(shape.features.size(), "feature"), memory_bytes / 0x1p20,
      alternative.empty() ? "" : alternative + ", or ");
}

}  // namespace

FitContext FitOptions::Context(uint64_t seed) const {
  const auto status = std::make_shared<std::string>("training");
  return {.seed = seed,
          .on_progress = [this, status](double done) { progress(done, *status); },
          .memory_bytes = memory_bytes,
          .note = [status](std::string text) { *status = std::move(text); }};
}

absl::StatusOr<std::unique_ptr<PreparedRows>> PreparedRows::Create(const TrainingPlan& plan,
                                                                   const ResolvedSpec& resolved,
                                                                   std::span<const RowIndex> rows,
                                                                   Machines* machines) {
  std::unique_ptr<PreparedRows> owner(new PreparedRows(plan));
  PreparedRows& self = *owner;
  self.rows_.assign(rows.begin(), rows.end());
  if (resolved.learner.traits.unlabelled_rows) AddUnlabelledRows(plan, self.rows_);
  FITD_RETURN_IF_ERROR(DropRowsWithMissingValues(plan.table, resolved, self.rows_, self.warnings_));
  const Rows view = Rows::Ascending(self.rows_);
  const Labels& truth = plan.ground_truth;
  if (plan.output_spec.needs_target() && !truth.classes.empty()) {
    self.classes_.resize(view.size());
    view.ForEach([&](size_t i, size_t row) { self.classes_[i] = truth.classes[row]; });
    if (std::ranges::max(self.classes_) < 0)
      return Error(reason::kUnsuitableData, "impute=drop leaves no training row with a target");
  }
  self.first_copies_ = truth.FirstCopies(self.rows_);
  for (size_t k = 0; k < truth.targets.size(); ++k) {
    const SpillVector<double> target = LearnerTarget(plan, k, view);
    self.targets_.insert(self.targets_.end(), target.begin(), target.end());
  }
  // A rate is as precise as its exposure is large. For a Poisson count, these weights give the
  // likelihood of the model with log(exposure) as an offset.
  for (const SpillVector<double>* factors : {&plan.weights, &truth.exposures}) {
    if (factors->empty()) continue;
    self.weights_.resize(view.size(), 1);
    view.ForEach([&](size_t i, size_t row) { self.weights_[i] *= (*factors)[row]; });
  }

  if (WarmStarts(plan, resolved)) {
    self.InheritPreprocessing();
  } else {
    FITD_RETURN_IF_ERROR(self.FitPreprocessing(resolved, machines));
  }
  if (plan.output_spec.log) self.AddTransitions();
  return owner;
}

absl::Status PreparedRows::FitPreprocessing(const ResolvedSpec& resolved, Machines* machines) {
  const Rows view = Rows::Ascending(rows_);
  const uint64_t seed = resolved.spec.seed();
  // Copies are always of one group.
  SpillVector<int32_t> groups(first_copies_.begin(), first_copies_.end());
  if (!plan_.groups.of_row.empty()) {
    groups.clear();
    for (const RowIndex row : rows_) groups.push_back(plan_.groups.of_row[row]);
  }
  EncoderTargets targets;
  if (plan_.output_spec.is_supervised()) {
    targets = {plan_.output_spec.output_names(),
               classes_,
               plan_.output_spec.positive,
               targets_,
               weights_,
               seed,
               groups};
  }
  std::vector<ColumnSummary> summaries;
  if (machines != nullptr) {
    FITD_ASSIGN_OR_RETURN(summaries, machines->Summarize(plan_.table, rows_));
  }
  FITD_ASSIGN_OR_RETURN(FittedTable encoded,
                        TableEncoder::Fit(resolved.inputs, plan_.table, view, resolved.needs(),
                                          targets, std::move(summaries)));
  preprocessor_.encoder = std::make_shared<const TableEncoder>(std::move(encoded.encoder));
  columns_ = std::move(encoded.reports);
  PreprocessedRows& features =
      features_.emplace(*preprocessor_.encoder, std::move(encoded.training), view);
  for (const auto& [step, options] : resolved.steps) {
    FITD_ASSIGN_OR_RETURN(auto fitted, step->fit(options, Data(), seed));
    features.AddStep(*preprocessor_.steps.emplace_back(std::move(fitted)));
  }
  return absl::OkStatus();
}

void PreparedRows::InheritPreprocessing() {
  const Rows view = Rows::Ascending(rows_);
  preprocessor_ = plan_.parent->pipeline.graph.primary().preprocessor;
  const PreprocessedRows& features = features_.emplace(preprocessor_, plan_.table, view);
  columns_.resize(plan_.table.columns.size());
  const std::vector<CellCounts> counts = features.encoded().Counts();
  ParallelFor(columns_.size(), [&](size_t i) {
    ColumnReport& column = columns_[i];
    column = {Summarize(plan_.table.columns[i], view),
              plan_.parent->record.inputs(static_cast<int>(i)).treatment()};
    const std::string& name = plan_.resolved.inputs[i].field.name;
    if (const size_t unseen = counts[i].unseen; unseen > 0) {
      std::vector<std::string> values;
      preprocessor_.encoder->NameUnseen(i, plan_.table, view, values);
      column.warnings.push_back(
          {"UNSEEN_LEVELS",
           fmt::format("the column {} has {} with a category that the earlier "
                       "version never saw and cannot learn, such as {}",
                       Quote(name), Count(unseen, "row"), QuoteAll(values)),
           name});
    }
  });
}

void PreparedRows::AddTransitions() {
  for (const RowIndex row : rows_) {
    rewards_.push_back(plan_.log.rewards[row]);
    ends_.push_back(plan_.log.ends[row]);
  }
  transitions_.emplace(Transitions{
      rewards_, ends_,
      next_features_.emplace(preprocessor_, plan_.log.next, Rows::Ascending(rows_)).source()});
}

TrainingData PreparedRows::Data() const {
  const OutputSpec& output_spec = plan_.output_spec;
  return {features_->source(),
          output_spec.task,
          output_spec.outputs(),
          classes_,
          targets_,
          weights_,
          {},
          output_spec.output_names(),
          rows_,
          transitions_ ? &*transitions_ : nullptr,
          first_copies_};
}

// Class weights are a hyperparameter of the learner, so the baseline ignores them.
std::vector<double> PreparedRows::Baseline(const TrainingLoss& loss) const {
  std::vector<double> baseline = plan_.output_spec.definition().Baseline(Data(), loss);
  if (plan_.output_spec.log_target) std::ranges::transform(baseline, baseline.begin(), BoundedExp);
  return baseline;
}

absl::StatusOr<TrainingData> PreparedRows::DataFor(const ResolvedSpec& resolved,
                                                   const FitOptions& options) {
  const OutputSpec& output_spec = plan_.output_spec;
  const ModelShape shape{output_spec.task, preprocessor_.features(), output_spec.outputs()};
  const size_t machines = options.machines == nullptr ? 1 : options.machines->count();
  FITD_RETURN_IF_ERROR(
      CheckFeasible(resolved, rows_.size() / machines, shape, options.memory_bytes));
  FITD_ASSIGN_OR_RETURN(class_weights_, ClassWeights(output_spec, resolved.learner.params,
                                                     [&] { return Baseline({}); }));
  class_weighted_ = weights_;
  FITD_RETURN_IF_ERROR(ApplyClassWeights(class_weights_, classes_, class_weighted_));
  TrainingData data = Data();
  data.weights = class_weighted_;
  data.inner_split = [this, &options](double fraction) { return options.split(rows_, fraction); };
  if (options.folds)
    data.inner_folds = [this, &options](size_t count) { return options.folds(rows_, count); };
  return data;
}

absl::StatusOr<FittedPipeline> PreparedRows::Finish(const ResolvedSpec& resolved,
                                                    const FitOptions& options) && {
  FITD_ASSIGN_OR_RETURN(const TrainingData data, DataFor(resolved, options));
  FitContext context = options.Context(resolved.spec.seed());
  if (WarmStarts(plan_, resolved)) {
    context.parent = plan_.parent->pipeline.graph.primary().model.get();
    if (const auto* exponential = dynamic_cast<const ExponentialModel*>(context.parent))
      context.parent = &exponential->logarithm();
    context.parent_rows = static_cast<double>(plan_.parent->record.provenance().training_rows() +
                                              plan_.parent->record.provenance().earlier_rows());
  }
  if (options.machines != nullptr) {
    context.run_on_ranks = [&](absl::FunctionRef<void(ArchiveWriter)> save_plan) {
      std::vector<Field> fields;
      for (const ResolvedColumn& input : resolved.inputs) fields.push_back(input.field);
      return options.machines->Boost(fields, features_->encoded(), data, save_plan, context);
    };
  }
  FITD_ASSIGN_OR_RETURN(FitResult result, resolved.learner.learner->Fit(data, context));
  ModelGraph graph({MemberOf(resolved, std::move(result.model))});
  return std::move(*this).Assemble(resolved, std::move(graph), std::move(result.report));
}

ModelGraph::Member PreparedRows::MemberOf(const ResolvedSpec& resolved,
                                          std::unique_ptr<const Model> model) const {
  if (plan_.output_spec.log_target) model = std::make_unique<ExponentialModel>(std::move(model));
  return {
      .learner = resolved.spec.learner(), .preprocessor = preprocessor_, .model = std::move(model)};
}

FittedPipeline PreparedRows::Assemble(const ResolvedSpec& resolved, ModelGraph graph,
                                      FitReport report) && {
  FittedPipeline fitted{.params = resolved.learner.params,
                        .report = std::move(report),
                        .columns = std::move(columns_)};
  for (const auto& [name, value] : fitted.report.chosen) fitted.params[name] = value;
  Pipeline& pipeline = fitted.pipeline;
  for (const ResolvedColumn& input : resolved.inputs) {
    if (resolved.time && input.field.name == resolved.time->name)
      pipeline.time_input = pipeline.inputs.size();
    pipeline.inputs.push_back(input.field);
  }
  pipeline.output_spec = plan_.output_spec;
  pipeline.output_spec.columns = graph.primary().model->OutputColumns();
  pipeline.output_spec.has_probabilities = graph.gives_probabilities();
  // AutoML chooses its models by the search's loss, not by their own.
  if (!plan_.resolved.automl) pipeline.output_spec.loss = LossOf(plan_, resolved);
  pipeline.output_spec.class_weights = std::move(class_weights_);
  pipeline.baseline = Baseline(pipeline.output_spec.loss);

  transitions_.reset();
  next_features_.reset();
  features_.reset();
  pipeline.graph = std::move(graph);
  fitted.rows = std::move(rows_);
  if (resolved.learner.traits.unlabelled_rows) {
    const auto lacks_label = [&](RowIndex row) { return !plan_.ground_truth.IsKnown(row); };
    std::ranges::copy_if(fitted.rows, std::back_inserter(fitted.unlabelled), lacks_label);
    std::erase_if(fitted.rows, lacks_label);
  }
  AddColumnWarnings(fitted, warnings_);
  fitted.report.warnings.insert(fitted.report.warnings.begin(), warnings_.begin(), warnings_.end());
  return fitted;
}

absl::StatusOr<FittedPipeline> FitPipeline(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                           std::span<const RowIndex> rows,
                                           const FitOptions& options) {
  FITD_ASSIGN_OR_RETURN(const auto prepared,
                        PreparedRows::Create(plan, resolved, rows, options.machines));
  return std::move(*prepared).Finish(resolved, options);
}

}  // namespace fitd
