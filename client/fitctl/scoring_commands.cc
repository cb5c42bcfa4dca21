// predict and evaluate.
#include <algorithm>
#include <filesystem>
#include <map>

#include "client/fitctl/flag_values.h"
#include "client/fitctl/model_file.h"
#include "client/fitctl/output_files.h"
#include "client/fitctl/prediction_output.h"
#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/report_page.h"
#include "client/fitctl/selection_flags.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// Totals, over all batches, of the cells that told the model nothing.
class InputTotals {
 public:
  void Add(const client::Predictions& batch) {
    rows_ += batch.rows();
    for (const v1::InputCounts& input : batch.response().inputs()) {
      if (input.gaps() > 0) missing_[input.column()].rows += input.gaps();
      if (input.unseen() == 0) continue;
      auto& [rows, values] = unseen_[input.column()];
      rows += input.unseen();
      for (const std::string& value : input.unseen_values()) {
        if (values.size() < kMostValues && std::ranges::count(values, value) == 0)
          values.push_back(value);
      }
    }
  }

  size_t rows() const { return rows_; }

  void Report() const {
    if (!missing_.empty()) Note(fmt::format("note: missing values in {}", Describe(missing_)));
    if (!unseen_.empty()) Warn("categories not seen in training in " + Describe(unseen_));
  }

 private:
  static constexpr size_t kMostValues = 5;

  struct Cells {
    size_t rows = 0;
    std::vector<std::string> values;  // The first few.
  };
  using Counts = std::map<std::string, Cells>;

  std::string Describe(const Counts& counts) const {
    constexpr size_t kMostNamed = 10;
    std::string text;
    size_t named = 0;
    for (const auto& [column, cells] : counts) {
      if (named == kMostNamed) {
        return text + " and " + Count(counts.size() - named, "more column");
      }
      text += fmt::format("{}\"{}\" ({} of {}", named++ == 0 ? "" : ", ", column,
                          Grouped(cells.rows), Count(rows_, "row"));
      for (size_t i = 0; i < cells.values.size(); ++i)
        text += fmt::format("{} {:?}", i == 0 ? ", such as" : ",", cells.values[i]);
      text += ')';
    }
    return text;
  }

  size_t rows_ = 0;
  Counts missing_;
  Counts unseen_;
};

client::PredictOptions OptionsFrom(const Arguments& arguments) {
  client::Outputs outputs = {v1::OUTPUT_PREDICTION};
  std::string alone;
  for (const auto& [flag, output] : {std::pair("--encoded", v1::OUTPUT_ENCODED),
                                     {"--reconstruct", v1::OUTPUT_RECONSTRUCTION},
                                     {"--probabilities", v1::OUTPUT_PROBABILITIES},
                                     {"--explain", v1::OUTPUT_EXPLANATION},
                                     {"--components", v1::OUTPUT_COMPONENTS},
                                     {"--neighbors", v1::OUTPUT_NEIGHBORS}}) {
    if (!arguments.Has(flag)) continue;
    if (!alone.empty())
      FailUsage(fmt::format("{} prints only its own columns; leave out {}", alone, flag));
    if (output == v1::OUTPUT_ENCODED || output == v1::OUTPUT_RECONSTRUCTION) {
      alone = flag;
      outputs.clear();
    }
    outputs.push_back(output);
  }
  client::PredictOptions options(outputs);
  options.interval = arguments.Number("--interval");
  options.routing_key = arguments.Text("--routing-key");
  options.skip_drift = arguments.Has("--skip-drift");
  options.keep_columns = ColumnNames("--keep", arguments.All("--keep"));
  if (const std::string choice = arguments.Text("--on-error"); arguments.Has("--on-error")) {
    if (choice != "stop" && choice != "continue") FailUsage("--on-error takes stop or continue");
    options.on_error = choice == "stop" ? v1::ON_ERROR_STOP : v1::ON_ERROR_CONTINUE;
  }
  if (!alone.empty() && options.interval)
    FailUsage(alone + " prints only its own columns; leave out --interval");
  return options;
}

