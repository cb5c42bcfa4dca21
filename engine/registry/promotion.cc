#include "engine/registry/promotion.h"

#include <algorithm>

#include "engine/base/cancellation.h"
#include "engine/base/wording.h"
#include "engine/evaluation/comparison.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/registry/reference.h"

namespace fitd {
namespace {

constexpr double kSignificance = 0.05;

std::string NameOf(const v1::ModelVersion& version) {
  return VersionName(version.name(), version.version());
}

absl::Status TrainedOn(const std::string& model, const std::string& rows) {
  return Error(reason::kComparedOnTrainingRows,
               "{} was trained on {}, so its score would be optimistic and the alias stays; "
               "compare on rows that it has not seen",
               model, rows);
}

std::string PartOfRows(double fraction) {
  return fraction > 0.99 ? "these rows"
                         : fmt::format("about {:.0f}% of these rows", 100 * fraction);
}

}  // namespace

absl::StatusOr<v1::Comparison> PassGate(const LoadedModel& model, const LoadedModel* present,
                                        const v1::Data& data, const Datasets& datasets,
                                        Deadline deadline) {
  std::vector<Warning> ignored;
  FITD_ASSIGN_OR_RETURN(
      Comparison comparison,
      Compare(
          model.pipeline, present == nullptr ? nullptr : &present->pipeline,
          [&](std::span<const Field> fields) {
            return RunCancellable(deadline, [&] {
              return RequestData(datasets, data).Read(fields, RowPolicy::kSkipEmpty, ignored);
            });
          },
          deadline));
  if (comparison.seen_by_model > 0)
    return TrainedOn(model.name, PartOfRows(comparison.seen_by_model));
  v1::Comparison& found = comparison.result;
  found.set_candidate(model.name);
  if (present != nullptr) found.set_present(present->name);
  FITD_RETURN_IF_ERROR(CheckBetter(
      found, comparison.seen_by_incumbent > 0
                 ? fmt::format("; but {} was trained on {}, so its score is optimistic",
                               found.present(), PartOfRows(comparison.seen_by_incumbent))
                 : ""));
  return found;
}

absl::Status CheckBetter(const v1::Comparison& found, std::string_view doubt) {
  if (found.p_value() < kSignificance) return absl::OkStatus();
  return Error(reason::kNotBetter,
               "{} is {} than {}: {} {} against {} on {}{} (p = {:.2g}), so the alias stays{}",
               found.candidate(),
               found.candidate_score() < found.present_score() ? "not clearly better" : "no better",
               found.present().empty() ? "the baseline" : found.present(), found.metric(),
               Rounded(found.candidate_score()), Rounded(found.present_score()),
               Count(found.rows(), "row"),
               found.present_rows() > 0 ? " and " + Count(found.present_rows(), "other row") : "",
               found.p_value(), doubt);
}

std::vector<Warning> WarnOfChanges(const v1::ModelVersion& model, const v1::ModelVersion& present) {
  std::map<std::string, v1::ColumnType> earlier;
  for (const v1::InputColumn& input : present.inputs())
    earlier[input.profile().name()] = input.profile().type();
  std::vector<std::string> added;
  std::vector<std::string> retyped;
  for (const v1::InputColumn& input : model.inputs()) {
    const auto found = earlier.find(input.profile().name());
    if (found == earlier.end()) added.push_back(input.profile().name());
    if (found != earlier.end() && found->second != input.profile().type())
      retyped.push_back(found->first);
  }
  std::vector<Warning> warnings;
  if (!added.empty()) {
    warnings.push_back(
        {"NEW_COLUMNS",
         fmt::format("{} needs {}, which {} did not; calls without it will be refused",
                     NameOf(model), QuoteAll(added), NameOf(present))});
  }
  if (!retyped.empty()) {
    warnings.push_back(
        {"COLUMN_TYPES_CHANGED", fmt::format("{} reads {} as a different type than {} did",
                                             NameOf(model), QuoteAll(retyped), NameOf(present))});
  }
  if (model.spec().task() != present.spec().task() ||
      !std::ranges::equal(model.labels(), present.labels())) {
    warnings.push_back(
        {"ANSWERS_CHANGED", fmt::format("{} has a different task or different labels than {}",
                                        NameOf(model), NameOf(present))});
  }
  return warnings;
}

absl::Status CheckNotTrainingFile(const v1::ModelVersion& model, const std::string& data_hash) {
  if (data_hash.empty() || model.provenance().data_hash() != data_hash) return absl::OkStatus();
  return TrainedOn(NameOf(model), "the rows of this same file");
}

}  // namespace fitd
