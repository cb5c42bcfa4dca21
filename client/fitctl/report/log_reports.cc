#include "client/fitctl/report/log_reports.h"

#include <fmt/format.h>

#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::string DropCauseText(const std::string& cause, const v1::LogSettings& settings) {
  if (cause == "no_key") return fmt::format("they had no \"{}\"", settings.key());
  if (cause == "buffer_full") return "they came faster than they could be stored";
  if (cause == "store_failed") return "the storage failed";
  return cause;
}

std::string CellsText(const google::protobuf::Map<std::string, google::protobuf::Value>& cells) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : Sorted(cells))
    parts.push_back(name + '=' + (value.has_null_value() ? "(missing)" : ShortValueText(value)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void PrintLog(const v1::PredictionLog& log) {
  Say(fmt::format("The predictions of {} are {}being logged.", log.model(),
                  log.enabled() ? "" : "not "));
  const v1::LogSettings& settings = log.settings();
  if (settings.key().empty()) return;
  TextTable facts({"", ""});
  facts.AddRow({"key column", settings.key()});
  facts.AddRow({"inputs", settings.inputs() ? "logged" : "not logged"});
  facts.AddRow({"sample", settings.fraction() == 1
                              ? "all keys"
                              : fmt::format("{:g}% of the keys", 100 * settings.fraction())});
  facts.AddRow({"kept for", fmt::format("{:g} day{}", settings.keep_days(),
                                        settings.keep_days() == 1 ? "" : "s")});
  facts.AddRow({"holds", fmt::format("{} and {} ({})", Count(log.predictions(), "prediction"),
                                     Count(log.outcomes(), "outcome"),
                                     ByteSize(static_cast<double>(log.size_bytes())))});
  for (const auto& [cause, rows] : Sorted(log.dropped_rows())) {
    if (rows == 0) continue;
    facts.AddRow({"not logged", fmt::format("{} since this server started: {}", Count(rows, "row"),
                                            DropCauseText(cause, settings))});
  }
  Print(facts);
}

void PrintOutcomes(const std::string& model, const v1::RecordOutcomesResponse& recorded) {
  Say(fmt::format("Read {} of outcomes for {}:", Count(recorded.rows(), "row"), model));
  TextTable table({"", ">", ""});
  table.AddRow({"matched", Grouped(recorded.matched()), "keys with a logged prediction"});
  const auto add = [&table](const std::string& name, uint64_t count, const std::string& meaning) {
    if (count > 0) table.AddRow({name, Grouped(count), meaning});
  };
  add("unmatched", recorded.unmatched(), "keys without one; kept, in case it still arrives");
  add("unsampled", recorded.unsampled(), "rows whose key is outside the log's sample; not stored");
  add("incomplete", recorded.incomplete(), "rows without a key or an outcome; not stored");
  Print(table);
  if (recorded.unmatched_keys().empty()) return;
  std::vector<std::string> keys;
  for (const std::string& key : recorded.unmatched_keys()) keys.push_back('"' + key + '"');
  if (recorded.unmatched() > keys.size()) keys.emplace_back("...");
  Say(fmt::format("Unmatched keys: {}", fmt::join(keys, ", ")));
}

void PrintRecords(const std::string& model, const std::vector<v1::LogRecord>& records) {
  TextTable table({"time", "record", "values"});
  for (const v1::LogRecord& record : records) {
    if (record.version() == 0) {
      table.AddRow({TimeText(record.time()), "outcome", CellsText(record.outcome())});
      continue;
    }
    table.AddRow({TimeText(record.time()),
                  fmt::format("{}prediction by {}:{}", record.shadow() ? "shadow " : "", model,
                              record.version()),
                  CellsText(record.prediction())});
    if (!record.inputs().empty()) table.AddRow({"", "  its inputs", CellsText(record.inputs())});
  }
  Print(table);
}

}  // namespace fitd::fitctl
