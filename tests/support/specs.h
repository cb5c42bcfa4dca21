// Specs and plans from text.
#pragma once

#include <google/protobuf/text_format.h>

#include "engine/evaluation/evaluator.h"
#include "engine/training/training_plan.h"
#include "tests/support/models.h"

namespace fitd {

// For SampleCsv(): its three features, and `more` in protobuf's text form.
inline v1::Spec SampleSpec(const std::string& target, const std::string& learner,
                           const std::string& more = "") {
  v1::Spec spec = MakeSpec(target, learner);
  if (!google::protobuf::TextFormat::MergeFromString(more, &spec)) std::abort();
  if (spec.features().empty()) {
    for (const char* feature : {"x", "z", "colour"}) spec.add_features(feature);
  }
  return spec;
}

inline void SetParams(v1::Spec& spec, const ParamMap& params) {
  PutParams(params, *spec.mutable_params());
}

inline void AddDimension(v1::Spec& spec, const std::string& key,
                         const std::vector<ParamValue>& values) {
  v1::Dimension& dimension = *spec.mutable_search()->add_space();
  dimension.set_key(key);
  for (const ParamValue& value : values) *dimension.add_values() = ToValue(value);
}

// The caller keeps `csv` alive.
inline TrainingPlan PlanOn(std::string_view csv, const v1::Spec& spec) {
  return PlanTraining(spec, Infer(csv).value()).value();
}

inline absl::StatusOr<v1::CrossValidation> CrossValidateOn(std::string_view csv,
                                                           const v1::Spec& spec,
                                                           bool with_predictions = true) {
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, Infer(csv));
  return CrossValidate(spec, dataset, SelectModel, {}, with_predictions);
}

// No gaps. y is linear in a, b and side; bent is not; flag follows y. There is a person for every
// four rows, and a day, in no order, for about every three.
inline std::string PlainCsv(size_t rows, uint64_t seed = 0) {
  Random random(seed);
  std::string csv = "a,b,side,person,day,y,bent,flag,noise\n";
  for (size_t row = 0; row < rows; ++row) {
    const double a = random.Normal();
    const double b = 100 + 20 * random.Normal();
    const bool left = random.Below(2) == 0;
    const double y = 3 * a + 0.05 * b + (left ? 1 : 0) + random.Normal();
    const uint64_t day = random.Below(rows / 3);
    const double bent = a * a + std::abs(b - 100) / 20 + a / 2 + 0.2 * random.Normal();
    csv += fmt::format("{:.5f},{:.4f},{},p{},{},{:.4f},{:.4f},{},{:.4f}\n", a, b,
                       left ? "left" : "right", row / 4, day, y, bent, y > 7 ? "yes" : "no",
                       random.Normal());
  }
  return csv;
}

inline v1::Spec PolicySpec(const std::string& target, const std::string& learner,
                           const std::string& more = "", const ParamMap& params = {}) {
  v1::Spec spec = SampleSpec(target, learner, "features: ['a', 'b', 'region'] " + more);
  SetParams(spec, params);
  return spec;
}

// One column of a CSV file of numbers.
inline std::vector<double> CsvNumbers(std::string_view csv, const std::string& name) {
  const Field field{name, ColumnType::kNumber};
  const Table table = ReadFile(csv, {}, {&field, 1}).value();
  return {table.columns[0].numbers.begin(), table.columns[0].numbers.end()};
}

// A model as its file gives it back.
inline TrainedModel TrainAndReload(std::string_view csv, const v1::Spec& spec, double holdout = 0) {
  return ReadModelFile(BytesOf(TrainOn(csv, spec, holdout).value())).value();
}

inline absl::StatusOr<v1::Evaluation> EvaluateCsv(const Pipeline& pipeline, std::string_view csv,
                                                  const v1::InspectionOptions& inspection = {},
                                                  size_t batch_rows = kMaxRows) {
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}, inspection));
  FITD_ASSIGN_OR_RETURN(const Table table, ReadFile(csv, {}, evaluator.fields()));
  for (size_t begin = 0; begin < table.rows; begin += batch_rows)
    FITD_RETURN_IF_ERROR(
        evaluator.Add(Slice(table, begin, std::min(table.rows, begin + batch_rows))));
  return evaluator.Finish({});
}

inline v1::Spec PlainSpec(const std::string& target, const std::string& learner,
                          const std::string& more = "") {
  return SampleSpec(target, learner, "features: ['a', 'b', 'side'] " + more);
}

}  // namespace fitd
