#include "client/fitctl/reports.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "client/fitctl/terminal.h"

namespace fitd::fitctl {
namespace {

using Metrics = google::protobuf::Map<std::string, double>;

constexpr int kSummaryRows = 20;
// A confusion matrix of more classes fits no screen.
constexpr int kMostConfusedClasses = 12;
// The metrics that a summary shows, in this order. A full report adds the others.
constexpr const char* kMainMetrics[] = {
    "accuracy", "balanced_accuracy", "roc_auc", "log_loss", "precision", "recall",
    "f1",       "f1_macro",          "rmse",    "mae",      "r2"};

template <typename Map>
auto Sorted(const Map& map) {
  std::map<std::string, typename Map::mapped_type> sorted;
  for (const auto& [name, value] : map) sorted.emplace(name, value);
  return sorted;
}

std::vector<std::string> MetricNames(const Metrics& metrics, Detail detail) {
  std::vector<std::string> names;
  for (const char* name : kMainMetrics) {
    if (metrics.contains(name)) names.emplace_back(name);
  }
  if (detail == Detail::kSummary && !names.empty()) return names;
  for (const auto& [name, value] : Sorted(metrics)) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

std::string Score(const Metrics& metrics, const std::string& name) {
  return metrics.contains(name) ? Figure(metrics.at(name)) : "";
}

std::string FigureIf(bool present, double number) { return present ? Figure(number) : ""; }

// For figures that may be counts or row numbers.
bool IsWhole(double number) { return std::abs(number) < 1e15 && number == std::floor(number); }
std::string WholeOrFigure(bool whole, double number) {
  return whole ? std::to_string(static_cast<int64_t>(number)) : Figure(number);
}

int RowsToShow(int rows, Detail detail) {
  return detail == Detail::kFull ? rows : std::min(rows, kSummaryRows);
}

void SayRest(int rows, Detail detail, std::string_view command) {
  const int rest = rows - RowsToShow(rows, detail);
  if (rest > 0) Say(fmt::format("  and {} more; see: fitctl {}", Grouped(rest), command));
}

void Heading(std::string_view text) {
  Say();
  Say(text);
}

void PrintConfusion(const v1::ConfusionMatrix& confusion) {
  if (confusion.labels().empty() || confusion.labels_size() > kMostConfusedClasses) return;
  std::vector<std::string> headings = {"actual \\ predicted"};
  for (const std::string& label : confusion.labels()) headings.push_back(">" + label);
  TextTable table(headings);
  for (int actual = 0; actual < confusion.rows_size(); ++actual) {
    std::vector<std::string> cells = {confusion.labels(actual)};
    for (const uint32_t count : confusion.rows(actual).counts()) cells.push_back(Grouped(count));
    table.AddRow(cells);
  }
  Say();
  table.Print();
}

void PrintClasses(const v1::Evaluation& evaluation) {
  if (evaluation.classes().empty()) return;
  TextTable table({"class", ">rows", ">precision", ">recall", ">f1", ">roc_auc"});
  for (const v1::ClassScores& scores : evaluation.classes()) {
    const Metrics& metrics = scores.metrics();
    table.AddRow({scores.label(), Grouped(scores.rows()), Score(metrics, "precision"),
                  Score(metrics, "recall"), Score(metrics, "f1"), Score(metrics, "roc_auc")});
  }
  Say();
  table.Print();
}

std::string TypeText(const v1::ColumnProfile& profile) {
  return EnumText(v1::ColumnType_Name(profile.type()), "COLUMN_TYPE_");
}

std::string GapsText(const v1::ColumnProfile& profile) {
  return profile.gaps() > 0 ? Grouped(profile.gaps()) : "";
}

std::string DateText(double seconds) {
  return absl::FormatTime(std::fmod(seconds, 86400) == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S UTC",
                          absl::UnixEpoch() + absl::Seconds(seconds), absl::UTCTimeZone());
}

std::string ContentsText(const v1::ColumnProfile& profile) {
  constexpr int kShownLevels = 3;
  if (profile.has_numbers() && profile.type() == v1::COLUMN_TYPE_DATETIME) {
    const std::string order = profile.date_order() == "dmy"   ? " (day first)"
                              : profile.date_order() == "mdy" ? " (month first)"
                                                              : "";
    return fmt::format("{} to {}{}", DateText(profile.numbers().min()),
                       DateText(profile.numbers().max()), order);
  }
  if (profile.has_numbers()) {
    const v1::NumberProfile& numbers = profile.numbers();
    return fmt::format("{:.10g} to {:.10g}, mean {}", numbers.min(), numbers.max(),
                       Figure(numbers.mean()));
  }
  const v1::CategoryProfile& categories = profile.categories();
  if (categories.levels() == 0) return "empty";
  if (profile.type() == v1::COLUMN_TYPE_TEXT) return Count(categories.levels(), "different text");
  std::string text = Count(categories.levels(), "level");
  for (int i = 0; i < std::min(kShownLevels, categories.commonest_size()); ++i) {
    text += (i == 0 ? ": " : ", ") + categories.commonest(i).level();
  }
  if (categories.levels() > kShownLevels) text += ", ...";
  if (!profile.stray_value().empty()) {
    text += fmt::format(" (mostly {}, but also \"{}\")",
                        profile.type() == v1::COLUMN_TYPE_DATETIME ? "dates" : "numbers",
                        profile.stray_value());
  } else if (profile.type() == v1::COLUMN_TYPE_DATETIME) {
    text += " (day or month first? See --date-order)";
  }
  return text;
}

void PrintInputs(const v1::ModelVersion& version, Detail detail) {
  std::vector<const v1::InputColumn*> inputs;
  for (const v1::InputColumn& input : version.inputs()) inputs.push_back(&input);
  std::stable_sort(inputs.begin(), inputs.end(),
                   [](const auto* a, const auto* b) { return a->importance() > b->importance(); });
  inputs.resize(RowsToShow(version.inputs_size(), detail));
  TextTable table({"column", "type", ">gaps", ">importance", "treatment"});
  for (const v1::InputColumn* input : inputs) {
    table.AddRow({input->profile().name(), TypeText(input->profile()), GapsText(input->profile()),
                  input->has_importance() ? fmt::format("{:.1f}%", 100 * input->importance()) : "",
                  input->treatment()});
  }
  Heading(fmt::format("Learned from {}:", Count(version.inputs_size(), "column")));
  table.Print();
  SayRest(version.inputs_size(), detail, "models describe " + Reference(version));
  if (!version.spec().ignored_columns().empty()) {
    Say("  Ignored: " + CommaList(version.spec().ignored_columns()));
  }
}

void PrintCoefficients(const v1::ModelVersion& version, Detail detail) {
  const auto& terms = version.coefficients();
  if (terms.empty()) return;
  const bool one_output = std::all_of(terms.begin(), terms.end(), [&](const auto& term) {
    return term.output() == terms[0].output();
  });
  const bool classifies = !version.labels().empty();
  TextTable table({classifies ? "class" : "target", "term", ">estimate", ">std error",
                   classifies ? ">z" : ">t", ">p"});
  for (int i = 0; i < RowsToShow(terms.size(), detail); ++i) {
    const v1::Coefficient& term = terms[i];
    table.AddRow({one_output ? "" : term.output(), term.term(), Figure(term.estimate()),
                  FigureIf(term.has_std_error(), term.std_error()),
                  FigureIf(term.has_statistic(), term.statistic()),
                  term.has_p_value() ? fmt::format("{:.2g}", term.p_value()) : ""});
  }
  Heading(one_output && classifies
              ? fmt::format("Coefficients, for the score of \"{}\":", terms[0].output())
              : "Coefficients, in the columns' own units:");
  table.Print();
  SayRest(terms.size(), detail, "models describe " + Reference(version));
}

void PrintRules(const v1::ModelVersion& version, Detail detail) {
  if (version.rules().empty()) return;
  Heading("Rules:");
  for (int i = 0; i < RowsToShow(version.rules_size(), detail); ++i) Say("  " + version.rules(i));
  SayRest(version.rules_size(), detail, "models describe " + Reference(version));
}

// The numbers of a column lose their decimals only if none has any.
std::vector<std::string> CellsOf(const v1::Column& column) {
  std::vector<std::string> cells(column.strings().begin(), column.strings().end());
  const bool whole = std::all_of(column.numbers().begin(), column.numbers().end(), IsWhole);
  for (const double number : column.numbers()) cells.push_back(WholeOrFigure(whole, number));
  return cells;
}

void PrintLearned(const v1::LearnedTable& learned, const v1::ModelVersion& version) {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> columns;
  int rows = 0;
  for (const v1::Column& column : learned.table().columns()) {
    headings.push_back((column.numbers().empty() ? "<" : ">") + column.name());
    rows = std::max(rows, static_cast<int>(columns.emplace_back(CellsOf(column)).size()));
  }
  for (std::vector<std::string>& column : columns) column.resize(rows);
  TextTable table(headings);
  for (int row = 0; row < RowsToShow(rows, Detail::kSummary); ++row) {
    std::vector<std::string> cells(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) cells[i] = columns[i][row];
    table.AddRow(cells);
  }
  Heading(learned.title() + ":");
  table.Print();
  SayRest(rows, Detail::kSummary, "models describe " + Reference(version) + " --json");
}

void PrintFit(const v1::ModelVersion& version) {
  const v1::Provenance& provenance = version.provenance();
  TextTable facts({"", ""});
  const auto add = [&facts](const std::string& name, const std::string& value) {
    if (!value.empty()) facts.AddRow({name, value});
  };
  add("aliases", CommaList(version.aliases()));
  add("created", TimeText(version.create_time()));
  add("job", provenance.job_id());
  add("dataset", provenance.dataset());
  add("data SHA-256", provenance.data_hash());
  add("weight column", version.spec().weight_column());
  add("seed", std::to_string(version.spec().seed()));
  add("stopped", EnumText(v1::StopReason_Name(version.stop_reason()), "STOP_REASON_"));
  if (version.iterations() > 0) add("iterations", Grouped(version.iterations()));
  for (const auto& [name, value] : Sorted(version.statistics())) {
    add(name, WholeOrFigure(IsWhole(value), value));
  }
  add("size", ByteSize(static_cast<double>(version.size_bytes())));
  facts.Print();

  if (version.params().empty()) return;
  TextTable params({"", ""});
  for (const auto& [name, value] : Sorted(version.params()))
    params.AddRow({name, ValueText(value)});
  Heading("Parameters:");
  params.Print();
}

// "gradient_boosting, classification of species".
std::string Purpose(const v1::Spec& spec) {
  return fmt::format("{}, {} of {}", spec.learner(), EnumText(v1::Task_Name(spec.task()), "TASK_"),
                     CommaList(spec.targets()));
}

}  // namespace

std::string Reference(const v1::ModelVersion& version) {
  return fmt::format("{}:{}", version.name(), version.version());
}

std::string TimeText(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0) return "";
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(time.seconds()),
                          absl::LocalTimeZone());
}

