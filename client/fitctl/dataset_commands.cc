// datasets.
#include <algorithm>

#include "client/fitctl/report/catalog_reports.h"
#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"
#include "client/fitctl/version_flags.h"

namespace fitd::fitctl {
namespace {

void Upload(const Arguments& arguments) {
  client::Source file = OpenFile(arguments.Text("FILE"), "uploading");
  const v1::Dataset dataset =
      Check(Server(arguments).UploadDataset(DatasetName(arguments), std::move(file),
                                            {.read = ReadOptionsFrom(arguments),
                                             .replace = arguments.Has("--replace"),
                                             .new_version = arguments.Has("--new-version")}));
  if (!PrintedJson(arguments, dataset)) PrintDataset(dataset, Detail::kSummary);
  WarnOf(dataset.warnings());
  if (arguments.Has("--json")) return;
  Note("");
  Note(fmt::format("Next: fitctl train dataset:{} --model NAME --target COLUMN", dataset.name()));
}

void Append(const Arguments& arguments) {
  client::Source file = OpenFile(arguments.Text("FILE"), "uploading");
  const v1::Dataset dataset = Check(Server(arguments).AppendDataset(
      DatasetName(arguments), std::move(file), ReadOptionsFrom(arguments)));
  const bool repeated =
      std::ranges::count(dataset.warnings(), "ALREADY_APPENDED", &v1::Warning::reason) > 0;
  if (!PrintedJson(arguments, dataset)) {
    Say(fmt::format("Appended {}. The newest version is {}dataset:{}, with {}.",
                    repeated ? "nothing" : Count(dataset.appended_rows(), "row"),
                    repeated ? "still " : "", client::ReferenceTo(dataset),
                    Count(dataset.rows(), "row")));
  }
  WarnOf(dataset.warnings());
}

void ListDatasets(const Arguments& arguments) {
  const bool of_one = arguments.Has("DATASET");
  const auto datasets = Check(of_one ? Server(arguments).ListDatasetVersions(DatasetName(arguments))
                                     : Server(arguments).ListDatasets());
  if (PrintedJson(arguments, datasets, &v1::ListDatasetsResponse::add_datasets)) return;
  if (datasets.empty()) return Note("There are no datasets. Add one with: fitctl datasets upload");
  TextTable table({"dataset", ">version", ">rows", ">columns", ">size", "created", "source"});
  for (const v1::Dataset& dataset : datasets) {
    table.AddRow({dataset.name(), std::to_string(dataset.version()), Grouped(dataset.rows()),
                  Grouped(dataset.column_count()),
                  ByteSize(static_cast<double>(dataset.size_bytes())),
                  TimeText(dataset.create_time()), of_one ? SourceText(dataset) : ""});
  }
  Print(table);
}

void DescribeDataset(const Arguments& arguments) {
  const v1::Dataset dataset = Check(Server(arguments).GetDataset(DatasetName(arguments)));
  if (!PrintedJson(arguments, dataset)) PrintDataset(dataset, Detail::kFull);
  WarnOf(dataset.warnings());
}

void PruneDataset(const Arguments& arguments) {
  const std::string name = DatasetName(arguments);
  const client::PruneOptions options = PruneOptionsFrom(arguments);
  const v1::Pruning pruning = Check(Server(arguments).PruneDataset(name, options));
  if (!PrintedJson(arguments, pruning)) PrintPruning("dataset:" + name, pruning, options.dry_run);
}

void DeleteDataset(const Arguments& arguments) {
  const std::string name = DatasetName(arguments);
  Check(Server(arguments).DeleteDataset(name));
  if (!PrintedJson(arguments, v1::DeleteDatasetResponse())) Say("Deleted dataset:" + name + ".");
}

}  // namespace

Command DatasetsCommand() {
  const Parameter name = Word("DATASET", "Its name");
  const Parameter file = Word("FILE", "The file, or - for standard input");
  return {.name = "datasets",
          .summary = "Keep tables on the server, to send and parse them once",
          .examples = {"fitctl datasets upload sales sales.csv",
                       "fitctl train dataset:sales --model price --target price",
                       "fitctl datasets append sales monday.csv"},
          .subcommands = {
              {"upload",
               "Store a file, and show how it was read",
               Join({{name, file}, ExistingDatasetFlags(), ReadFlags()}),
               {"fitctl datasets upload sales sales.csv --encoding windows-1252"},
               Upload},
              {"append",
               "Add a file's rows to a dataset, as its next version",
               Join({{name, file}, ReadFlags()}),
               {"fitctl datasets append sales monday.csv"},
               Append},
              {"list",
               "List datasets, or one dataset's versions",
               {{"DATASET", "", "List this dataset's versions"}},
               {},
               ListDatasets},
              {"describe",
               "Show a dataset's columns",
               {Word("DATASET", "NAME for the newest version, or NAME:2")},
               {},
               DescribeDataset},
              {"prune",
               "Delete old versions, except those that a stored model or an unfinished job uses",
               Join({{name}, PruneFlags()}),
               {"fitctl datasets prune sales --keep 7 --dry-run"},
               PruneDataset},
              {"delete",
               "Delete all versions of a dataset; models trained on it stay",
               {name},
               {},
               DeleteDataset}}};
}

}  // namespace fitd::fitctl
