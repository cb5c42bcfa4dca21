#include "engine/jobs/retraining.h"

#include "engine/evaluation/comparison.h"
#include "engine/registry/dataset_records.h"
#include "engine/registry/reference.h"
#include "engine/store/digest.h"
#include "engine/table/gather.h"

namespace fitd {
namespace {

absl::StatusOr<std::string> AliasToMove(const std::string& model, const v1::ModelVersion& source) {
  FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(model));
  if (!reference.alias.empty()) return reference.alias;
  if (source.aliases_size() == 1) return source.aliases(0);
  return Error(reason::kInvalidRequest,
               R"(`promote_if_better` needs to know which alias to move; name it as in "{}@prod")",
               source.name());
}

// Columns that do not shape the model may be absent, as they are from a prediction log.
void DropAbsentColumns(const v1::Dataset& dataset, v1::Spec& spec) {
  std::vector<std::string> present;
  for (const v1::ColumnProfile& column : dataset.columns()) present.push_back(column.name());
  const auto drop = [&](google::protobuf::RepeatedPtrField<std::string>& names) {
    const auto is_absent = [&](const std::string& name) { return !FindColumn(present, name).ok(); };
    names.erase(std::remove_if(names.begin(), names.end(), is_absent), names.end());
  };
  drop(*spec.mutable_ignored_columns());
  if (spec.has_inspection()) drop(*spec.mutable_inspection()->mutable_segment_columns());
}

}  // namespace

absl::StatusOr<RetrainingPlan> PlanRetraining(const v1::RetrainRequest& request,
                                              const v1::ModelVersion& source,
                                              const v1::Dataset& dataset) {
  RetrainingPlan plan;
  auto& [train, retraining] = plan;
  retraining.set_source(VersionName(source.name(), source.version()));
  const v1::Provenance& provenance = source.provenance();
  if (!provenance.origin().empty()) {
    return Error(reason::kInvalidRequest, "{} trained {}, so fitd has no spec to repeat",
                 provenance.origin(), retraining.source());
  }
  train.set_model(source.name());
  train.mutable_data()->set_dataset(ReferenceTo(dataset));
  *train.mutable_spec() = source.spec();
  DropAbsentColumns(dataset, *train.mutable_spec());
  *train.mutable_tags() = request.tags();
  train.set_note(request.note());
  train.set_machines(request.machines());
  if (provenance.has_holdout_fraction()) train.set_holdout_fraction(provenance.holdout_fraction());
  if (request.promote_if_better()) {
    FITD_ASSIGN_OR_RETURN(*retraining.mutable_alias(), AliasToMove(request.model(), source));
    // The gate needs held-out rows. With a refit, the stored model still has them all.
    if (train.has_holdout_fraction() && train.holdout_fraction() == 0) {
      train.clear_holdout_fraction();
      train.mutable_spec()->set_refit(source.spec().task() == v1::TASK_CLASSIFICATION ||
                                      source.spec().task() == v1::TASK_REGRESSION);
    }
  }
  train.set_request_id("retrain-" +
                       Sha256(fmt::format("{} {} {} {}", retraining.source(), source.model_id(),
                                          retraining.alias(), dataset.data_hash())));
  return plan;
}

absl::StatusOr<v1::Comparison> CompareRetrained(const Pipeline& model,
                                                std::span<const RowIndex> held_out,
                                                const TrainedModel& incumbent,
                                                const DatasetFiles& files, const Dataset& dataset) {
  size_t first_new = 0;
  for (const DatasetFile& file : files.files) {
    if (file.record.data_hash() == incumbent.record.provenance().data_hash())
      first_new = file.record.rows();
  }
  const auto read_all = [&](std::span<const Field> fields) { return dataset.Read(fields); };
  FITD_ASSIGN_OR_RETURN(const std::vector<RowIndex> rows,
                        UnseenRows(incumbent.pipeline, read_all, first_new, held_out));
  // Gathered categories view those of the whole table.
  std::vector<Table> tables;
  const auto read = [&](std::span<const Field> fields) -> absl::StatusOr<Table> {
    FITD_ASSIGN_OR_RETURN(tables.emplace_back(), dataset.Read(fields));
    return Gather(tables.back(), rows);
  };
  absl::StatusOr<Comparison> comparison = Compare(model, &incumbent.pipeline, read);
  FITD_RETURN_IF_ERROR(
      InContext("on the held-out rows that are new to both versions", comparison.status()));
  return std::move(comparison->result);
}

}  // namespace fitd
