#include "client/fitctl/page/report_pages.h"

#include <fmt/core.h>

#include <set>

#include "client/fitctl/page/class_cards.h"
#include "client/fitctl/page/inspection_cards.h"
#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/model_cards.h"
#include "client/fitctl/page/projection_cards.h"
#include "client/fitctl/page/residual_cards.h"
#include "client/fitctl/page/score_cards.h"
#include "client/fitctl/page/search_cards.h"
#include "client/fitctl/report/diagnosis_tables.h"
#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/wording.h"
#include "fitd/client.h"

namespace fitd::fitctl {
namespace {

using Warnings = google::protobuf::RepeatedPtrField<v1::Warning>;

Html Banner(const std::string& tone, const Html& content) {
  return content.empty() ? Html() : Html::Of("<div class=\"banner {}\">{}</div>\n", tone, content);
}

Html Paragraph(const std::string& text) {
  return text.empty() ? Html() : Html::Of("<p>{}</p>", text);
}

std::string ToneOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_GOOD_FIT) return "good";
  if (verdict == v1::VERDICT_UNKNOWN || verdict == v1::VERDICT_UNSPECIFIED) return "plain";
  const bool is_useless =
      verdict == v1::VERDICT_NO_BETTER_THAN_BASELINE || verdict == v1::VERDICT_NEGLIGIBLE_SKILL;
  return is_useless ? "bad" : "doubt";
}

Html VerdictBanner(const v1::ModelVersion& version) {
  const v1::Diagnosis& diagnosis = version.diagnosis();
  const Html scores = Paragraph(version.holdout().summary());
  if (diagnosis.summary().empty()) return Banner("plain", scores);
  Html advice;
  for (const std::string& line : diagnosis.advice()) advice += Html::Of("<li>{}</li>", line);
  return Banner(
      ToneOf(diagnosis.verdict()),
      Html::Of("<h2>{}</h2>{}{}{}", VerdictText(diagnosis.verdict()), scores,
               Paragraph(diagnosis.summary()),
               advice.empty()
                   ? Html()
                   : Html::Of(R"(<h3>What to try</h3><ul class="advice">{}</ul>)", advice)));
}

Html WarningBanner(const Warnings& warnings, const Warnings& more = {}) {
  std::set<std::string> given;
  Html items;
  for (const Warnings* list : {&warnings, &more}) {
    for (const v1::Warning& warning : *list) {
      if (given.insert(warning.message()).second)
        items += Html::Of("<li>{}</li>", warning.message());
    }
  }
  if (given.empty()) return {};
  return Banner("doubt", Html::Of("<h2>{}</h2><ul>{}</ul>", Count(given.size(), "warning"), items));
}

Html PredictionCards(const v1::Evaluation& evaluation) {
  return ClassCards(evaluation) + ResidualCards(evaluation) + InspectionCards(evaluation);
}

Html AllScores(const TextTable& scores, const v1::Evaluation& evaluation) {
  return Cards({{"All metrics", "", ExplainedScores(scores) + Notes(ScoreNotes(evaluation))}});
}

Html PredictionsAndScores(const v1::Evaluation& evaluation) {
  return PredictionCards(evaluation) +
         AllScores(ScoresTable(evaluation, Detail::kFull), evaluation);
}

Html LaterRowsSection(const v1::LaterRows& later) {
  if (!later.has_evaluation()) return {};
  return Section("On later rows",
                 Cards({{"Scores", LaterRowsText(later) + ".",
                         TableOf(ScoresTable(later.evaluation(), Detail::kSummary))}}));
}

}  // namespace

std::string ReportPage(const v1::ModelVersion& version) {
  const v1::Evaluation& holdout = version.holdout();
  const std::string scored = version.has_holdout() ? "scored on " + HoldoutText(version)
                                                   : "none were held out, so it has no scores";
  return Document(
      {"Training report", client::ReferenceTo(version),
       fmt::format("{}. Fitted on {}; {}.", Purpose(version.spec()),
                   Count(version.provenance().training_rows(), "row"), scored)},
      VerdictBanner(version) + ScoreTiles(holdout) +
          WarningBanner(version.warnings(), holdout.warnings()) +
          Section("The training rows",
                  ProjectionCards(version.projection(), version.explained_variance())) +
          Section("On held-out rows", PredictionsAndScores(holdout)) +
          LaterRowsSection(version.later_rows()) + Section("The fit", FitCards(version)) +
          Section("The search", SearchCards(version)) +
          Section("The columns", ColumnCards(version)) + Section("The model", ModelCards(version)));
}

std::string ReportPage(const v1::Evaluation& evaluation, const std::string& data) {
  return Document({"Evaluation", evaluation.model(),
                   fmt::format("Scored on {} of {}.", Count(evaluation.rows(), "row"), data)},
                  Banner("plain", Paragraph(evaluation.summary())) + ScoreTiles(evaluation) +
                      WarningBanner(evaluation.warnings()) +
                      Section("On these rows", ProjectionCards(evaluation.projection()) +
                                                   PredictionsAndScores(evaluation)));
}

std::string ReportPage(const v1::CrossValidation& result) {
  const v1::Evaluation& pooled = result.pooled();
  const v1::Spec& spec = result.spec();
  Html together = PredictionCards(pooled);
  if (result.folds_size() > 1 && result.has_pooled()) {
    together +=
        Cards({{"Pooled out-of-fold scores", "", TableOf(ScoresTable(pooled, Detail::kSummary))}});
  }
  return Document(
      {"Cross-validation", spec.targets().empty() ? spec.learner() : CommaList(spec.targets()),
       fmt::format("{}, {}.", Purpose(spec), FoldsText(result))},
      Banner("plain", Paragraph(pooled.summary())) + ScoreTiles(result) +
          WarningBanner(result.warnings(), pooled.warnings()) +
          Section("Scores", FoldCards(result) + AllScores(MeansTable(result), pooled)) +
          Section(spec.splitting().repeats() > 1 ? "On the rows left out in the first repeat"
                                                 : "On the rows left out",
                  together) +
          LaterRowsSection(result.later_rows()) +
          Section("The spec",
                  Cards({{"Parameters given", "", TableOf(ParamsTable(spec.params()))}})));
}

}  // namespace fitd::fitctl