std::string EnumText(const std::string& name, std::string_view prefix) {
  // A value that a newer server added has no name here.
  if (!name.starts_with(prefix)) return "unknown";
  std::string text = absl::AsciiStrToLower(name.substr(prefix.size()));
  std::replace(text.begin(), text.end(), '_', ' ');
  return text;
}

std::string ValueText(const google::protobuf::Value& value) {
  if (value.has_string_value()) return value.string_value();
  std::string json;
  return google::protobuf::util::MessageToJsonString(value, &json).ok() ? json : "";
}

std::string CommaList(const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

std::string Headline(const v1::Evaluation& evaluation) {
  const std::vector<std::string> names = MetricNames(evaluation.metrics(), Detail::kSummary);
  return names.empty() ? "" : names[0] + " " + Score(evaluation.metrics(), names[0]);
}

void PrintVersion(const v1::ModelVersion& version, Detail detail) {
  Say(fmt::format("{}: {}, fitted on {}", Reference(version), Purpose(version.spec()),
                  Count(version.provenance().training_rows(), "row")));
  if (detail == Detail::kFull) PrintFit(version);
  if (version.has_holdout()) {
    Heading(fmt::format("Scores on {} that it never saw:", Count(version.holdout().rows(), "row")));
    PrintEvaluation(version.holdout(), detail);
  } else {
    Heading("No rows were held out, so it has no scores.");
  }
  PrintInputs(version, detail);
  PrintCoefficients(version, detail);
  PrintRules(version, detail);
  if (detail == Detail::kSummary) return;
  for (const v1::LearnedTable& learned : version.learned()) PrintLearned(learned, version);
}

void PrintEvaluation(const v1::Evaluation& evaluation, Detail detail) {
  TextTable table({"metric", ">model", ">baseline"});
  for (const std::string& name : MetricNames(evaluation.metrics(), detail)) {
    table.AddRow({name, Score(evaluation.metrics(), name), Score(evaluation.baseline(), name)});
  }
  table.Print();
  for (const auto& [name, why] : Sorted(evaluation.undefined_metrics())) {
    Say(fmt::format("  {} is undefined: {}", name, why));
  }
  Say(evaluation.has_confusion() ? "  The baseline always answers the commonest training class."
                                 : "  The baseline always answers the training mean.");
  if (!evaluation.positive_label().empty()) {
    Say(fmt::format("  The positive class is \"{}\"{}.", evaluation.positive_label(),
                    evaluation.has_threshold()
                        ? fmt::format(", from a probability of {}", evaluation.threshold())
                        : ""));
  }
  PrintConfusion(evaluation.confusion());
  if (detail == Detail::kFull) PrintClasses(evaluation);
}

void PrintCrossValidation(const v1::CrossValidation& result) {
  Say(fmt::format("{}, over {}:", Purpose(result.spec()), Count(result.folds_size(), "fold")));
  TextTable means({"metric", ">mean", ">std deviation", ">baseline"});
  for (const std::string& name : MetricNames(result.metrics(), Detail::kFull)) {
    means.AddRow({name, Score(result.metrics(), name), Score(result.spread(), name),
                  Score(result.baseline(), name)});
  }
  means.Print();
  if (result.folds().empty() || result.folds_size() > kSummaryRows) return;

  std::vector<std::string> names = MetricNames(result.metrics(), Detail::kSummary);
  names.resize(std::min<size_t>(names.size(), 4));
  std::vector<std::string> headings = {"fold", ">rows"};
  for (const std::string& name : names) headings.push_back(">" + name);
  TextTable folds(headings);
  for (const v1::Evaluation& fold : result.folds()) {
    std::vector<std::string> cells = {fold.fold(), Grouped(fold.rows())};
    for (const std::string& name : names) cells.push_back(Score(fold.metrics(), name));
    folds.AddRow(cells);
  }
  Say();
  folds.Print();
}

void PrintDataset(const v1::Dataset& dataset, Detail detail) {
  Say(fmt::format("dataset:{}: {}, {}, {}", dataset.name(), Count(dataset.rows(), "row"),
                  Count(dataset.column_count(), "column"),
                  ByteSize(static_cast<double>(dataset.size_bytes()))));
  if (!dataset.read_options().separator().empty()) {
    const v1::ReadOptions& read = dataset.read_options();
    Say(fmt::format(R"(Read as {}, with the separator "{}" and the decimal mark "{}".)",
                    read.encoding().empty() ? "UTF-8" : read.encoding(), read.separator(),
                    read.decimal_mark().empty() ? "." : read.decimal_mark()));
  }
  if (detail == Detail::kFull) {
    Say(fmt::format("Uploaded {}; SHA-256 {}", TimeText(dataset.create_time()),
                    dataset.data_hash()));
  }
  TextTable table({"column", "type", ">gaps", "contents"});
  for (int i = 0; i < RowsToShow(dataset.columns_size(), detail); ++i) {
    const v1::ColumnProfile& column = dataset.columns(i);
    table.AddRow({column.name(), TypeText(column), GapsText(column), ContentsText(column)});
  }
  Say();
  table.Print();
  SayRest(dataset.columns_size(), detail, "datasets describe " + dataset.name());
}

}  // namespace fitd::fitctl
