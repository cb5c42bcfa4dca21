// logs, and models performance: predictions, their outcomes, and the scores that they give.
#include "client/fitctl/report/log_reports.h"
#include "client/fitctl/report/performance_report.h"
#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"
#include "client/fitctl/version_flags.h"

namespace fitd::fitctl {
namespace {

Parameter DaysFlag() {
  return {"--days", "N", "Only the predictions of the last N days (default: all that are kept)"};
}

void EnableLog(const Arguments& arguments) {
  v1::LogSettings settings;
  settings.set_key(arguments.Text("--key"));
  settings.set_inputs(arguments.Has("--inputs"));
  if (const auto fraction = arguments.Number("--fraction")) settings.set_fraction(*fraction);
  if (const auto days = arguments.Number("--keep-days")) settings.set_keep_days(*days);
  const v1::PredictionLog log =
      Check(Server(arguments).EnableLog(arguments.Text("NAME"), settings));
  if (PrintedJson(arguments, log)) return;
  PrintLog(log);
  Note("");
  Note(
      fmt::format("Send the column \"{}\" with each row to predict. Once outcomes are known: "
                  "fitctl logs outcomes {} FILE",
                  log.settings().key(), log.model()));
}

void DisableLog(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  const bool deletes = arguments.Has("--delete");
  const v1::PredictionLog log = Check(Server(arguments).DisableLog(name, deletes));
  if (PrintedJson(arguments, log)) return;
  Say(fmt::format("The predictions of {} are no longer logged{}.", name,
                  deletes ? ", and its log is deleted" : ""));
  if (log.predictions() + log.outcomes() == 0) return;
  Say(fmt::format("The log keeps {} and {} until they expire; --delete deletes them now.",
                  Count(log.predictions(), "prediction"), Count(log.outcomes(), "outcome")));
}

void DescribeLog(const Arguments& arguments) {
  const v1::PredictionLog log = Check(Server(arguments).GetLog(arguments.Text("NAME")));
  if (PrintedJson(arguments, log)) return;
  PrintLog(log);
  if (log.performance().versions().empty()) return;
  Say();
  Say(fmt::format("Live scores, as of {}:", TimeText(log.performance().compute_time())));
  Print(LiveScoresTable(log.performance()));
}

void RecordOutcomes(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  const std::optional<std::string> dataset = NamedDataset(arguments);
  const client::Client& server = Server(arguments);
  const v1::RecordOutcomesResponse recorded =
      Check(dataset ? server.RecordOutcomes(name, client::DatasetData(*dataset))
                    : server.RecordOutcomesFile(name, OpenFile(arguments.Text("DATA"), "uploading"),
                                                ReadOptionsFrom(arguments)));
  if (!PrintedJson(arguments, recorded)) PrintOutcomes(name, recorded);
  WarnOf(recorded.warnings());
  if (recorded.matched() > 0 && !arguments.Has("--json")) {
    Note("");
    Note("Next: fitctl models performance " + name);
  }
}

void ShowKey(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  const std::string key = arguments.Text("--key");
  const auto records = Check(Server(arguments).LookUpKey(name, key));
  if (PrintedJson(arguments, records, &v1::LookUpKeyResponse::add_records)) return;
  if (records.empty())
    return Note(fmt::format("The log of {} holds nothing for the key \"{}\".", name, key));
  PrintRecords(name, records);
}

void EraseKeys(const Arguments& arguments) {
  if (!arguments.Has("--key")) FailUsage("--key is required");
  const std::string name = arguments.Text("NAME");
  const v1::EraseKeysResponse erased =
      Check(Server(arguments).EraseKeys(name, arguments.All("--key")));
  if (!PrintedJson(arguments, erased)) {
    Say(fmt::format("Erased {} and {} from the log of {}.",
                    Count(erased.predictions(), "prediction"), Count(erased.outcomes(), "outcome"),
                    name));
  }
  WarnOf(erased.warnings());
}

void SaveLogAsDataset(const Arguments& arguments) {
  v1::SaveLogAsDatasetRequest request;
  request.set_model(arguments.Text("NAME"));
  request.set_dataset(DatasetName(arguments));
  if (const auto days = arguments.Number("--days")) request.set_days(*days);
  request.set_replace(arguments.Has("--replace"));
  request.set_new_version(arguments.Has("--new-version"));
  const v1::Dataset dataset = Check(Server(arguments).SaveLogAsDataset(request));
  if (!PrintedJson(arguments, dataset)) PrintDataset(dataset, Detail::kSummary);
  WarnOf(dataset.warnings());
}

void ShowPerformance(const Arguments& arguments) {
  const v1::Performance performance = Check(Server(arguments).GetPerformance(
      arguments.Text("MODEL"),
      {.days = arguments.Number("--days"), .period_hours = arguments.Whole("--period-hours")}));
  if (!PrintedJson(arguments, performance)) PrintPerformance(performance);
  for (const v1::VersionPerformance& version : performance.versions()) WarnOf(version.warnings());
}

}  // namespace

Command LogsCommand() {
  const Parameter name = Word("NAME", "The model; all its versions share one log");
  return {
      .name = "logs",
      .summary = "Log a model's predictions, and join them to the outcomes that arrive later",
      .examples = {"fitctl logs enable churn --key customer_id --inputs",
                   "fitctl logs outcomes churn who_left.csv", "fitctl models performance churn"},
      .subcommands = {
          {"enable",
           "Start logging, or replace its settings",
           {name,
            {"--key", "COLUMN",
             "The column of a request that identifies a row, such as an order's id",
             Occurs::kRequired},
            {"--inputs", "", "Log the model's inputs too, which to-dataset needs"},
            {"--fraction", "FRACTION", "Log only this fraction of the keys (default: 1)"},
            {"--keep-days", "N", "Delete predictions and outcomes after N days (default: 90)"}},
           {"fitctl logs enable churn --key customer_id --fraction 0.1 --keep-days 30"},
           EnableLog},
          {"disable",
           "Stop logging",
           {name, {"--delete", "", "Also delete all that the log holds"}},
           {},
           DisableLog},
          {"describe", "Show a log's settings and size", {name}, {}, DescribeLog},
          {"outcomes",
           "Record what really happened, from rows with the log's key and the model's target",
           Join({{name, DataWord()}, ReadFlags()}),
           {"fitctl logs outcomes churn who_left.csv"},
           RecordOutcomes},
          {"show",
           "Show the predictions and outcomes of one key",
           {name, {"--key", "VALUE", "The key's value", Occurs::kRequired}},
           {},
           ShowKey},
          {"erase",
           "Delete the predictions, inputs and outcomes of some keys for good",
           {name, {"--key", "VALUE", "A key's value; required, and repeatable", Occurs::kRepeated}},
           {"fitctl logs erase churn --key c-1041 --key c-2210"},
           EraseKeys},
          {"to-dataset",
           "Store the logged inputs that have outcomes as a dataset",
           Join(
               {{name, Word("DATASET", "The dataset's name"), DaysFlag()}, ExistingDatasetFlags()}),
           {"fitctl logs to-dataset churn recent --days 30 --new-version"},
           SaveLogAsDataset}}};
}

Command PerformanceCommand() {
  return {"performance",
          "Score a model's logged predictions on their outcomes",
          {Word("MODEL", "NAME for all its versions, or NAME:3 or NAME@ALIAS for one"),
           DaysFlag(),
           {"--period-hours", "N", "The length of a period in the scores over time (default: 24)"}},
          {"fitctl models performance churn",
           "fitctl models performance churn@prod --days 90 --period-hours 168"},
          ShowPerformance};
}

}  // namespace fitd::fitctl
