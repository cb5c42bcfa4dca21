// A model's scores on parts of the rows.
#pragma once

#include "engine/evaluation/assessment.h"

namespace fitd {

// `column` has a cell for each scored row.
void AddSegments(const ScoredRows& scored, std::span<const double> baseline, const Field& field,
                 const Column& column, v1::Evaluation& out);

// `sample` has the `fields` of the scored rows with these `numbers`.
void AddWorstSegments(const ScoredRows& scored, std::span<const double> baseline,
                      std::span<const Field> fields, const Table& sample,
                      std::span<const RowIndex> numbers, v1::Evaluation& out);

// `times` has a value, which may be missing, for each scored row.
void AddTimeCurve(const ScoredRows& scored, const Field& field, std::span<const double> times,
                  v1::Evaluation& out);

}  // namespace fitd
