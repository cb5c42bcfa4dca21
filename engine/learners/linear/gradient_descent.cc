#include "engine/learners/linear/gradient_descent.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/learners/convergence.h"
#include "engine/learners/early_stopping.h"
#include "engine/learners/linear/elastic_net_solver.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/row_windows.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

// The coefficients, and the steps on them. The penalty acts as a flow towards 0 for as long as the
// steps' sizes add up to, which has a closed form. So a word's coefficient need not be touched
// until the word occurs, and a step costs what its rows hold.
class Stepper {
 public:
  Stepper(const RowLosses& rows, const Design& design, const DescentPlan& plan)
      : rows_(rows),
        terms_(design.terms()),
        adagrad_(plan.rule == StepRule::kAdaGrad),
        x_(rows.scores() * terms_),
        gradient_(x_.size() + 1),
        states_(x_.size()),
        seen_in_(terms_, -1) {
    for (size_t j = 0; j < x_.size(); ++j) {
      if (j % terms_ == 0) continue;
      // A slope is c * factor / target factor, and the loss scales with the target or its square.
      const double factor = design.frame(j % terms_).factor;
      const double target = rows.target_frame(j / terms_).factor;
      const bool squared = plan.loss == LinearLoss::kSquared;
      states_[j].l1 = std::min(plan.l1 * factor * (squared ? target : 1), 1e300);
      states_[j].l2 = std::min(plan.l2 * factor * factor / (squared ? 1 : target), 1e300);
    }
  }

  void StartFrom(std::span<const LinearScore> scores) {
    for (size_t k = 0; k < scores.size(); ++k) {
      const Frame& target = rows_.target_frame(k);
      for (size_t term = 0; term < terms_; ++term) {
        x_[k * terms_ + term] =
            (scores[k].coefficients[term] - (term == 0 ? target.shift : 0)) * target.factor;
      }
    }
  }

  // Returns the batch's loss before the step.
  double Step(std::span<const RowIndex> batch, size_t nominal_rows, double size) {
    ListTerms(batch);
    if (terms_ > rows_.width()) ForListed([&](size_t j) { CatchUp(j); });
    const double loss = AddGradient(batch);
    ForListed([&](size_t j) {
      const double slope = std::exchange(gradient_[j], 0) / static_cast<double>(nominal_rows);
      State& state = states_[j];
      if (adagrad_ && slope != 0) {
        state.squares += slope * slope;
        state.rate = 1 / std::sqrt(state.squares + kLeastSquares);
      }
      x_[j] -= size * state.rate * slope;
    });
    clock_ += size;
    ForListed([&](size_t j) { CatchUp(j); });
    return loss;
  }

  // Brings every coefficient up to date, and returns the penalty.
  double Settle() {
    double penalty = 0;
    for (size_t j = 0; j < x_.size(); ++j) {
      CatchUp(j);
      penalty += std::abs(x_[j]) * (states_[j].l1 + states_[j].l2 * std::abs(x_[j]) / 2);
    }
    return penalty;
  }

  std::vector<LinearScore> Scores() const {
    std::vector<LinearScore> scores;
    for (auto first = x_.begin(); first != x_.end(); first += terms_) {
      scores.push_back(UnframeTarget({first, first + terms_}, rows_.target_frame(scores.size())));
    }
    return scores;
  }

 private:
  static constexpr double kLeastSquares = 1e-8;

  struct State {
    double l1 = 0;
    double l2 = 0;
    double clock = 0;    // When the penalty last acted.
    double rate = 1;     // Multiplies the step's size.
    double squares = 0;  // Of all its slopes so far, for AdaGrad (Duchi, Hazan and Singer, 2011).
  };

  void ListTerms(std::span<const RowIndex> batch) {
    ++batches_;
    listed_.resize(rows_.width());
    std::iota(listed_.begin(), listed_.end(), 0);
    for (const RowIndex row : batch) {
      for (const SparseEntry& entry : rows_.sparse(row)) {
        const size_t term = rows_.width() + entry.index;
        if (std::exchange(seen_in_[term], batches_) != batches_) listed_.push_back(term);
      }
    }
  }

  template <typename Visit>
  void ForListed(Visit visit) {
    for (size_t first = 0; first < x_.size(); first += terms_) {
      for (const size_t term : listed_) visit(first + term);
    }
  }

  double AddGradient(std::span<const RowIndex> batch) {
    constexpr size_t kRowsPerItem = 512;
    if (batch.size() < std::max(8 * kRowsPerItem, terms_)) {
      return rows_.Add(batch, x_.data(), gradient_.data());
    }
    gradient_ = OrderedSum(BlockCount(batch.size(), kRowsPerItem), gradient_.size(),
                           [&](size_t begin, size_t end, std::span<double> sums) {
                             const auto rest = batch.subspan(begin * kRowsPerItem);
                             const size_t count =
                                 std::min(rest.size(), (end - begin) * kRowsPerItem);
                             sums.back() += rows_.Add(rest.first(count), x_.data(), sums.data());
                           });
    return gradient_.back();
  }

