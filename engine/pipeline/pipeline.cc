#include "engine/pipeline/pipeline.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/all_learners.h"
#include "engine/learners/blocks.h"
#include "engine/pipeline/drift.h"
#include "engine/pipeline/steps.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

absl::StatusOr<std::vector<std::string>> LoadNames(const ArchiveReader& in, std::string_view name) {
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> names, in.GetStrings(name));
  if (!std::all_of(names.begin(), names.end(), IsValidText)) return in.Damaged(name, "is no text");
  return names;
}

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

absl::Status LoadLoss(const ArchiveReader& in, OutputSpec& output_spec) {
  if (!in.Has("loss")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const uint8_t kind, in.GetScalar<uint8_t>("loss"));
  FITD_ASSIGN_OR_RETURN(const double quantile, in.GetScalar<double>("quantile"));
  const TrainingLoss loss = output_spec.loss = {static_cast<RowLoss>(kind), quantile};
  const bool suits =
      loss.kind == RowLoss::kSquared ||
      (output_spec.classifies() ? loss.kind == RowLoss::kLog : loss.predicts_quantile());
  if (!suits || !(quantile > 0 && quantile < 1)) return in.Damaged("loss", "is out of range");
  if (!in.Has("class_weights")) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(output_spec.class_weights,
                        in.GetFinite("class_weights", output_spec.labels.size()));
  if (!output_spec.classifies() || std::ranges::min(output_spec.class_weights) <= 0)
    return in.Damaged("class_weights", "is out of range");
  return absl::OkStatus();
}

size_t CountTargetColumns(const OutputSpec& output_spec) {
  return output_spec.targets.size() + (output_spec.task == Task::kPolicy ? 1 : 0);
}

absl::StatusOr<OutputSpec> LoadOutputSpec(const ArchiveReader& in) {
  OutputSpec output_spec;
  FITD_ASSIGN_OR_RETURN(const std::string_view task, in.GetText("task"));
  FITD_ASSIGN_OR_RETURN(output_spec.targets, LoadNames(in, "targets"));
  FITD_ASSIGN_OR_RETURN(output_spec.labels, LoadNames(in, "labels"));
  FITD_ASSIGN_OR_RETURN(output_spec.positive, in.GetScalar<int32_t>("positive"));
  const size_t classes = output_spec.labels.size();
  const Task* known = std::ranges::find(kTasks, task, [](Task each) { return NameOf(each); });
  if (known == std::end(kTasks)) return in.Damaged("task", "is unknown");
  output_spec.task = *known;
  const bool has_labels = classes >= 2 && output_spec.targets.size() == 1;
  if (output_spec.task == Task::kRegression
          ? classes > 0 || output_spec.targets.empty()
          : !has_labels &&
                !(IsUnsupervised(output_spec.task) && classes + output_spec.targets.size() == 0)) {
    return in.Damaged("task", "does not suit the targets and labels");
  }
  if (output_spec.task == Task::kPolicy) {
    FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names, LoadNames(in, "log_columns"));
    FITD_ASSIGN_OR_RETURN(const double discount, in.GetScalar<double>("discount"));
    if (names.size() != 3 || !(discount >= 0 && discount <= 1))
      return in.Damaged("log_columns", "is out of range");
    output_spec.log = {names[0], names[1], names[2], discount};
  }
  FITD_ASSIGN_OR_RETURN(output_spec.target_formats,
                        LoadFormats(in, "truth_", CountTargetColumns(output_spec)));
  if (classes == 2 ? output_spec.positive != 0 && output_spec.positive != 1
                   : output_spec.positive != -1) {
    return in.Damaged("positive", "is out of range");
  }
  FITD_RETURN_IF_ERROR(LoadLoss(in, output_spec));
  FITD_ASSIGN_OR_RETURN(const double threshold, in.GetScalar<double>("threshold"));
  if (std::isnan(threshold)) return output_spec;
  if (!output_spec.classifies() || classes != 2 || threshold < 0 || threshold > 1)
    return in.Damaged("threshold", "is out of range");
  output_spec.threshold = threshold;
  return output_spec;
}

