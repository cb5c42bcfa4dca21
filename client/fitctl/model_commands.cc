// models: versions.
#include <absl/strings/ascii.h>

#include <cmath>

#include "client/fitctl/flag_values.h"
#include "client/fitctl/output_files.h"
#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/report/service_reports.h"
#include "client/fitctl/report_page.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

void Describe(const Arguments& arguments) {
  OutputFiles files(arguments);
  const v1::ModelVersion version = Check(Server(arguments).GetVersion(arguments.Text("MODEL")));
  if (arguments.Has("--report")) files.Save("--report", ReportPage(version));
  if (!PrintedJson(arguments, version)) PrintVersion(version, Detail::kFull);
  WarnOf(version.warnings());
  WarnOf(version.holdout().warnings());
  files.Announce();
}

v1::ModelFormat FormatOf(const Arguments& arguments) {
  const std::string name = absl::AsciiStrToLower(arguments.Text("FILE"));
  const std::string by_name = name.ends_with(".onnx") ? "onnx" : "fitd";
  const std::string format = arguments.Has("--format") ? arguments.Text("--format") : by_name;
  if (format != "fitd" && format != "onnx") FailUsage("--format takes fitd or onnx");
  return format == "onnx" ? v1::MODEL_FORMAT_ONNX : v1::MODEL_FORMAT_FITD;
}

void Export(const Arguments& arguments) {
  const std::string path = arguments.Text("FILE");
  if (path == "-" && (OutputIsTerminal() || arguments.Has("--json"))) {
    FailUsage("a model file is not text; name a FILE, or redirect the output without --json");
  }
  const v1::ModelFormat format = FormatOf(arguments);
  // Resolved first, so that the version reported is the one saved even if an alias moves.
  const v1::ModelVersion version = Check(Server(arguments).GetVersion(arguments.Text("MODEL")));
  const std::string file =
      Check(Server(arguments).ExportVersion(client::ReferenceTo(version), format));
  if (version.holds_training_rows())
    Warn("the file holds training rows, so share it only with those who may see the data");
  if (path == "-") return Write(file);
  Check(client::SaveFile(path, file));
  if (PrintedJson(arguments, version)) return;
  Note(fmt::format("Saved {} as {} ({}).", client::ReferenceTo(version), path,
                   ByteSize(static_cast<double>(file.size()))));
}

void Import(const Arguments& arguments) {
  if (arguments.Text("FILE") == "-" && arguments.Text("--reference") == "-")
    FailUsage("the model and --reference cannot both come from standard input");
  client::ImportOptions options{
      .target = arguments.Text("--target"),
      .labels = ColumnNames("--labels", arguments.All("--labels")),
      .missing = arguments.Text("--missing") == "nan" ? NAN : arguments.Number("--missing"),
      .sparse = arguments.Has("--sparse"),
      .rounds = arguments.Whole("--rounds")};
  client::Source file = OpenFile(arguments.Text("FILE"), "uploading");
  options.reference = DatasetOfFlag(arguments, "--reference");
  const v1::ModelVersion version =
      Check(Server(arguments).ImportModel(arguments.Text("NAME"), std::move(file), options));
  if (!PrintedJson(arguments, version))
    Say(fmt::format("Imported {}.", client::ReferenceTo(version)));
  if (!version.provenance().origin().empty()) WarnOf(version.warnings());
}

void ShowStatus(const Arguments& arguments) {
  const auto models = Check(Server(arguments).ListModels(arguments.Text("NAME")));
  if (PrintedJson(arguments, models, &v1::ListModelsResponse::add_models)) return;
  if (models.empty()) return Note("There are no models. Make one with: fitctl train");
  PrintOverview(models);
}

void Drift(const Arguments& arguments) {
  const v1::Drift drift =
      Check(Server(arguments).GetDrift(arguments.Text("MODEL"), arguments.Whole("--hours")));
  if (!PrintedJson(arguments, drift)) PrintDrift(drift);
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
  Command command = {
      .name = "models",
      .summary = "Inspect, compare, promote, retrain, copy and delete model versions",
      .examples = {"fitctl models promote churn:3 prod", "fitctl models rollback churn@prod",
                   "fitctl models export churn@prod churn.fitd"},
      .subcommands = {
          {"describe", "Show all details of a version", {ModelWord(), ReportFlag()}, {}, Describe},
          {"status",
           "Show what each alias serves, its traffic and live score, and what needs attention",
           {{"NAME", "", "Only this model"}},
           {},
           ShowStatus},
          {"drift",
           "Detect drift: compare a version's recent prediction inputs with its training rows",
           {ModelWord(), {"--hours", "N", "How far back to look (default: 24)"}},
           {},
           Drift},
          {"export",
           "Save a version as a model file, or as ONNX",
           {ModelWord(),
            Word("FILE", "Where to save it, or - for standard output"),
            {"--format", "fitd|onnx",
             "The kind of file (default: onnx if FILE ends in .onnx, and else fitd)"}},
           {"fitctl models export churn@prod churn.fitd",
            "fitctl models export churn@prod churn.onnx"},
           Export},
          {"import",
           "Import a fitd, LightGBM or XGBoost model file as a new version",
           Join({{Word("NAME", "The model to add the version to"),
                  Word("FILE", "The file, or - for standard input"),
                  {"--target", "COLUMN",
                   "The target column of a LightGBM or XGBoost model (default: target)"},
                  {"--labels", "A,B",
                   "Its classes' labels, in the order of their numbers (default: the file's, or "
                   "0,1,...)"},
                  {"--missing", "NUMBER",
                   "What marked a missing value in XGBoost's training (default: the file's, or "
                   "nan)"},
                  {"--sparse", "",
                   "XGBoost was trained on a sparse matrix, so 0 is a missing value"},
                  {"--rounds", "N", "Use only XGBoost's first N boosting rounds"},
                  {"--reference", "DATA",
                   "Typical rows that it was not trained on, for drift and, if they have the "
                   "target, for prediction intervals"}},
                 ReadFlags()}),
           {"fitctl models import churn model.txt --target left --reference last_month.csv"},
           Import},
          {"delete",
           "Delete versions that no alias points at",
           {Word("MODEL", "NAME:3, or NAME with --all-versions"),
            {"--all-versions", "", "Delete the whole model"}},
           {},
           Delete}}};
  std::vector<Command>& all = command.subcommands;
  all.insert(all.begin() + 1, {RetrainCommand(), PerformanceCommand()});
  const std::vector<Command> aliases = AliasCommands();
  all.insert(all.begin() + 1, aliases.begin(), aliases.end());
  const std::vector<Command> catalog = CatalogCommands();
  all.insert(all.begin(), catalog.begin(), catalog.end());
  return command;
}

}  // namespace fitd::fitctl
