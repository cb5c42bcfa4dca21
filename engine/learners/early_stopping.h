// Decides when a loss has stopped improving, for boosting, gradient descent and networks.
#pragma once

#include <cstdint>
#include <limits>

namespace fitd {

class EarlyStopping {
 public:
  struct Rule {
    int64_t patience = 0;  // So many losses in a row without improvement stop the training.
    // An improvement is a fall by more than this fraction of the reference loss, plus this amount.
    double relative_tolerance = 0;
    double absolute_tolerance = 0;
    // The reference is the loss at the last improvement, so that small gains add up; or else the
    // lowest so far.
    bool gains_add_up = true;
  };

  // Without an `initial_loss`, the first loss is an improvement.
  explicit EarlyStopping(const Rule& rule, double initial_loss = std::numeric_limits<double>::max())
      : rule_(rule), reference_(initial_loss) {}

  // Takes the loss after a round or an epoch, and returns whether it is the lowest of those.
  bool Add(double loss) {
    const bool improves =
        loss < reference_ - rule_.relative_tolerance * reference_ - rule_.absolute_tolerance;
    rounds_without_improvement_ = improves ? 0 : rounds_without_improvement_ + 1;
    if (improves || (!rule_.gains_add_up && loss < reference_)) reference_ = loss;
    const bool is_lowest = rounds_++ == 0 || loss < lowest_;
    if (is_lowest) lowest_ = loss;
    return is_lowest;
  }

  bool should_stop() const { return rounds_without_improvement_ >= rule_.patience; }
  int64_t rounds_without_improvement() const { return rounds_without_improvement_; }
  // For training that goes on with a smaller learning rate.
  void RenewPatience() { rounds_without_improvement_ = 0; }

 private:
  Rule rule_;
  double reference_;
  double lowest_ = 0;
  int64_t rounds_ = 0;
  int64_t rounds_without_improvement_ = 0;
};

}  // namespace fitd
