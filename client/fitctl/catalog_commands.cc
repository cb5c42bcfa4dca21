// models: finding, tagging, comparing and pruning versions.
#include "client/fitctl/report/catalog_reports.h"
#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/session.h"
#include "client/fitctl/version_flags.h"

namespace fitd::fitctl {
namespace {

Parameters FilterFlags() {
  return {{"--tag", "KEY[=VALUE]", "Only those with this tag; repeatable", Occurs::kRepeated},
          {"--learner", "LEARNER", "Only those of this learner"},
          {"--dataset", "DATASET", "Only those trained on this dataset, or on this version of it"}};
}

void ListVersions(const Arguments& arguments) {
  v1::ListVersionsRequest request;
  request.set_model(arguments.Text("NAME"));
  for (const std::string& tag : arguments.All("--tag")) request.add_tags(tag);
  request.set_learner(arguments.Text("--learner"));
  const std::string dataset = arguments.Text("--dataset");
  request.set_dataset(
      dataset.substr(dataset.starts_with(kDatasetPrefix) ? kDatasetPrefix.size() : 0));
  request.set_sort_by(arguments.Text("--sort"));
  request.set_current(arguments.Has("--current"));
  const auto versions = Check(Server(arguments).FindVersions(request));
  if (PrintedJson(arguments, versions, &v1::ListVersionsResponse::add_model_versions)) return;
  if (!versions.empty())
    return PrintVersions(versions,
                         {.metric = request.sort_by(), .hyperparameters = arguments.Has("NAME")});
  Note(arguments.HasAny(FilterFlags()) ? "No version matches."
                                       : "There are no models. Make one with: fitctl train");
}

void TagVersion(const Arguments& arguments) {
  if (!arguments.HasAny(TagFlags()) && !arguments.Has("--remove"))
    FailUsage("say what to change, with --tag, --remove or --note");
  v1::TagVersionRequest request;
  request.set_model(arguments.Text("MODEL"));
  *request.mutable_tags() = TagsFrom(arguments);
  for (const std::string& key : arguments.All("--remove")) request.add_remove(key);
  if (arguments.Has("--note")) request.set_note(arguments.Text("--note"));
  const v1::ModelVersion version = Check(Server(arguments).TagVersion(request));
  if (PrintedJson(arguments, version)) return;
  Say(fmt::format("{} has {}.", client::ReferenceTo(version),
                  version.tags().empty() ? "no tags" : "the tags " + TagsText(version)));
  if (!version.note().empty()) Say("Its note: " + OneLineNote(version));
}

void CompareVersions(const Arguments& arguments) {
  const std::vector<std::string> models = arguments.All("MODEL");
  if (models.size() < 2) FailUsage("name at least two versions, as in: churn:3 churn@prod");
  const v1::CompareVersionsResponse compared = Check(Server(arguments).CompareVersions(models));
  if (PrintedJson(arguments, compared)) return WarnOf(compared.warnings());
  PrintSideBySide(compared);
}

void PruneVersions(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  const client::PruneOptions options = PruneOptionsFrom(arguments);
  const v1::Pruning pruning = Check(Server(arguments).PruneVersions(name, options));
  if (!PrintedJson(arguments, pruning)) PrintPruning(name, pruning, options.dry_run);
}

}  // namespace

std::vector<Command> CatalogCommands() {
  return {
      {"list",
       "List versions",
       Join({{{"NAME", "", "Only this model's, with the hyperparameters in which they differ"}},
             FilterFlags(),
             {{"--current", "",
               "Only those that an alias points at or is trying, and each model's newest"},
              {"--sort", "METRIC", "Show this held-out score, and list the best first"}}}),
       {"fitctl models list churn --sort roc_auc",
        "fitctl models list --tag team=growth --current"},
       ListVersions},
      {"compare",
       "Show versions' scores side by side, and how their training differed",
       {{"MODEL", "", "Two or more versions, as in churn:3 churn@prod", Occurs::kRepeated}},
       {"fitctl models compare churn@prod churn:7"},
       CompareVersions},
      {"tag",
       "Change a version's tags and note",
       Join({{ModelWord()},
             TagFlags(),
             {{"--remove", "KEY", "Remove this tag; repeatable", Occurs::kRepeated}}}),
       {"fitctl models tag churn:3 --tag approved=yes --remove draft",
        "fitctl models tag churn:3 --note ''"},
       TagVersion},
      {"prune",
       "Delete old versions, except those that an alias points at, is trying or would roll back to",
       Join({{Word("NAME", "The model")}, PruneFlags()}),
       {"fitctl models prune churn --keep 10 --dry-run"},
       PruneVersions}};
}

}  // namespace fitd::fitctl
