// An evaluation or a cross-validation as tables and sentences.
#pragma once

#include <string>
#include <vector>

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

using Metrics = google::protobuf::Map<std::string, double>;

// A summary shows the main metrics, shortens long tables, and leaves out parameters and provenance.
enum class Detail { kSummary, kFull };

// The most informative first, starting with an evaluation's `main_metric`.
std::vector<std::string> MetricNames(const Metrics& metrics, Detail detail,
                                     const std::string& main_metric);
// Empty if the metric is absent.
std::string ScoreText(const Metrics& metrics, const std::string& name);
// "0.9100 to 0.9900", or empty.
std::string IntervalText(const google::protobuf::Map<std::string, v1::Interval>& intervals,
                         const std::string& name);
std::string IntervalText(const v1::Evaluation& evaluation, const std::string& name);
// One headline score, such as "accuracy 0.9710" or "pr_auc 0.4500 (0.4200 to 0.4800)", or "" if
// there is none.
std::string Headline(const v1::Evaluation& evaluation);

TextTable ScoresTable(const v1::Evaluation& evaluation, Detail detail);
// The heading of the second score of a model that relies on a date.
std::string LaterRowsText(const v1::LaterRows& later);
TextTable MeansTable(const v1::CrossValidation& result);
// What is undefined, what the baseline is, and how probabilities became decisions.
std::vector<std::string> ScoreNotes(const v1::Evaluation& evaluation,
                                    Detail detail = Detail::kFull);

TextTable ConfusionTable(const v1::ConfusionMatrix& confusion);
// The pairs of different labels that occur, the most frequent first: for a matrix too large to
// show.
TextTable MistakesTable(const v1::ConfusionMatrix& confusion);
TextTable ClassesTable(const v1::Evaluation& evaluation);

// "over 5 folds", "over 3 repeats of 5 folds", "leaving out one row at a time", and so on.
std::string FoldsText(const v1::CrossValidation& result);
// Each fold's main scores, and what its search chose.
TextTable FoldsTable(const v1::CrossValidation& result);

}  // namespace fitd::fitctl
