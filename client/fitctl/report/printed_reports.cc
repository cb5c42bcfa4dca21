#include "client/fitctl/report/printed_reports.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/report/column_profiles.h"
#include "client/fitctl/report/diagnosis_tables.h"
#include "client/fitctl/report/inspection_tables.h"
#include "client/fitctl/report/model_tables.h"
#include "client/fitctl/report/search_tables.h"
#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"
#include "fitd/client.h"

namespace fitd::fitctl {
namespace {

constexpr size_t kSummaryRows = 20;
constexpr size_t kSummaryTrials = 10;
constexpr size_t kListedMistakes = 10;
constexpr size_t kListedFolds = 50;
// A confusion matrix of more classes fits no screen.
constexpr int kMostConfusedClasses = 12;

// How much of a long table to print, and how to see the rest.
struct Limit {
  size_t rows = SIZE_MAX;
  std::string way_to_more;
};

Limit LimitOf(Detail detail, const std::string& command, size_t rows = kSummaryRows) {
  return detail == Detail::kFull ? Limit() : Limit{rows, "see: fitctl " + command};
}

void Heading(std::string_view text) {
  Say();
  Say(text);
}

// Prints nothing if the table is empty, and an empty heading as an empty line.
void PrintSection(std::string_view heading, TextTable table, const Limit& limit = {}) {
  if (table.empty()) return;
  Say();
  if (!heading.empty()) Say(heading);
  const size_t rest = table.KeepFirst(limit.rows);
  Print(table);
  if (rest > 0) Say(fmt::format("  and {} more; {}", Grouped(rest), limit.way_to_more));
}

// Prose in lines of at most 100 columns, with the later ones indented as far as `lead` is wide.
void SayWrapped(std::string_view lead, const std::string& text) {
  constexpr size_t kLineWidth = 100;
  if (text.empty()) return;
  std::string line(lead);
  for (const std::string& word : std::vector<std::string>(absl::StrSplit(Printable(text), ' '))) {
    if (line.size() > lead.size() && Width(line) + 1 + Width(word) > kLineWidth) {
      Say(line);
      line.assign(lead.size(), ' ');
    }
    line += (line.size() > lead.size() ? " " : "") + word;
  }
  Say(line);
}

void SayNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) SayWrapped("  ", note);
}

void PrintConfusion(const v1::ConfusionMatrix& confusion) {
  if (confusion.labels_size() <= kMostConfusedClasses) {
    return PrintSection("", ConfusionTable(confusion));
  }
  PrintSection("Most common misclassifications:", MistakesTable(confusion),
               {kListedMistakes, "--json has the whole matrix"});
}

void PrintScores(const v1::Evaluation& evaluation, Detail detail, const Limit& limit) {
  Print(ScoresTable(evaluation, detail));
  SayNotes(ScoreNotes(evaluation, detail));
  PrintConfusion(evaluation.confusion());
  // Of two classes, the main metrics already speak of the one that matters.
  if (detail == Detail::kFull || evaluation.classes_size() > 2) {
    PrintSection("", ClassesTable(evaluation), limit);
  }
}

void PrintInspection(const v1::Evaluation& evaluation, const Limit& limit) {
  std::vector<TitledTable> tables = SegmentTables(evaluation);
  tables.push_back(TimeTable(evaluation.over_time()));
  for (const v1::PartialDependence& curve : evaluation.partial_dependence())
    tables.push_back(DependenceTable(curve));
  tables.push_back(ShapTable(evaluation.shap_summary()));
  for (TitledTable& titled : tables)
    PrintSection(titled.title + ":", std::move(titled.table), limit);
}

void PrintLaterRows(const v1::LaterRows& later, Detail detail) {
  PrintSection(LaterRowsText(later) + ":", ScoresTable(later.evaluation(), detail));
}

void PrintSummary(const v1::Evaluation& evaluation) {
  if (evaluation.summary().empty()) return;
  Say();
  SayWrapped("", evaluation.summary());
}

void PrintVerdict(const v1::Diagnosis& diagnosis) {
  if (diagnosis.summary().empty()) return;
  Heading(fmt::format("Verdict: {}", VerdictText(diagnosis.verdict())));
  SayWrapped("  ", diagnosis.summary());
  if (!diagnosis.advice().empty()) Heading("What to try:");
  for (const std::string& advice : diagnosis.advice()) SayWrapped("  - ", advice);
}

void PrintRequestedDiagnosis(const v1::Diagnosis& diagnosis, const Limit& limit) {
  const std::string& metric = diagnosis.metric();
  PrintSection(fmt::format("Learning curve, in {}:", metric),
               CurveTable(diagnosis.learning_curve(), "held out"));
  PrintSection(fmt::format("Validation curve, in {}:", metric),
               CurveTable(diagnosis.validation_curve(), "validation"));
  if (diagnosis.has_bias_variance()) {
    PrintSection(fmt::format("Bias and variance in the squared error, from {}:",
                             Count(diagnosis.bias_variance().samples(), "bootstrap sample")),
                 BiasVarianceTable(diagnosis.bias_variance()));
  }
  PrintSection(fmt::format("Permutation importance, as the increase in {}:", metric),
               PermutationTable(diagnosis), limit);
}

void PrintRules(const v1::ModelVersion& version, const Limit& limit) {
  TextTable rules({""});
  for (const std::string& line : version.rules()) rules.AddRow({line});
  PrintSection("Rules:", rules, limit);
}

}  // namespace