void NoteExplanation(const v1::Explanation& explanation) {
  Note(fmt::format("note: base_value and the contributions add up to {}{}", explanation.subject(),
                   explanation.budget() == 0
                       ? ""
                       : fmt::format("; they are sampled, from up to {} predictions per row",
                                     Grouped(explanation.budget()))));
}

// `train` takes its file first, so it is an easy mistake to do that here too.
std::string ModelArgument(const Arguments& arguments) {
  std::error_code absent;
  const std::string data = arguments.Text("DATA");
  if (std::filesystem::is_regular_file(arguments.Text("MODEL"), absent) &&
      !arguments.Text("MODEL").ends_with(".fitd") && data != "-" &&
      !data.starts_with(kDatasetPrefix) && !std::filesystem::exists(data, absent)) {
    FailUsage(fmt::format("the model comes before the file, and there is no file \"{}\"", data));
  }
  return arguments.Text("MODEL");
}

// Spells the fields in the last column, "error", as flags. Returns how many rows have an error.
size_t SpellRowErrors(v1::PredictResponse& response) {
  if (response.table().columns().empty()) return 0;
  size_t count = 0;
  for (std::string& error :
       *response.mutable_table()->mutable_columns()->rbegin()->mutable_strings()) {
    count += error.empty() ? 0 : 1;
    error = WithFlags(error);
  }
  return count;
}

void Predict(const Arguments& arguments) {
  const std::string model = ModelArgument(arguments);
  const client::PredictOptions options = OptionsFrom(arguments);
  const bool json = arguments.Has("--json");
  OutputFiles files(arguments);
  const std::unique_ptr<PredictionOutput> output = PredictionOutput::Open(arguments, files);
  size_t bad_rows = 0;
  InputTotals totals;
  const client::PredictionSink print = [&](const client::Predictions& batch) {
    WarnOf(batch.response().warnings());
    if (batch.response().has_explanation() && totals.rows() == 0)
      NoteExplanation(batch.response().explanation());
    totals.Add(batch);
    std::optional<v1::PredictResponse> spelled;
    if (options.on_error == v1::ON_ERROR_CONTINUE)
      bad_rows += SpellRowErrors(spelled.emplace(batch.response()));
    const v1::PredictResponse& response = spelled ? *spelled : batch.response();
    if (!json) {
      output->Add(response.table());
    } else if (batch.rows() > 0) {
      Write(ToJson(response, /*indent=*/false) + '\n');
    }
    return absl::OkStatus();
  };
  absl::Status status;
  std::vector<std::string> advice;
  const std::optional<std::string> dataset = NamedDataset(arguments);
  if (NamesModelFile(model)) {
    if (dataset || arguments.Has("--routing-key"))
      FailUsage(
          "a model file is scored without a server, so it takes no dataset and no --routing-key");
    if (options.skip_drift)
      FailUsage("no drift is counted for a model file; leave out --skip-drift");
    status = PredictWithModelFile(model, OpenFile(arguments.Text("DATA"), "predicting"), print,
                                  options, ReadOptionsFrom(arguments));
  } else {
    if (model.ends_with(".fitd"))
      advice.push_back(
          fmt::format("There is no file \"{}\" here, so it was taken for a model's name.", model));
    status = dataset ? Server(arguments).PredictDataset(model, *dataset, print, options)
                     : Server(arguments).PredictFile(model,
                                                     OpenFile(arguments.Text("DATA"), "predicting"),
                                                     print, options, ReadOptionsFrom(arguments));
  }
  if (totals.rows() > 0 && !arguments.Has(OutputFlag().name)) {
    advice.push_back(fmt::format("The output stops after {}.", Count(totals.rows(), "row")));
  }
  Check(status, advice);
  output->Finish();
  totals.Report();
  if (bad_rows > 0)
    Warn(fmt::format("{} of {} could not be predicted; the column \"error\" says why",
                     Grouped(bad_rows), Count(totals.rows(), "row")));
  files.Announce();
}

