#include "engine/learners/ensemble/out_of_bag.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/ensemble/members.h"

namespace fitd {

OutOfBag::OutOfBag(const TrainingData& data)
    : data_(data), means_(data.rows() * data.outputs), votes_(data.rows()) {}

void OutOfBag::Add(const Model& member, std::span<const double> counts) {
  std::vector<RowIndex> unseen;
  for (RowIndex row = 0; row < counts.size(); ++row) {
    if (counts[row] == 0) unseen.push_back(row);
  }
  PredictRows(member, data_, Rows::List(unseen),
              [&](size_t row, std::span<const double> prediction) {
                const double fraction = 1.0 / ++votes_[row];
                double* means = &means_[row * data_.outputs];
                for (size_t k = 0; k < prediction.size(); ++k)
                  means[k] = std::lerp(means[k], prediction[k], fraction);
              });
}

// The wider type keeps sums of huge weights and targets finite.
long double OutOfBag::Weight(size_t row) const { return votes_[row] == 0 ? 0 : data_.weight(row); }

double OutOfBag::Accuracy() const {
  long double right = 0, total = 0;
  for (size_t row = 0; row < votes_.size(); ++row) {
    const auto prediction = std::span(means_).subspan(row * data_.outputs, data_.outputs);
    total += Weight(row);
    if (std::ranges::max_element(prediction) - prediction.begin() == data_.classes[row])
      right += Weight(row);
  }
  return static_cast<double>(right / total);
}

double OutOfBag::RSquared(size_t target) const {
  const std::span<const double> ground_truth =
      data_.targets.subspan(target * votes_.size(), votes_.size());
  long double mean = 0, total = 0;
  for (size_t row = 0; row < ground_truth.size(); ++row) {
    total += Weight(row);
    if (votes_[row] > 0) mean += Weight(row) / total * (ground_truth[row] - mean);
  }
  long double errors = 0, spread = 0;
  for (size_t row = 0; row < ground_truth.size(); ++row) {
    const long double actual = ground_truth[row];
    const long double error = actual - means_[row * data_.outputs + target];
    errors += Weight(row) * error * error;
    spread += Weight(row) * (actual - mean) * (actual - mean);
  }
  return static_cast<double>(1 - errors / spread);
}

void OutOfBag::Report(FitReport& report) const {
  if (const size_t unscored = std::ranges::count(votes_, 0); unscored > 0) {
    report.warnings.push_back(
        {"INCOMPLETE_OUT_OF_BAG",
         fmt::format("the out-of-bag score leaves out {} that every model saw; raise n_estimators",
                     Count(unscored, "row"))});
    if (unscored == votes_.size()) return;
  }
  double score = 0;
  if (data_.task == Task::kClassification) {
    score = Accuracy();
  } else {
    for (size_t target = 0; target < data_.outputs; ++target) {
      score += RSquared(target) / static_cast<double>(data_.outputs);
    }
  }
  if (std::isfinite(score)) {
    report.statistics.emplace_back("oob_score", score);
  } else {
    report.warnings.push_back({"INCOMPLETE_OUT_OF_BAG",
                               "there is no out-of-bag score, because r2 is undefined for a target "
                               "that does not vary"});
  }
}

}  // namespace fitd
