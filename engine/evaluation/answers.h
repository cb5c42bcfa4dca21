// A model's scores for some rows, and what each row costs it.
#pragma once

#include <span>
#include <vector>

#include "engine/pipeline/outcome.h"

namespace fitd {

// A view. With a stride of 0 it is one answer for every row, as the baseline gives.
struct Answers {
  const double* values;
  size_t outputs;
  size_t stride;

  static Answers Of(std::span<const double> scores, size_t outputs) {
    return {scores.data(), outputs, outputs};
  }
  static Answers Constant(std::span<const double> answer) {
    return {answer.data(), answer.size(), 0};
  }

  std::span<const double> operator[](size_t row) const { return {values + row * stride, outputs}; }
};

enum class RowLoss {
  kSquared,   // The mean over the targets; for classes, the Brier score.
  kAbsolute,  // The mean over the targets.
  kLog,
  kMistake,  // 1 for a wrong class.
};

// The loss that is fair to the outcome's kind of answer, and that one bad row cannot swamp.
RowLoss PlainLoss(const Outcome& outcome);

std::vector<double> RowLosses(RowLoss loss, const Outcome& outcome, const Truth& truth,
                              const Answers& answers);

// The mean of some values, with their sample standard deviation.
struct Mean {
  double value = 0;
  double spread = 0;
  size_t count = 0;

  static Mean Of(std::span<const double> values);
  double std_error() const;
};

// Whether the losses `own` are lower than the same rows' `other`, by more than chance would make
// them one time in twenty.
bool IsClearlyLower(std::span<const double> own, std::span<const double> other);

// To about four digits, for a sentence.
std::string Rounded(double value);

}  // namespace fitd