void PrintVersion(const v1::ModelVersion& version, Detail detail) {
  const std::string describe = "models describe " + client::ReferenceTo(version);
  const Limit limit = LimitOf(detail, describe);
  const v1::Provenance& source = version.provenance();
  Say(fmt::format("{}: {}, fitted {}", client::ReferenceTo(version), Purpose(version.spec()),
                  source.origin().empty() ? "on " + Count(source.training_rows(), "row")
                                          : "by " + source.origin()));
  if (detail == Detail::kFull) {
    Print(FactsTable(version));
    PrintSection("Parameters:", ParamsTable(version.params()));
  }
  if (!version.trials().empty()) {
    PrintSection(SearchText(version) + ":", TrialsTable(version),
                 LimitOf(detail, describe, kSummaryTrials));
    SayNotes(SearchNotes(version));
  }
  if (version.has_holdout()) {
    Heading(fmt::format("Scores on {}:", HoldoutText(version)));
    PrintScores(version.holdout(), detail, limit);
    PrintInspection(version.holdout(), limit);
    PrintLaterRows(version.later_rows(), detail);
  } else {
    Heading("No rows were held out, so it has no scores.");
  }
  PrintSection(fmt::format("Learned from {}:", Count(version.inputs_size(), "column")),
               InputsTable(version), limit);
  if (!version.spec().ignored_columns().empty()) {
    Say("  Ignored: " + CommaList(version.spec().ignored_columns()));
  }
  PrintSection(fmt::format("Coefficients, {}:", CoefficientsText(version)),
               CoefficientsTable(version), limit);
  PrintRules(version, limit);
  // For an unsupervised task, these tables are the model's main result.
  if (detail == Detail::kFull || version.has_projection()) {
    for (const v1::LearnedTable& learned : version.learned()) {
      PrintSection(learned.title() + ":", LearnedTable(learned),
                   LimitOf(Detail::kSummary, describe + " --json"));
    }
  }
  PrintRequestedDiagnosis(version.diagnosis(), limit);
  // Last, since that is what stays on the screen.
  PrintSummary(version.holdout());
  PrintVerdict(version.diagnosis());
}

void PrintEvaluation(const v1::Evaluation& evaluation) {
  Say(fmt::format("Scores of {} on {}:", evaluation.model(), Count(evaluation.rows(), "row")));
  PrintScores(evaluation, Detail::kFull, Limit());
  PrintInspection(evaluation, Limit());
  PrintSummary(evaluation);
}

void PrintCrossValidation(const v1::CrossValidation& result) {
  const v1::Evaluation& pooled = result.pooled();
  Say(fmt::format("{}, {}:", Purpose(result.spec()), FoldsText(result)));
  Print(MeansTable(result));
  SayNotes(ScoreNotes(pooled));
  PrintSection("", FoldsTable(result), {kListedFolds, "--json has them all"});
  if (result.folds_size() > 1 && result.has_pooled()) {
    PrintSection(
        fmt::format("The {} that were left out, scored together{}:", Count(pooled.rows(), "row"),
                    result.spec().splitting().repeats() > 1 ? " (first repeat)" : ""),
        ScoresTable(pooled, Detail::kSummary));
  }
  PrintConfusion(pooled.confusion());
  if (pooled.classes_size() > 2) {
    PrintSection("", ClassesTable(pooled), {kSummaryRows, "--json has them all"});
  }
  PrintInspection(pooled, Limit());
  PrintLaterRows(result.later_rows(), Detail::kSummary);
  PrintSummary(pooled);
}

std::string SourceText(const v1::Dataset& dataset) {
  if (!dataset.logged_model().empty()) return "the prediction log of " + dataset.logged_model();
  if (dataset.appended_rows() == 0) return dataset.file_name();
  return Count(dataset.appended_rows(), "row") + " appended" +
         (dataset.file_name().empty() ? "" : " from " + dataset.file_name());
}

void PrintDataset(const v1::Dataset& dataset, Detail detail) {
  Say(fmt::format("dataset:{}: {}, {}, {}", client::ReferenceTo(dataset),
                  Count(dataset.rows(), "row"), Count(dataset.column_count(), "column"),
                  ByteSize(static_cast<double>(dataset.size_bytes()))));
  if (!dataset.read_options().separator().empty() && dataset.logged_model().empty()) {
    const v1::ReadOptions& read = dataset.read_options();
    Say(fmt::format(R"(Read as {}, with the separator "{}" and the decimal mark "{}".)",
                    read.encoding().empty() ? "UTF-8" : read.encoding(), read.separator(),
                    read.decimal_mark().empty() ? "." : read.decimal_mark()));
  }
  if (detail == Detail::kFull) {
    if (const std::string source = SourceText(dataset); !source.empty()) Say("Source: " + source);
    Say(fmt::format("Created {}; SHA-256 {}", TimeText(dataset.create_time()),
                    dataset.data_hash()));
  }
  TextTable table({"column", "type", ">missing", "contents"});
  for (const v1::ColumnProfile& column : dataset.columns()) {
    table.AddRow({column.name(), TypeText(column), MissingText(column), ContentsText(column)});
  }
  PrintSection("", table, LimitOf(detail, "datasets describe " + client::ReferenceTo(dataset)));
}

}  // namespace fitd::fitctl
