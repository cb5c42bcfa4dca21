// models: versions and their aliases.
#include "client/fitctl/output_files.h"
#include "client/fitctl/page/report_pages.h"
#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/session.h"
#include "client/fitctl/wording.h"

namespace fitd::fitctl {
namespace {

void List(const Arguments& arguments) {
  const auto versions = Check(Server(arguments).ListVersions(arguments.Text("NAME")));
  if (PrintedJson(arguments, versions, &v1::ListVersionsResponse::add_model_versions)) return;
  if (versions.empty()) return Note("There are no models. Make one with: fitctl train");
  TextTable table({"model", "aliases", "learner", "target", "held-out score", "created", ">size"});
  for (const v1::ModelVersion& version : versions) {
    table.AddRow({Reference(version), CommaList(version.aliases()), version.spec().learner(),
                  CommaList(version.spec().targets()), Headline(version.holdout()),
                  TimeText(version.create_time()),
                  ByteSize(static_cast<double>(version.size_bytes()))});
  }
  Print(table);
}

void Describe(const Arguments& arguments) {
  OutputFiles files(arguments);
  const v1::ModelVersion version = Check(Server(arguments).GetVersion(arguments.Text("MODEL")));
  if (arguments.Has("--report")) files.Save("--report", ReportPage(version));
  if (!PrintedJson(arguments, version)) PrintVersion(version, Detail::kFull);
  WarnOf(version.warnings());
  WarnOf(version.holdout().warnings());
  files.Announce();
}

std::optional<int> ExpectedVersion(const Arguments& arguments) {
  return arguments.Whole("--if-version");
}

std::string VersionText(const v1::AliasChange& change, int version) {
  return version == 0 ? "" : fmt::format("{}:{}", change.name(), version);
}

void PrintChange(const Arguments& arguments, const v1::AliasChange& change) {
  if (PrintedJson(arguments, change)) return;
  const std::string alias = change.name() + "@" + change.alias();
  const std::string before = VersionText(change, change.previous_version());
  const std::string after = VersionText(change, change.version());
  if (after.empty()) {
    Say(fmt::format("{} is removed; it was {}.", alias, before));
  } else if (before == after) {
    Say(fmt::format("{} already is {}.", alias, after));
  } else {
    Say(fmt::format("{} is now {}{}.", alias, after, before.empty() ? "" : "; it was " + before));
  }
}

void Promote(const Arguments& arguments) {
  PrintChange(arguments,
              Check(Server(arguments).SetAlias(arguments.Text("MODEL"), arguments.Text("ALIAS"),
                                               ExpectedVersion(arguments))));
}

void RollBack(const Arguments& arguments) {
  PrintChange(arguments, Check(Server(arguments).RollBackAlias(arguments.Text("ALIAS"),
                                                               ExpectedVersion(arguments))));
}

void Unalias(const Arguments& arguments) {
  PrintChange(arguments, Check(Server(arguments).DeleteAlias(arguments.Text("ALIAS"),
                                                             ExpectedVersion(arguments))));
}

void History(const Arguments& arguments) {
  const auto changes = Check(Server(arguments).ListAliasHistory(arguments.Text("NAME")));
  if (PrintedJson(arguments, changes, &v1::ListAliasHistoryResponse::add_changes)) return;
  if (changes.empty()) return Note("No alias has been set. Set one with: fitctl models promote");
  TextTable table({"time", "alias", "action", "from", "to", "by"});
  for (const v1::AliasChange& change : changes) {
    table.AddRow({TimeText(change.change_time()), change.alias(),
                  EnumText(v1::AliasAction_Name(change.action()), "ALIAS_ACTION_"),
                  VersionText(change, change.previous_version()),
                  VersionText(change, change.version()), change.actor()});
  }
  Print(table);
}

void Export(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE");
  if (path == "-" && (OutputIsTerminal() || arguments.Has("--json"))) {
    FailUsage("a model file is not text; name a FILE, or redirect the output without --json");
  }
  // Resolved first, so that the version reported is the one saved even if an alias moves.
  const v1::ModelVersion version = Check(Server(arguments).GetVersion(arguments.Text("MODEL")));
  const std::string file = Check(Server(arguments).ExportVersion(Reference(version)));
  if (path == "-") return Write(file);
  Check(client::SaveFile(path, file));
  if (PrintedJson(arguments, version)) return;
  Note(fmt::format("Saved {} as {} ({}).", Reference(version), path,
                   ByteSize(static_cast<double>(file.size()))));
}

void Import(const Arguments& arguments) {
  client::Source file = OpenFile(arguments.Text("FILE"), "uploading");
  const v1::ModelVersion version =
      Check(Server(arguments).ImportVersion(arguments.Text("NAME"), std::move(file)));
  if (!PrintedJson(arguments, version)) Say(fmt::format("Imported {}.", Reference(version)));
}

void Delete(const Arguments& arguments) {
  const std::string model = arguments.Text("MODEL");
  const bool all = arguments.Has("--all-versions");
  if (!all && model.find_first_of(":@") == std::string::npos) {
    FailUsage(fmt::format("name one version, as in {}:1, or add --all-versions", model));
  }
  v1::DeleteVersionsResponse deleted;
  for (const int version : Check(Server(arguments).DeleteVersions(model, all))) {
    deleted.add_versions(version);
  }
  if (PrintedJson(arguments, deleted)) return;
  Say(all ? fmt::format("Deleted {} of {}.", Count(deleted.versions_size(), "version"), model)
          : fmt::format("Deleted {}.", model));
}

}  // namespace

Command ModelsCommand() {
  const Parameter alias = Word("ALIAS", "As in churn@prod");
  const Parameter condition = {"--if-version", "N",
                               "Only if the alias points at this version now; 0 for nowhere"};
  return {.name = "models",
          .summary = "Inspect, promote, roll back, copy and delete model versions",
          .examples = {"fitctl models promote churn:3 prod", "fitctl models rollback churn@prod",
                       "fitctl models export churn@prod churn.fitd"},
          .subcommands = {
              {"list", "List versions", {{"NAME", "", "Only this model's"}}, {}, List},
              {"describe",
               "Show all that is known of a version",
               {ModelWord(), ReportFlag()},
               {},
               Describe},
              {"promote",
               "Point an alias at a version",
               {ModelWord(), Word("ALIAS", "Such as prod"), condition},
               {"fitctl models promote churn:3 prod",
                "fitctl models promote churn@staging prod --if-version 2"},
               Promote},
              {"rollback", "Undo an alias's latest move", {alias, condition}, {}, RollBack},
              {"unalias", "Remove an alias; its version stays", {alias, condition}, {}, Unalias},
              {"history",
               "List the moves of a model's aliases, the newest first",
               {Word("NAME", "A model, or NAME@ALIAS for one alias")},
               {},
               History},
              {"export",
               "Save a version as a file",
               {ModelWord(), Word("FILE", "Where to save it, or - for standard output")},
               {},
               Export},
              {"import",
               "Store an exported file as a new version",
               {Word("NAME", "The model that gets it"),
                Word("FILE", "The file, or - for standard input")},
               {},
               Import},
              {"delete",
               "Delete versions that no alias points at",
               {Word("MODEL", "NAME:3, or NAME with --all-versions"),
                {"--all-versions", "", "Delete the whole model"}},
               {},
               Delete}}};
}

}  // namespace fitd::fitctl
