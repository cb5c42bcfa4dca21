#include "client/fitctl/report_page.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "client/fitctl/session.h"
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"
#include "server/console/pages.h"

namespace fitd::fitctl {
namespace {

// As many as residuals.tsx plots.
constexpr int kPlottedTargets = 10;
constexpr int kLearnedRows = 20;

void DropUnplottedResiduals(v1::Evaluation& evaluation) {
  for (int i = kPlottedTargets; i < evaluation.residuals_size(); ++i) {
    evaluation.mutable_residuals(i)->clear_actual();
    evaluation.mutable_residuals(i)->clear_predicted();
  }
}

// For an evaluation that is shown only in a table.
void KeepOnlyScores(v1::Evaluation& evaluation) {
  v1::Evaluation scores;
  scores.set_rows(evaluation.rows());
  scores.set_fold(evaluation.fold());
  scores.set_main_metric(evaluation.main_metric());
  *scores.mutable_metrics() = evaluation.metrics();
  *scores.mutable_baseline() = evaluation.baseline();
  *scores.mutable_intervals() = evaluation.intervals();
  *scores.mutable_chosen_trials() = evaluation.chosen_trials();
  evaluation = std::move(scores);
}

void DropDistribution(v1::ColumnProfile& profile) {
  profile.clear_numbers();
  profile.clear_categories();
  profile.clear_arrays();
  profile.clear_stray_value();
}

// Its rows may be training rows, as support vectors are.
void KeepFirstRows(v1::LearnedTable& learned) {
  int rows = 0;
  const auto truncate = [&rows](auto& cells) {
    rows = std::max(rows, cells.size());
    if (cells.size() > kLearnedRows) cells.erase(cells.begin() + kLearnedRows, cells.end());
  };
  for (v1::Column& column : *learned.mutable_table()->mutable_columns()) {
    truncate(*column.mutable_numbers());
    truncate(*column.mutable_strings());
    column.clear_arrays();
  }
  if (rows <= kLearnedRows) return;
  learned.set_title(
      fmt::format("{} (the first {} of {})", learned.title(), kLearnedRows, Count(rows, "row")));
}

std::string Member(std::string_view name, const google::protobuf::Message& value) {
  return fmt::format(R"("{}":{})", name, ToJson(value, /*indent=*/false));
}

std::string PageWith(const std::string& members) {
  // Without any "<", users' text can neither end the script element nor open a comment in it.
  const std::string json = absl::StrReplaceAll(
      fmt::format(R"({{"fitctl":"{}",{}}})", FITD_VERSION, members), {{"<", "\\u003c"}});
  std::string page(pages::Report());
  return page.replace(page.find(pages::kResultMark), pages::kResultMark.size(), json);
}

}  // namespace

std::string ReportPage(v1::ModelVersion version) {
  if (version.has_holdout()) {
    DropUnplottedResiduals(*version.mutable_holdout());
    version.mutable_holdout()->clear_projection();
  }
  if (version.later_rows().has_evaluation())
    KeepOnlyScores(*version.mutable_later_rows()->mutable_evaluation());
  for (v1::InputColumn& input : *version.mutable_inputs())
    DropDistribution(*input.mutable_profile());
  for (v1::LearnedTable& learned : *version.mutable_learned()) KeepFirstRows(learned);
  return PageWith(Member("model_version", version));
}

std::string ReportPage(v1::Evaluation evaluation, const std::string& data) {
  DropUnplottedResiduals(evaluation);
  google::protobuf::Value name;
  // A file's name need not be UTF-8.
  name.set_string_value(Printable(data));
  return PageWith(Member("evaluation", evaluation) + "," + Member("data", name));
}

std::string ReportPage(v1::CrossValidation result) {
  result.clear_predictions();
  if (result.has_pooled()) DropUnplottedResiduals(*result.mutable_pooled());
  if (result.later_rows().has_evaluation())
    KeepOnlyScores(*result.mutable_later_rows()->mutable_evaluation());
  for (v1::Evaluation& fold : *result.mutable_folds()) KeepOnlyScores(fold);
  return PageWith(Member("cross_validation", result));
}

}  // namespace fitd::fitctl