absl::StatusOr<std::vector<double>> LoadBackground(const ArchiveReader& in,
                                                   std::span<const FeatureInfo> features) {
  FITD_ASSIGN_OR_RETURN(const auto values, in.Get<double>("background"));
  const size_t dense = CountDense(features);
  if (dense == 0 ? !values.empty() : values.size() % dense != 0)
    return in.Damaged("background", "has the wrong size");
  for (size_t i = 0; i < values.size(); ++i) {
    const FeatureInfo& feature = features[i % dense];
    const double value = values[i];
    const bool suits = feature.kind == FeatureKind::kCategory
                           ? std::isnan(value) || (value >= 0 && value < feature.categories)
                           : feature.kind == FeatureKind::kNumber || value >= 0;
    if (!suits) return in.Damaged("background", "is out of range");
  }
  return std::vector(values.begin(), values.end());
}

absl::StatusOr<Pipeline::Member> LoadMember(const ArchiveReader& in, const Pipeline& pipeline) {
  Pipeline::Member member;
  FITD_ASSIGN_OR_RETURN(member.learner, in.GetText("learner"));
  FITD_ASSIGN_OR_RETURN(member.encoder, TableEncoder::Load(in.Section("columns"), pipeline.inputs));
  FITD_ASSIGN_OR_RETURN(member.background, LoadBackground(in, member.encoder.features()));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> steps, in.GetStrings("steps"));
  for (const std::string& name : steps) {
    const absl::StatusOr<const StepSpec*> spec = FindStep(name);
    if (!spec.ok()) {
      return Error(reason::kNewerFormat, "the model needs a newer fitd: {}",
                   MessageOf(spec.status()));
    }
    if (std::count(steps.begin(), steps.end(), name) > 1) return in.Damaged("steps", "repeats one");
    FITD_ASSIGN_OR_RETURN(auto step, (*spec)->load(in.Section(name), member.features()));
    member.steps.push_back(std::move(step));
  }
  const ModelShape shape{pipeline.output_spec.task, member.features(),
                         pipeline.output_spec.outputs()};
  FITD_ASSIGN_OR_RETURN(member.model, LoadModel(member.learner, in.Section("model"), shape));
  return member;
}

}  // namespace

MemberRows::MemberRows(const Pipeline::Member& member, const Table& table, Rows rows)
    : encoded_(member.encoder, table, rows) {
  for (const auto& step : member.steps) AddStep(*step);
}

absl::StatusOr<std::vector<double>> Pipeline::Score(const Table& table, Rows rows,
                                                    std::vector<CellCounts>* counts,
                                                    Deadline deadline) const {
  const size_t outputs = output_spec.outputs();
  std::vector<double> scores(rows.size() * outputs);
  for (const Member& member : members) {
    FITD_RETURN_IF_ERROR(member.encoder.Check(inputs, table, rows));
    const MemberRows seen(member, table, rows);
    ForEachBlock(seen.source(), outputs, [&](const FeatureBlock& block, size_t first, auto own) {
      if (deadline.HasPassed()) return;
      member.model->Predict(block, own);
      for (size_t i = 0; i < own.size(); ++i) scores[first * outputs + i] += member.weight * own[i];
    });
    FITD_RETURN_IF_ERROR(deadline.Check());
    if (counts != nullptr && &member == &members.front()) *counts = seen.encoded().Counts();
  }
  const auto bad = std::find_if(scores.begin(), scores.end(),
                                [](double score) { return !std::isfinite(score); });
  if (bad == scores.end()) return scores;
  return Error(reason::kMalformedValue,
               "row {} of this batch holds numbers so large that the prediction overflows",
               rows[(bad - scores.begin()) / outputs] + 1);
}

std::vector<double> Pipeline::ScoreAuxiliary(AuxiliaryOutput auxiliary, const Table& table,
                                             Rows rows) const {
  const Member& member = members.front();
  return PredictInBlocks(*member.model, MemberRows(member, table, rows).source(), auxiliary);
}

bool Pipeline::holds_training_rows() const {
  return std::ranges::any_of(
      members, [](const Member& member) { return member.model->holds_training_rows(); });
}

