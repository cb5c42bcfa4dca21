#include "client/fitctl/report/performance_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/report/service_reports.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// A month of days.
constexpr int kListedPeriods = 31;

void PrintPeriods(const std::string& name, const v1::VersionPerformance& version) {
  if (version.periods_size() < 2) return;
  const std::string& metric = version.main_metric();
  const int skipped = std::max(0, version.periods_size() - kListedPeriods);
  TextTable table({"predicted from", ">rows", ">" + metric, ">95% interval", ">baseline"});
  for (int i = skipped; i < version.periods_size(); ++i) {
    const v1::LivePeriod& period = version.periods(i);
    table.AddRow({TimeText(period.start_time()), Grouped(period.rows()),
                  ScoreText(period.metrics(), metric), IntervalText(period.intervals(), metric),
                  ScoreText(period.baseline(), metric)});
  }
  Say();
  Say(name + " over time:");
  Print(table);
  if (skipped > 0) Say(fmt::format("  --json also has {}.", Count(skipped, "earlier period")));
}

void PrintLiveDetails(const std::string& model, const v1::VersionPerformance& version) {
  const std::string name = fmt::format("{}:{}", model, version.version());
  TextTable table({"metric", ">live", ">95% interval", ">holdout", ">baseline"});
  for (const std::string& metric :
       MetricNames(version.metrics(), Detail::kSummary, version.main_metric())) {
    table.AddRow({metric, ScoreText(version.metrics(), metric),
                  IntervalText(version.intervals(), metric), ScoreText(version.holdout(), metric),
                  ScoreText(version.baseline(), metric)});
  }
  Say();
  Say(fmt::format("Live scores of {}, on {}{} with an outcome:", name,
                  version.scored_rows() < version.rows()
                      ? fmt::format("a sample of {} of its ", Grouped(version.scored_rows()))
                      : "",
                  Count(version.rows(), "key")));
  Print(table);
  if (version.worse_than_holdout())
    Say(fmt::format("  Its {} is clearly worse than on its holdout.", version.main_metric()));
  PrintPeriods(name, version);
}

void PrintLiveComparison(const std::string& model, const v1::LiveComparison& live) {
  Say();
  Say(fmt::format("{}@{} has {}.", model, live.alias(), ExperimentText(model, live.experiment())));
  if (live.has_refusal()) return Say("The gate would refuse it now: " + live.refusal().message());
  Say(VictoryText(live.comparison()));
  Say(fmt::format("Promote it with: fitctl models promote {}:{} {} --if-better-live", model,
                  live.experiment().version(), live.alias()));
}

}  // namespace

TextTable LiveScoresTable(const v1::Performance& performance) {
  TextTable table({"version", "aliases", ">predictions", ">with outcome", "metric", ">live",
                   ">95% interval", ">holdout", ">baseline", ""});
  for (const v1::VersionPerformance& version : performance.versions()) {
    const std::string metric = version.metrics().empty() ? "" : version.main_metric();
    table.AddRow({fmt::format("{}:{}", performance.model(), version.version()),
                  CommaList(version.aliases()), Grouped(version.predictions()),
                  Grouped(version.rows()), metric, ScoreText(version.metrics(), metric),
                  IntervalText(version.intervals(), metric), ScoreText(version.holdout(), metric),
                  ScoreText(version.baseline(), metric),
                  version.worse_than_holdout() ? "worse than holdout" : ""});
  }
  return table;
}

void PrintPerformance(const v1::Performance& performance) {
  const std::string& model = performance.model();
  std::vector<const v1::VersionPerformance*> scored;
  for (const v1::VersionPerformance& version : performance.versions()) {
    if (!version.metrics().empty()) scored.push_back(&version);
  }
  if (performance.versions().empty()) {
    Say(fmt::format("There are no logged predictions to score. See: fitctl logs describe {}",
                    model));
  } else {
    Print(LiveScoresTable(performance));
    if (std::ranges::all_of(performance.versions(),
                            [](const auto& each) { return each.rows() == 0; }))
      Say(fmt::format("None has an outcome yet. Record them with: fitctl logs outcomes {} FILE",
                      model));
  }
  // A model that is retrained every night has many versions, of which few still matter.
  size_t detailed = 0;
  for (const v1::VersionPerformance* version : scored) {
    if (version->aliases().empty() && version != scored.back()) continue;
    PrintLiveDetails(model, *version);
    ++detailed;
  }
  for (const v1::LiveComparison& live : performance.comparisons()) PrintLiveComparison(model, live);
  if (detailed < scored.size()) {
    Note("");
    Note(fmt::format("For another version's details: fitctl models performance {}:N", model));
  }
}

}  // namespace fitd::fitctl
