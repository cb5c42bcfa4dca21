#include "engine/search/automl/entry.h"

#include <algorithm>

#include "engine/training/model_record.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

// All that a version shows of a learner that trains in stages.
void SaveReport(const FitReport& report, ArchiveWriter out) {
  v1::ModelVersion record;
  PutParams(report.chosen, *record.mutable_params());
  for (const auto& [name, value] : report.statistics) (*record.mutable_statistics())[name] = value;
  AddLearned(report, record);
  out.PutText("record", record.SerializeAsString());
  out.Put("ending", std::vector{static_cast<int64_t>(report.stop_reason), report.iterations});
  out.Put("importances", report.importances);
  out.Put("training_losses", report.training_losses);
}

absl::StatusOr<FitReport> LoadReport(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const std::string_view bytes, in.GetText("record"));
  v1::ModelVersion record;
  if (!record.ParseFromString(std::string(bytes))) return in.Damaged("record", "is malformed");
  FITD_ASSIGN_OR_RETURN(const auto ending, in.Get<int64_t>("ending", 2));
  FitReport report{static_cast<StopReason>(ending[0]), ending[1]};
  FITD_ASSIGN_OR_RETURN(report.chosen, ToParams(record.params()));
  for (const auto& [name, value] : record.statistics()) report.statistics.emplace_back(name, value);
  for (const v1::LearnedTable& table : record.learned()) {
    LearnedTable& own = report.learned.emplace_back(LearnedTable{table.title()});
    for (const v1::Column& column : table.table().columns()) {
      own.columns.push_back({column.name(),
                             {column.numbers().begin(), column.numbers().end()},
                             {column.strings().begin(), column.strings().end()}});
    }
  }
  FITD_ASSIGN_OR_RETURN(const auto importances, in.Get<double>("importances"));
  report.importances.assign(importances.begin(), importances.end());
  FITD_ASSIGN_OR_RETURN(const auto losses, in.Get<double>("training_losses"));
  report.training_losses.assign(losses.begin(), losses.end());
  return report;
}

}  // namespace

std::vector<double> Entry::JoinedScores() const {
  std::vector<double> all;
  for (const std::vector<double>& own : scores) all.insert(all.end(), own.begin(), own.end());
  return all;
}

// A model of all rows is larger than one of a fold, and a timing is never exact.
double Entry::ServingMicroseconds() const {
  const auto models = static_cast<double>(std::max<size_t>(fold_models.size(), 1));
  return microseconds * 1.1 * (needs_fit() ? std::min(growth, 4.0) : models);
}

double Entry::ServingBytes() const {
  size_t bytes = 0;
  for (const ModelGraph::Member& member : fold_models) bytes += member.model->memory_bytes();
  return static_cast<double>(bytes) + 1.5 * encoder_bytes * static_cast<double>(fold_models.size());
}

void Entry::Save(ArchiveWriter out) const {
  v1::Trial trial;
  trial.set_learner(learner);
  trial.set_error(error);
  trial.set_dropped(dropped);
  PutParams(hyperparameters, *trial.mutable_params());
  out.PutText("trial", trial.SerializeAsString());
  out.Put("numbers",
          std::vector<double>{static_cast<double>(explainability), is_bounded ? 1.0 : 0.0,
                              sharpness, fold_seconds, lanes, growth, microseconds,
                              encoder_microseconds, encoder_bytes});
  out.PutScalar("encoder_hash", encoder_hash);
  if (score)
    out.Put("score", std::vector{score->value, score->spread, static_cast<double>(score->count)});
  for (size_t fold = 0; fold < scores.size(); ++fold)
    out.Put(fmt::format("scores{}", fold), scores[fold]);
  SaveReport(report, out.Section("report"));
  if (!fold_models.empty()) ModelGraph(fold_models).Save(out.Section("models"));
}

absl::StatusOr<Entry> Entry::Load(const ArchiveReader& in, const TrainingPlan& plan) {
  FITD_ASSIGN_OR_RETURN(const std::string_view bytes, in.GetText("trial"));
  v1::Trial trial;
  if (!trial.ParseFromString(std::string(bytes))) return in.Damaged("trial", "is malformed");
  FITD_ASSIGN_OR_RETURN(const auto numbers, in.Get<double>("numbers", 9));
  Entry entry{.learner = trial.learner(),
              .explainability = static_cast<Explainability>(static_cast<int>(numbers[0])),
              .error = trial.error(),
              .dropped = trial.dropped(),
              .is_bounded = numbers[1] != 0,
              .sharpness = numbers[2],
              .fold_seconds = numbers[3],
              .lanes = numbers[4],
              .growth = numbers[5],
              .microseconds = numbers[6],
              .encoder_microseconds = numbers[7],
              .encoder_bytes = numbers[8]};
  FITD_ASSIGN_OR_RETURN(entry.encoder_hash, in.GetScalar<uint64_t>("encoder_hash"));
  FITD_ASSIGN_OR_RETURN(entry.hyperparameters, ToParams(trial.params()));
  if (in.Has("score")) {
    FITD_ASSIGN_OR_RETURN(const auto mean, in.Get<double>("score", 3));
    entry.score = {mean[0], mean[1], static_cast<size_t>(mean[2])};
  }
  for (std::string name; in.Has(name = fmt::format("scores{}", entry.scores.size()));) {
    FITD_ASSIGN_OR_RETURN(const auto scores, in.Get<double>(name));
    entry.scores.emplace_back(scores.begin(), scores.end());
  }
  FITD_ASSIGN_OR_RETURN(entry.report, LoadReport(in.Section("report")));
  if (!in.Section("models").Has("member_weights")) return entry;
  std::vector<Field> inputs;
  for (const ResolvedColumn& input : plan.resolved.inputs) inputs.push_back(input.field);
  const OutputSpec& spec = plan.output_spec;
  FITD_ASSIGN_OR_RETURN(
      const ModelGraph graph,
      ModelGraph::Load(in.Section("models"), inputs, spec.task, spec.outputs(), spec.log_target));
  entry.fold_models.assign(graph.members().begin(), graph.members().end());
  return entry;
}

}  // namespace fitd
