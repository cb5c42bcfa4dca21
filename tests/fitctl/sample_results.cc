#include "tests/fitctl/sample_results.h"

#include <google/protobuf/util/json_util.h>

#include <stdexcept>

namespace fitd::fitctl {
namespace {

template <typename Result>
Result Parse(const std::string& json) {
  Result result;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &result);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return result;
}

}  // namespace

v1::Evaluation SampleClassification(int classes) {
  auto evaluation = Parse<v1::Evaluation>(R"({
    "model": "churn:3", "rows": 100, "summary": "It is right for 84% of the rows.",
    "metrics": {"accuracy": 0.84, "balanced_accuracy": 0.8, "roc_auc": 0.9, "log_loss": 0.35,
                "precision": 0.75, "recall": 0.6, "false_positive_rate": 0.1},
    "baseline": {"accuracy": 0.7, "balanced_accuracy": 0.5, "roc_auc": 0.5, "log_loss": 0.61},
    "baseline_meaning": "The baseline always predicts the class frequencies.",
    "intervals": {"accuracy": {"lower": 0.76, "upper": 0.9}},
    "undefined_metrics": {"f1": "no row is positive"},
    "warnings": [{"message": "A level is new."}]})");
  for (int i = 0; i < classes; ++i) {
    const std::string label = "class " + std::to_string(i);
    evaluation.mutable_confusion()->add_labels(label);
    v1::ConfusionRow& row = *evaluation.mutable_confusion()->add_rows();
    for (int j = 0; j < classes; ++j) row.add_counts(i == j ? 40 : j == i + 1 ? 1 + i : 0);
    v1::ClassScores& scores = *evaluation.add_classes();
    scores = Parse<v1::ClassScores>(R"({
      "rows": 30, "metrics": {"precision": 0.75, "recall": 0.6},
      "curve": {"thresholds": [0.9, 0.5, 0.1], "recall": [0.2, 0.6, 1],
                "false_positive_rate": [0, 0.1, 1], "precision": [1, 0.75, 0.3]},
      "calibration": {"predicted": [0.1, 0.8], "actual": [0.15, 0.7], "rows": [70, 30]}})");
    scores.set_label(label);
    if (classes == 2 ? i == 0 : i >= 20) {
      scores.clear_curve();
      scores.clear_calibration();
    }
  }
  if (classes == 2) {
    evaluation.set_positive_label("class 1");
    evaluation.set_threshold(0.5);
    evaluation.set_best_threshold(0.123456789);
  }
  return evaluation;
}

v1::ModelVersion SampleVersion(const v1::Evaluation& holdout) {
  auto version = Parse<v1::ModelVersion>(R"({
    "name": "churn", "version": 3, "aliases": ["prod"], "params": {"C": 0.1, "penalty": "l2"},
    "spec": {"targets": ["left"], "task": "TASK_CLASSIFICATION", "learner": "svm",
             "ignored_columns": ["id"], "splitting": {"group_column": "family"}},
    "provenance": {"training_rows": 400, "dataset": "customers"},
    "warnings": [{"message": "A column is constant."}],
    "inputs": [{"profile": {"name": "age"}, "treatment": "scaled", "importance": 0.25},
               {"profile": {"name": "plan"}, "treatment": "one-hot", "importance": 0.75}],
    "coefficients": [{"term": "age", "output": "yes", "estimate": -0.5, "std_error": 0.1}],
    "rules": ["age < 30", "  yes"], "statistics": {"deviance": 12.5},
    "learned": [{"title": "Means", "table": {"columns": [{"name": "of", "strings": ["age"]}]}}],
    "training_curve": {"iterations": [1, 2, 3], "training_loss": [0.6, 0.4, 0.3],
                       "validation_loss": [0.62, 0.5, 0.52]},
    "search": {"metric": "accuracy", "higher_is_better": true, "folds": 5, "score": 0.9},
    "trials": [
      {"learner": "svm", "params": {"C": 0.001, "kernel": "rbf"}, "score": 0.7, "std_deviation": 0.02},
      {"learner": "svm", "params": {"C": 100, "kernel": "poly"}, "error": "it diverged"},
      {"learner": "svm", "params": {"C": 0.1, "kernel": "rbf"}, "score": 0.9, "weight": 1},
      {"learner": "svm", "params": {"C": 3.14159265, "kernel": "linear"}, "score": 0.8}],
    "diagnosis": {
      "verdict": "VERDICT_OVERFIT", "summary": "It learned noise.", "advice": ["Lower C."],
      "metric": "brier", "training_error": 0.01, "held_out_error": 0.12, "baseline_error": 0.21,
      "learning_curve": {"key": "rows", "points": [
        {"value": 40, "training_error": 0.001, "held_out_error": 0.2},
        {"value": 400, "training_error": 0.01, "held_out_error": 0.12}]},
      "validation_curve": {"key": "kernel", "points": [
        {"value": "rbf", "training_error": 0.01, "held_out_error": 0.13},
        {"value": "linear", "training_error": 0.1, "held_out_error": 0.15}]},
      "bias_variance": {"bias_and_noise": 0.09, "variance": 0.03, "samples": 20},
      "permutation_importances": [{"column": "plan", "increase": 0.08, "std_deviation": 0.01},
                                  {"column": "age", "increase": -0.004, "std_deviation": 0.005}]}})");
  *version.mutable_holdout() = holdout;
  return version;
}

v1::ModelVersion SampleLeaderboard() {
  return Parse<v1::ModelVersion>(R"({
    "name": "price", "version": 1, "spec": {"learner": "auto"},
    "search": {"metric": "rmse", "folds": 3, "score": 1.4},
    "trials": [
      {"learner": "ridge", "params": {"alpha": 2}, "score": 1.5, "weight": 0.25,
       "training_seconds": 0.002, "prediction_microseconds": 0.4,
       "explainability": "EXPLAINABILITY_HIGH"},
      {"learner": "random_forest", "score": 1.6, "weight": 0.75, "training_seconds": 1.5,
       "prediction_microseconds": 30, "explainability": "EXPLAINABILITY_LOW"},
      {"learner": "knn", "dropped": true, "error": "far behind after 1 fold"}]})");
}

v1::CrossValidation SampleCrossValidation() {
  auto result = Parse<v1::CrossValidation>(R"({
    "spec": {"targets": ["left"], "learner": "svm", "params": {"kernel": "rbf"},
             "splitting": {"fold_column": "region"}},
    "metrics": {"accuracy": 0.85}, "std_deviation": {"accuracy": 0.07}, "baseline": {"accuracy": 0.7},
    "folds": [{"fold": "north", "rows": 60, "metrics": {"accuracy": 0.8},
               "chosen_trials": [{"learner": "svm", "params": {"C": 10}, "weight": 1}]},
              {"fold": "south", "rows": 40, "metrics": {"accuracy": 0.9}}]})");
  *result.mutable_pooled() = SampleClassification(3);
  return result;
}

}  // namespace fitd::fitctl
