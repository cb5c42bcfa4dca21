// models: the aliases that put versions in service.
#include "client/fitctl/report/service_reports.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::optional<int> ExpectedVersion(const Arguments& arguments) {
  return arguments.Whole("--if-version");
}

std::string VersionText(const v1::AliasChange& change, int version) {
  return version == 0 ? "" : fmt::format("{}:{}", change.model(), version);
}

std::string ChangeText(const v1::AliasChange& change, bool dry_run) {
  const std::string alias = change.model() + "@" + change.alias();
  const std::string before = VersionText(change, change.previous_version());
  const std::string after = VersionText(change, change.version());
  if (change.has_experiment()) {
    const bool begins = change.action() == v1::ALIAS_ACTION_START_EXPERIMENT;
    const char* ends = dry_run ? "and no longer have" : "and no longer has";
    return fmt::format("{} {} {}, {} {}.", alias, dry_run ? "would stay" : "stays", after,
                       begins ? "with" : ends, ExperimentText(change.model(), change.experiment()));
  }
  if (after.empty()) return fmt::format("{} is removed; it was {}.", alias, before);
  if (before == after) return fmt::format("{} already is {}.", alias, after);
  if (dry_run)
    return fmt::format("{} would become {}{}.", alias, after,
                       before.empty() ? "" : "; it is " + before);
  return fmt::format("{} is now {}{}.", alias, after, before.empty() ? "" : "; it was " + before);
}

void PrintChange(const Arguments& arguments, const v1::AliasChange& change, bool dry_run = false) {
  constexpr std::string_view kNothingChanged = "This was a dry run, so nothing changed.";
  WarnOf(change.warnings());
  if (PrintedJson(arguments, change)) {
    if (dry_run) Note(kNothingChanged);
    return;
  }
  if (change.has_comparison()) Say(VictoryText(change.comparison()));
  Say(ChangeText(change, dry_run));
  if (dry_run) Say(kNothingChanged);
}

void Promote(const Arguments& arguments) {
  v1::SetAliasRequest request;
  request.set_model(arguments.Text("MODEL"));
  request.set_alias(arguments.Text("ALIAS"));
  if (const auto expected = ExpectedVersion(arguments)) request.set_if_version(*expected);
  for (const auto& [flag, kind] : {std::pair("--canary", v1::EXPERIMENT_KIND_CANARY),
                                   {"--shadow", v1::EXPERIMENT_KIND_SHADOW}}) {
    const std::optional<double> fraction = arguments.Number(flag);
    if (!fraction) continue;
    if (request.has_experiment()) FailUsage("give --canary or --shadow, not both");
    request.mutable_experiment()->set_kind(kind);
    request.mutable_experiment()->set_fraction(*fraction);
  }
  request.set_dry_run(arguments.Has("--dry-run"));
  request.set_if_better_live(arguments.Has("--if-better-live"));
  if (request.if_better_live() && arguments.Has("--if-better-on"))
    FailUsage("give --if-better-on or --if-better-live, not both");
  // A file becomes a temporary dataset, since both versions must read it.
  if (const std::string dataset = DatasetOfFlag(arguments, "--if-better-on"); !dataset.empty())
    request.mutable_if_better_on()->set_dataset(dataset);
  PrintChange(arguments, Check(Server(arguments).SetAlias(request)), request.dry_run());
}

void Rollback(const Arguments& arguments) {
  v1::RollbackAliasRequest request;
  request.set_model(arguments.Text("NAME@ALIAS"));
  if (const auto expected = ExpectedVersion(arguments)) request.set_if_version(*expected);
  request.set_dry_run(arguments.Has("--dry-run"));
  PrintChange(arguments, Check(Server(arguments).RollbackAlias(request)), request.dry_run());
}

void Unalias(const Arguments& arguments) {
  PrintChange(arguments, Check(Server(arguments).DeleteAlias(arguments.Text("NAME@ALIAS"),
                                                             ExpectedVersion(arguments))));
}

void History(const Arguments& arguments) {
  const auto changes = Check(Server(arguments).ListAliasHistory(arguments.Text("NAME")));
  if (PrintedJson(arguments, changes, &v1::ListAliasHistoryResponse::add_changes)) return;
  if (changes.empty()) return Note("No alias has been set. Set one with: fitctl models promote");
  TextTable table({"time", "alias", "action", "from", "to", "trying", "by"});
  for (const v1::AliasChange& change : changes) {
    table.AddRow({TimeText(change.change_time()), change.alias(),
                  EnumText(v1::AliasAction_Name(change.action()), "ALIAS_ACTION_"),
                  VersionText(change, change.previous_version()),
                  VersionText(change, change.version()),
                  VersionText(change, change.experiment().version()), change.actor()});
  }
  Print(table);
}

void Experiment(const Arguments& arguments) {
  const v1::ExperimentReport report =
      Check(Server(arguments).GetExperiment(arguments.Text("NAME@ALIAS")));
  if (!PrintedJson(arguments, report)) PrintExperiment(report);
}

}  // namespace

std::vector<Command> AliasCommands() {
  const Parameter alias = Word("NAME@ALIAS", "As in churn@prod");
  const Parameter condition = {
      "--if-version", "N",
      "Only if the alias currently points at this version; 0 if it must not exist"};
  const Parameter dry_run = {"--dry-run", "", "Change nothing, and only say what would change"};
  return {
      {"promote",
       "Point an alias at a version",
       Join({{ModelWord(),
              Word("ALIAS", "Such as prod"),
              condition,
              dry_run,
              {"--if-better-on", "DATA", "Only if it beats the alias's version on these rows"},
              {"--if-better-live", "",
               "Only if, as the alias's canary or shadow, it has done better on logged outcomes"},
              {"--canary", "FRACTION",
               "Keep the alias, and route this fraction of its calls to the version"},
              {"--shadow", "FRACTION",
               "Keep the alias, and mirror this fraction of its calls to the version"}},
             ReadFlags()}),
       {"fitctl models promote churn:3 prod",
        "fitctl models promote churn@staging prod --if-version 2",
        "fitctl models promote churn:4 prod --if-better-on last_month.csv --canary 0.1",
        "fitctl models promote churn:4 prod --if-better-live"},
       Promote},
      {"rollback",
       "End an alias's canary or shadow, or else undo its latest move",
       {alias, condition, dry_run},
       {"fitctl models rollback churn@prod --dry-run"},
       Rollback},
      {"unalias", "Remove an alias; its version stays", {alias, condition}, {}, Unalias},
      {"history",
       "List the moves of a model's aliases, the newest first",
       {Word("NAME", "A model, or NAME@ALIAS for one alias")},
       {},
       History},
      {"experiment", "Show the results of an alias's canary or shadow", {alias}, {}, Experiment}};
}

}  // namespace fitd::fitctl