void Pipeline::Save(ArchiveWriter out) const {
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
  formats = output_spec.target_formats;
  formats.resize(CountTargetColumns(output_spec));
  SaveFormats(formats, "truth_", out);
  out.PutText("task", NameOf(output_spec.task));
  if (output_spec.task == Task::kPolicy) {
    out.PutStrings("log_columns", std::vector{output_spec.log.reward, output_spec.log.terminal,
                                              output_spec.log.next_prefix});
    out.PutScalar("discount", output_spec.log.discount);
  }
  out.PutStrings("targets", output_spec.targets);
  out.PutStrings("labels", output_spec.labels);
  out.PutScalar("positive", output_spec.positive);
  out.PutScalar("threshold", output_spec.threshold.value_or(kMissing));
  out.PutScalar("loss", static_cast<uint8_t>(output_spec.loss.kind));
  out.PutScalar("quantile", output_spec.loss.quantile);
  if (!output_spec.class_weights.empty()) out.Put("class_weights", output_spec.class_weights);
  out.Put("baseline", baseline);
  for (size_t i = 0; i < seen_rows.size(); ++i)
    seen_rows[i].Save(out.Section(fmt::format("seen_rows{}", i)));
  held_out_errors.Save(out);
  if (drift) drift->Save(out.Section("drift"));

  std::vector<double> weights;
  for (const Member& member : members) {
    ArchiveWriter section = out.Section(fmt::format("member{}", weights.size()));
    weights.push_back(member.weight);
    section.PutText("learner", member.learner);
    member.encoder.Save(section.Section("columns"));
    section.Put("background", member.background);
    std::vector<std::string> steps;
    for (const auto& step : member.steps) {
      step->Save(section.Section(steps.emplace_back(step->name())));
    }
    section.PutStrings("steps", steps);
    member.model->Save(section.Section("model"));
  }
  out.Put("member_weights", weights);
}

absl::StatusOr<Pipeline> Pipeline::Load(const ArchiveReader& in) {
  Pipeline pipeline;
  FITD_ASSIGN_OR_RETURN(pipeline.inputs, LoadInputs(in));
  FITD_ASSIGN_OR_RETURN(pipeline.output_spec, LoadOutputSpec(in));
  std::vector<std::string> columns = pipeline.output_spec.targets;
  for (const Field& input : pipeline.inputs) columns.push_back(input.name);
  if (!CheckColumnNames(columns).ok() || std::count(columns.begin(), columns.end(), "") > 0) {
    return in.Damaged("input_names", "names a column twice or not at all");
  }
  const bool supervised = IsSupervised(pipeline.output_spec.task);
  FITD_ASSIGN_OR_RETURN(pipeline.baseline,
                        in.GetFinite("baseline", supervised ? pipeline.output_spec.outputs() : 0));
  FITD_ASSIGN_OR_RETURN(const auto weights, in.Get<double>("member_weights"));
  if (weights.empty() || (!supervised && (weights.size() > 1 || weights[0] != 1)))
    return in.Damaged("member_weights", "does not suit the task");
  for (const double weight : weights) {
    if (!(weight > 0 && weight <= 1)) return in.Damaged("member_weights", "is out of range");
    const ArchiveReader section = in.Section(fmt::format("member{}", pipeline.members.size()));
    FITD_ASSIGN_OR_RETURN(Member member, LoadMember(section, pipeline));
    member.weight = weight;
    pipeline.output_spec.columns = member.model->OutputColumns();
    pipeline.output_spec.has_probabilities &= member.model->gives_probabilities();
    pipeline.members.push_back(std::move(member));
  }
  FITD_ASSIGN_OR_RETURN(pipeline.held_out_errors, HeldOutErrors::Load(in, pipeline.output_spec));
  FITD_ASSIGN_OR_RETURN(pipeline.drift, DriftBaseline::Load(in.Section("drift"), pipeline));
  while (true) {
    const ArchiveReader section = in.Section(fmt::format("seen_rows{}", pipeline.seen_rows.size()));
    if (!section.Has("bits")) break;
    FITD_ASSIGN_OR_RETURN(pipeline.seen_rows.emplace_back(),
                          SeenRows::Load(section, pipeline.inputs.size()));
  }
  return pipeline;
}

}  // namespace fitd
