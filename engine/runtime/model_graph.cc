#include "engine/runtime/model_graph.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "engine/learners/adjusted_model.h"
#include "engine/learners/all_learners.h"
#include "engine/learners/blocks.h"
#include "engine/learners/exponential_model.h"
#include "engine/math/tensor.h"
#include "engine/runtime/steps.h"
#include "engine/runtime/tasks/task_definition.h"

namespace fitd {
namespace {

void SaveSteps(const FeatureSteps& steps, ArchiveWriter out) {
  std::vector<std::string> names;
  for (const auto& step : steps) step->Save(out.Section(names.emplace_back(step->name())));
  out.PutStrings("steps", names);
}

// The bytes of an encoder and of its steps. What is saved alike behaves alike.
std::pair<std::string, std::string> SavedParts(const Preprocessor& preprocessor) {
  const ArchiveWriter encoder;
  const ArchiveWriter steps;
  preprocessor.encoder->Save(encoder);
  SaveSteps(preprocessor.steps, steps);
  return {encoder.Bytes(), steps.Bytes()};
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

absl::StatusOr<Preprocessor> LoadPreprocessor(const ArchiveReader& in,
                                              std::span<const Field> inputs) {
  FITD_ASSIGN_OR_RETURN(TableEncoder encoder, TableEncoder::Load(in.Section("columns"), inputs));
  Preprocessor preprocessor{std::make_shared<const TableEncoder>(std::move(encoder))};
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> steps, in.GetStrings("steps"));
  for (const std::string& name : steps) {
    const absl::StatusOr<const StepSpec*> spec = FindStep(name);
    if (!spec.ok())
      return Error(reason::kNewerFormat, "the model needs a newer fitd: {}",
                   MessageOf(spec.status()));
    if (std::ranges::count(steps, name) > 1) return in.Damaged("steps", "repeats one");
    FITD_ASSIGN_OR_RETURN(auto step, (*spec)->load(in.Section(name), preprocessor.features()));
    preprocessor.steps.push_back(std::move(step));
  }
  return preprocessor;
}

}  // namespace

ModelGraph::ModelGraph(std::vector<Member> members, std::optional<Calibrator> calibrator)
    : members_(std::move(members)), calibrator_(std::move(calibrator)) {
  std::map<std::string, size_t> encoder_of;
  std::map<std::pair<size_t, std::string>, size_t> branch_of;
  for (size_t i = 0; i < members_.size(); ++i) {
    Preprocessor& own = members_[i].preprocessor;
    auto [encoder_bytes, step_bytes] =
        is_ensemble() ? SavedParts(own) : std::pair<std::string, std::string>();
    const size_t encoder =
        encoder_of.try_emplace(std::move(encoder_bytes), encoders_.size()).first->second;
    if (encoder == encoders_.size()) encoders_.push_back({own.encoder});
    std::vector<StepsNode>& branches = encoders_[encoder].branches;
    const size_t branch =
        branch_of.try_emplace({encoder, std::move(step_bytes)}, branches.size()).first->second;
    if (branch == branches.size()) branches.push_back({own.steps});
    branches[branch].members.push_back(i);
    own = {encoders_[encoder].encoder, branches[branch].steps};
  }
}

absl::StatusOr<ModelGraph> ModelGraph::Load(const ArchiveReader& in, std::span<const Field> inputs,
                                            Task task, size_t outputs, bool log_target) {
  FITD_ASSIGN_OR_RETURN(const auto weights, in.Get<double>("member_weights"));
  if (weights.empty()) return in.Damaged("member_weights", "is empty");
  std::vector<Member> members;
  for (const double weight : weights) {
    if (!(weight > 0 && weight <= 1)) return in.Damaged("member_weights", "is out of range");
    const ArchiveReader section = in.Section(fmt::format("member{}", members.size()));
    Member& member = members.emplace_back(Member{weight});
    FITD_ASSIGN_OR_RETURN(member.learner, section.GetText("learner"));
    FITD_ASSIGN_OR_RETURN(member.preprocessor, LoadPreprocessor(section, inputs));
    FITD_ASSIGN_OR_RETURN(member.background,
                          LoadBackground(section, member.preprocessor.encoder->features()));
    const ModelShape shape{task, member.preprocessor.features(), outputs};
    FITD_ASSIGN_OR_RETURN(member.model, LoadModel(member.learner, section.Section("model"), shape));
    if (log_target) member.model = std::make_shared<ExponentialModel>(member.model);
    FITD_ASSIGN_OR_RETURN(Adjustment adjustment, LoadAdjustment(section.Section("model"), shape));
    member.model = Adjust(member.model, outputs, std::move(adjustment));
  }
  const ArchiveReader section = in.Section("calibrator");
  if (!DefinitionOf(task).traits.classifies || !section.Has("slopes"))
    return ModelGraph(std::move(members));
  FITD_ASSIGN_OR_RETURN(Calibrator calibrator, Calibrator::Load(section, outputs));
  return ModelGraph(std::move(members), std::move(calibrator));
}

void ModelGraph::Save(ArchiveWriter out) const {
  std::vector<double> weights;
  for (const Member& member : members_) {
    ArchiveWriter section = out.Section(fmt::format("member{}", weights.size()));
    weights.push_back(member.weight);
    section.PutText("learner", member.learner);
    member.preprocessor.encoder->Save(section.Section("columns"));
    section.Put("background", member.background);
    SaveSteps(member.preprocessor.steps, section);
    member.model->Save(section.Section("model"));
  }
  out.Put("member_weights", weights);
  if (calibrator_) calibrator_->Save(out.Section("calibrator"));
}

absl::Status ModelGraph::Score(std::span<const Field> inputs, const Table& table, Rows rows,
                               std::span<double> scores, std::vector<CellCounts>* counts,
                               Deadline deadline) const {
  // What one row was bound in serves the thread's next.
  thread_local std::vector<BoundColumn> spare;
  const bool reuses = table.rows == 1;
  const size_t outputs = scores.size() / std::max<size_t>(rows.size(), 1);
  std::ranges::fill(scores, 0);
  for (const EncoderNode& node : encoders_) {
    FITD_RETURN_IF_ERROR(node.encoder->Check(inputs, table, rows));
    EncodedRows encoded(*node.encoder, table, rows,
                        reuses ? std::exchange(spare, {}) : std::vector<BoundColumn>());
    for (const StepsNode& branch : node.branches) {
      const auto add = [&](const FeatureBlock& block, size_t first, std::span<double> own) {
        for (const size_t index : branch.members) {
          if (deadline.HasPassed()) return;
          const Member& member = members_[index];
          member.model->Predict(block, own);
          for (size_t i = 0; i < own.size(); ++i)
            scores[first * outputs + i] += member.weight * own[i];
        }
      };
      ForEachBlock(TransformedRows(encoded, branch.steps).source(), outputs, add);
      FITD_RETURN_IF_ERROR(deadline.Check());
    }
    if (counts != nullptr && &node == &encoders_.front()) *counts = encoded.Counts();
    if (reuses) spare = std::move(encoded).Release();
  }
  if (calibrator_) calibrator_->Apply(scores);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> ModelGraph::Export(std::span<const Field> inputs,
                                          std::span<const Tensor> columns, Task task,
                                          size_t outputs) const {
  const auto refuse = [&](std::string_view part, std::string_view remedy) {
    return Error(reason::kNotExportable, "the model has {}; {}", part,
                 is_ensemble() ? "train AutoML with exportable=true" : remedy);
  };
  std::optional<Tensor> sum;
  for (const EncoderNode& node : encoders_) {
    FITD_ASSIGN_OR_RETURN(const Tensor encoded, node.encoder->Export(inputs, columns));
    for (const StepsNode& branch : node.branches) {
      std::optional<Tensor> features = encoded;
      for (const auto& step : branch.steps) {
        features = step->Export(*features);
        if (!features) return refuse(fmt::format("the step {}", step->name()), "train without it");
      }
      for (const size_t index : branch.members) {
        const Member& member = members_[index];
        const std::optional<Tensor> scores =
            member.model->Export(*features, {task, member.preprocessor.features(), outputs});
        if (!scores)
          return refuse("the learner " + member.learner, "train trees, a linear model or an MLP");
        sum = sum ? *sum + *scores * member.weight : *scores * member.weight;
      }
    }
  }
  return calibrator_ ? calibrator_->Export(*sum) : *sum;
}

std::vector<double> ModelGraph::ScoreAuxiliary(AuxiliaryOutput output, const Table& table,
                                               Rows rows) const {
  return PredictInBlocks(*primary().model,
                         PreprocessedRows(primary().preprocessor, table, rows).source(), output);
}

bool ModelGraph::gives_probabilities() const {
  return calibrator_ || std::ranges::all_of(members_, [](const Member& member) {
           return member.model->gives_probabilities();
         });
}

bool ModelGraph::holds_training_rows() const {
  return std::ranges::any_of(
      members_, [](const Member& member) { return member.model->holds_training_rows(); });
}

size_t ModelGraph::memory_bytes() const {
  size_t bytes = 0;
  for (const Member& member : members_) bytes += member.model->memory_bytes();
  return bytes;
}

}  // namespace fitd
