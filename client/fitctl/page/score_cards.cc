#include "client/fitctl/page/score_cards.h"

#include <algorithm>

#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// A range around a score, and how to say it.
struct Doubt {
  double low;
  double high;
  std::string name;
  std::string text;
};

std::vector<std::string> LeadingMetrics(const Metrics& metrics, const v1::Evaluation& whole,
                                        size_t most) {
  std::vector<std::string> names = MetricNames(metrics, Detail::kSummary, whole.main_metric());
  names.resize(std::min(names.size(), most));
  return names;
}

constexpr size_t kMostTiles = 4;

// The others are fractions, which are best seen against 1.
bool IsUnbounded(const std::string& metric) {
  return MetricMeaning(metric).ends_with("lower is better");
}

Html TileLine(const std::string& name, const std::string& text) {
  return text.empty() ? Html() : Html::Of("<p><span>{}</span> <span>{}</span></p>", name, text);
}

Html Tile(const std::string& name, double score, const Doubt& doubt, const Metrics& baseline) {
  Gauge gauge{score, doubt.low, doubt.high};
  if (baseline.contains(name)) gauge.reference = baseline.at(name);
  if (!IsUnbounded(name)) gauge.includes = {1};
  return Html::Of("<div class=\"tile\"><h3>{}</h3><b>{}</b>{}{}{}</div>\n", name, Figure(score),
                  Draw(gauge), TileLine("baseline", ScoreText(baseline, name)),
                  TileLine(doubt.name, doubt.text));
}

Doubt IntervalOf(const v1::Evaluation& evaluation, const std::string& name, double score) {
  if (!evaluation.intervals().contains(name)) return {score, score};
  const v1::Interval& interval = evaluation.intervals().at(name);
  return {interval.lower(), interval.upper(), "95% interval", IntervalText(evaluation, name)};
}

// From the worst fold to the best.
Doubt RangeOfFolds(const v1::CrossValidation& result, const std::string& name, double mean) {
  Doubt range{mean, mean, "folds"};
  for (const v1::Evaluation& fold : result.folds()) {
    if (!fold.metrics().contains(name)) continue;
    range.low = std::min(range.low, fold.metrics().at(name));
    range.high = std::max(range.high, fold.metrics().at(name));
  }
  range.text = Figure(range.low) + " to " + Figure(range.high);
  return range;
}

Html Tiles(const Html& tiles) {
  return tiles.empty() ? Html() : Html::Of(R"(<div class="tiles">{}</div>)", tiles);
}

Card FoldPlot(const v1::CrossValidation& result, const std::string& name) {
  Plot plot{.x = {"fold"}, .y = {name}};
  Series scores{"", Mark::kDots};
  for (const v1::Evaluation& fold : result.folds()) {
    if (fold.metrics().contains(name)) {
      scores.points.push_back({static_cast<double>(plot.x.names.size()), fold.metrics().at(name),
                               fold.fold() + ": " + ScoreText(fold.metrics(), name), 1.4});
    }
    plot.x.names.push_back(fold.fold());
  }
  plot.series = {{"mean", Mark::kLevel, 0, {{0, result.metrics().at(name)}}}, scores};
  return {name + " by fold", "", Draw(plot)};
}

}  // namespace

Html ScoreTiles(const v1::Evaluation& evaluation) {
  Html tiles;
  for (const std::string& name : LeadingMetrics(evaluation.metrics(), evaluation, kMostTiles)) {
    const double score = evaluation.metrics().at(name);
    tiles += Tile(name, score, IntervalOf(evaluation, name, score), evaluation.baseline());
  }
  return Tiles(tiles);
}

Html ScoreTiles(const v1::CrossValidation& result) {
  Html tiles;
  for (const std::string& name : LeadingMetrics(result.metrics(), result.pooled(), kMostTiles)) {
    const double score = result.metrics().at(name);
    tiles += Tile(name, score,
                  result.folds_size() > 1 ? RangeOfFolds(result, name, score)
                                          : IntervalOf(result.pooled(), name, score),
                  result.baseline());
  }
  return Tiles(tiles);
}

Html ExplainedScores(const TextTable& scores) {
  std::vector<std::string> headings;
  for (const auto& [heading, right_aligned] : scores.columns()) {
    headings.push_back((right_aligned ? ">" : "<") + heading);
  }
  headings.emplace_back("meaning");
  TextTable explained(headings);
  for (TextTable::Row row : scores.rows()) {
    row.cells.push_back(MetricMeaning(row.cells[0]));
    explained.AddRow(row.cells);
  }
  return TableOf(explained);
}

Html FoldCards(const v1::CrossValidation& result) {
  if (result.folds().empty()) return {};
  std::vector<Card> plots;
  if (result.folds_size() > 1) {
    for (const std::string& name : LeadingMetrics(result.metrics(), result.pooled(), 3)) {
      plots.push_back(FoldPlot(result, name));
    }
  }
  return Cards(plots) +
         Cards({{"Scores per fold", "The preprocessing and the model were refitted for each fold.",
                 TableOf(FoldsTable(result))}});
}

}  // namespace fitd::fitctl