v1::Evaluation Score(const Arguments& arguments) {
  v1::DecisionOptions decision;
  ApplyDecisionFlags(arguments, decision);
  v1::InspectionOptions inspection;
  ApplyInspectionFlags(arguments, inspection);
  const std::string model = ModelArgument(arguments);
  if (const auto dataset = NamedDataset(arguments)) {
    return Check(
        Server(arguments).Evaluate(model, client::DatasetData(*dataset), decision, inspection));
  }
  client::Source file = OpenFile(arguments.Text("DATA"), "scoring");
  return Check(Server(arguments).EvaluateFile(model, std::move(file), decision,
                                              ReadOptionsFrom(arguments), inspection));
}

// A page gets passed on, so it leaves out the folders of whoever made it.
std::string DataName(const Arguments& arguments) {
  const std::filesystem::path data = arguments.Text("DATA");
  return data == "-" ? "standard input" : data.filename().string();
}

void Evaluate(const Arguments& arguments) {
  OutputFiles files(arguments);
  const v1::Evaluation evaluation = Score(arguments);
  if (arguments.Has("--report"))
    files.Save("--report", ReportPage(evaluation, DataName(arguments)));
  if (!PrintedJson(arguments, evaluation)) PrintEvaluation(evaluation);
  WarnOf(evaluation.warnings());
  files.Announce();
}

}  // namespace

Command PredictCommand() {
  return {
      "predict",
      "Print a model's prediction for each row, as CSV",
      Join({{Word("MODEL",
                  "NAME for the newest version, NAME:3 or NAME@ALIAS; or FILE.fitd, which needs no "
                  "server"),
             DataWord(),
             {"--keep", "A,B", "Repeat these columns, such as an id, in front of the predictions",
              Occurs::kRepeated},
             {"--probabilities", "", "Add each class's probability"},
             {"--explain", "",
              "Add explanations: each column's contribution to the prediction (SHAP values)"},
             {"--interval", "LEVEL",
              "Add a prediction interval, or a set of labels, with this coverage, such as 0.9"},
             {"--routing-key", "KEY", "Route all calls with this key to the same side of a canary"},
             {"--skip-drift", "", "Leave these rows out of the drift counts, as for batch scoring"},
             {"--components", "", "Add the row's coordinates in the model's projection (lda)"},
             {"--neighbors", "", "Add the nearest training rows and their distances (knn)"},
             {"--reconstruct", "",
              "Print instead the columns as reconstructed from the components (pca)"},
             {"--encoded", "", "Print instead the encoded features that the learner sees"},
             {"--on-error", "stop|continue",
              "Stop at a malformed row (default), or predict the others and add the column error"},
             OutputFlag()},
            ReadFlags()}),
      {"fitctl predict penguins new_penguins.csv --probabilities",
       "fitctl predict churn@prod customers.csv.gz --keep customer_id > predictions.csv",
       "fitctl predict churn.fitd customers.csv --explain",
       "fitctl predict churn customers.parquet --on-error continue --output predictions.parquet"},
      Predict};
}

Command EvaluateCommand() {
  return {"evaluate",
          "Score a model on rows that include its target",
          Join({{ModelWord(), DataWord()},
                DecisionFlags(),
                {SegmentFlag()},
                ColumnEffectFlags(),
                {ReportFlag()},
                ReadFlags()}),
          {"fitctl evaluate churn@prod last_month.csv",
           "fitctl evaluate price sales.csv --by region --partial-dependence area",
           "fitctl evaluate churn:3 dataset:test --threshold 0.3 --cost-fn 5"},
          Evaluate};
}

}  // namespace fitd::fitctl