  // Solves d|x|/dt = -l1 - l2 |x|, stopping at 0.
  void CatchUp(size_t j) {
    State& state = states_[j];
    const double time = (clock_ - std::exchange(state.clock, clock_)) * state.rate;
    if (time == 0 || x_[j] == 0) return;
    const double decay = state.l2 * time;
    const double mean_kept = decay < 1e-6 ? 1 - decay / 2 : -std::expm1(-decay) / decay;
    const double size =
        std::abs(x_[j]) - (state.l1 + state.l2 * std::abs(x_[j])) * time * mean_kept;
    x_[j] = size > 0 ? std::copysign(size, x_[j]) : 0;
  }

  const RowLosses& rows_;
  const size_t terms_;
  const bool adagrad_;
  std::vector<double> x_;
  std::vector<double> gradient_;  // Zero between steps. The last value is spare.
  std::vector<State> states_;
  std::vector<int64_t> seen_in_;  // For each term, the last batch that listed it.
  std::vector<size_t> listed_;
  int64_t batches_ = 0;
  double clock_ = 0;
};

// Decides each step's size, and when the objective has stopped falling.
class Schedule {
 public:
  explicit Schedule(const DescentPlan& plan)
      : plan_(plan),
        size_(plan.first_step),
        stopping_({.patience = plan.patience,
                   .relative_tolerance = plan.tolerance,
                   .gains_add_up = false}) {}

  double NextSize() {
    ++steps_;
    return plan_.rule == StepRule::kInverseScaling ? size_ / std::pow(steps_, plan_.power) : size_;
  }

  bool IsDoneAfter(double objective) {
    // A large step leaves the coefficients rattling around the minimum; smaller ones settle them.
    constexpr int kCuts = 4;
    constexpr double kCut = 5;
    stopping_.Add(objective);
    if (!stopping_.should_stop()) return false;
    if (plan_.rule == StepRule::kConstant || plan_.rule == StepRule::kInverseScaling) return true;
    stopping_.RenewPatience();
    size_ /= kCut;
    return ++cuts_ > kCuts;
  }

 private:
  const DescentPlan& plan_;
  double size_;
  double steps_ = 0;
  EarlyStopping stopping_;
  int cuts_ = 0;
};

}  // namespace

absl::StatusOr<FitResult> Descend(const TrainingData& data, const DescentPlan& plan,
                                  const FitContext& context) {
  // AdaGrad's steps are about the same size in every coefficient, so the columns must be too. The
  // other rules take their sizes as given, on the features as they are.
  const bool framed = plan.rule == StepRule::kAdaGrad;
  FrameOptions frames = FramesForPenalty(plan.l2);
  frames.identity = !framed;
  const Design design(data.features, frames);
  RowWindows windows(data.rows(), design.dense_terms() * sizeof(double) + 2 * sizeof(RowIndex),
                     context.memory_bytes);
  RowLosses losses(data, design, plan.loss, framed, windows.most_rows());
  Stepper stepper(losses, design, plan);
  if (context.parent != nullptr) stepper.StartFrom(ScoresOf(*context.parent, design));
  Schedule schedule(plan);
  std::vector<RowIndex> order;
  Random random(context.seed);

  bool converged = false;
  int64_t epochs = 0;
  double first_objective = 0;
  while (!converged && epochs < plan.max_epochs) {
    if (plan.shuffle) windows.Shuffle(random);
    double loss = 0;
    for (size_t window = 0; window < windows.count(); ++window) {
      if (windows.count() > 1 || order.empty()) {
        losses.Load(windows.Window(window));
        order.resize(losses.loaded());
        std::iota(order.begin(), order.end(), 0);
      }
      const size_t batch_rows = std::min(plan.batch_rows, order.size());
      if (plan.shuffle && batch_rows < order.size()) random.Shuffle(std::span(order));
      for (size_t begin = 0; begin < order.size(); begin += batch_rows) {
        loss += stepper.Step({&order[begin], std::min(batch_rows, order.size() - begin)},
                             batch_rows, schedule.NextSize());
      }
    }
    const double objective = loss / static_cast<double>(data.rows()) + stepper.Settle();
    if (epochs++ == 0) first_objective = objective;
    if (!std::isfinite(objective) || (!framed && objective > 100 * first_objective)) {
      return Error(reason::kUnsuitableData,
                   "the loss diverged in epoch {}; lower eta0, or use learning_rate=adagrad",
                   epochs);
    }
    converged = schedule.IsDoneAfter(objective);
    // Most fits settle within some tens of epochs, however many they are allowed.
    const auto done = static_cast<double>(epochs);
    context.Checkpoint(std::max(done / static_cast<double>(plan.max_epochs), done / (done + 20)));
  }
  const std::vector<LinearScore> scores = stepper.Scores();
  const bool ranks = data.task == Task::kClassification && plan.loss != LinearLoss::kLog;
  FITD_ASSIGN_OR_RETURN(FitResult fit,
                        MakeLinearFit(data, design, scores, {.rank_scale = ranks ? 2.0 : 0}));
  fit.report.iterations = epochs;
  fit.report.stop_reason = converged ? StopReason::kConverged : StopReason::kIterationLimit;
  // With a parent, stopping early is what keeps the earlier rows' part.
  if (!converged && context.parent == nullptr)
    fit.report.warnings.push_back(NotConverged(Count(epochs, "epoch"), "raise max_iter or tol"));
  if (plan.l1 > 0) ReportSparsity(scores, "lower alpha", fit.report);
  return fit;
}

}  // namespace fitd
