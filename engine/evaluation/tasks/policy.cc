// Estimates a policy's value from logged transitions alone, by nearest neighbors (Ormoneit and Sen,
// 2002). A state's value is the mean, over the nearest logged rows that took the policy's action,
// of the reward plus the discounted value of the next state. The model's own values, which the
// search for the best action inflates, play no part.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/unsupervised_verdict.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/evaluation/tasks/feature_sample.h"
#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/learners/neighbors/neighbor_search.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxRowsKept = 20'000;
constexpr size_t kMaxNeighbors = 100;
constexpr size_t kMaxSteps = 1000;
constexpr double kLeastCoverage = 0.9;

struct Step {
  int32_t taken;
  int32_t chosen;
  int32_t chosen_next;
  bool ends;
  double reward;
};

double DiscountOf(const OutputSpec& spec) { return spec.log ? spec.log->discount : 0; }

// Gives each dense feature the deviation 1 over `states`, in both.
void Standardize(Points& states, Points& next) {
  std::vector<double> factors(states.dims());
  std::vector<double> values(states.size());
  for (size_t j = 0; j < factors.size(); ++j) {
    for (size_t row = 0; row < values.size(); ++row) values[row] = states[row].dense[j];
    const double spread = Mean::Of(values).spread;
    factors[j] = spread > 1e-50 ? 1 / spread : 0;
  }
  for (Points* points : {&states, &next}) {
    for (size_t row = 0; row < points->size(); ++row) {
      points->Transform(row, [&](size_t j, double x) {
        return j < factors.size() ? std::clamp(x * factors[j], -1e12, 1e12) : x;
      });
    }
  }
}

// For each of `asked`, the nearest `count` of `candidates`; or, where the very state was logged,
// its repeats.
void FindLikeRows(const Points& states, std::span<const RowIndex> candidates, size_t count,
                  const Points& queries, std::span<const RowIndex> asked,
                  std::vector<std::vector<RowIndex>>& like) {
  if (candidates.empty()) return;
  const NeighborSearch search(Metric(Metric::Kind::kEuclidean, {}), states.Pick(candidates));
  ParallelBlocks(asked.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
    const std::vector<Neighbors> found =
        search.Find(queries, Rows::List(asked.subspan(begin, end - begin)), kMaxNeighbors);
    for (size_t i = 0; i < found.size(); ++i) {
      const auto repeats = static_cast<size_t>(std::ranges::count(found[i], 0.0, &RankedRow::key));
      for (const RankedRow& neighbor :
           std::span(found[i]).first(repeats > 1 ? repeats : std::min(count, found[i].size()))) {
        like[asked[begin + i]].push_back(candidates[neighbor.row]);
      }
    }
  });
}

class LoggedRows {
 public:
  LoggedRows(std::vector<Step> steps, Points states, Points next, const OutputSpec& output_spec)
      : steps_(std::move(steps)),
        states_(std::move(states)),
        next_(std::move(next)),
        output_spec_(output_spec),
        discount_(DiscountOf(output_spec)),
        all_(steps_.size()) {
    Standardize(states_, next_);
    std::iota(all_.begin(), all_.end(), 0);
  }

  // The fraction of the states among whose nearest rows the log has the chosen action.
  double Coverage() const {
    std::vector<std::vector<RowIndex>> like(steps_.size());
    FindLikeRows(states_, all_, 5 * output_spec_.outputs(), states_, all_, like);
    const auto is_covered = [&](RowIndex row) {
      return std::ranges::any_of(
          like[row], [&](RowIndex other) { return steps_[other].taken == steps_[row].chosen; });
    };
    return static_cast<double>(std::ranges::count_if(all_, is_covered)) /
           static_cast<double>(all_.size());
  }

  // Both are means over the logged states. The policy's is empty if it picks an action that no row
  // took.
  std::optional<double> PolicyValue() const {
    std::vector<std::vector<RowIndex>> here(steps_.size());
    std::vector<std::vector<RowIndex>> there(steps_.size());
    for (int32_t action = 0; action < std::ssize(output_spec_.labels); ++action) {
      const auto rows_with = [&](int32_t Step::* field) {
        std::vector<RowIndex> rows;
        std::ranges::copy_if(all_, std::back_inserter(rows),
                             [&](RowIndex row) { return steps_[row].*field == action; });
        return rows;
      };
      const std::vector<RowIndex> took = rows_with(&Step::taken);
      FindLikeRows(states_, took, NeighborsAmong(took.size()), states_, rows_with(&Step::chosen),
                   here);
      FindLikeRows(states_, took, NeighborsAmong(took.size()), next_, rows_with(&Step::chosen_next),
                   there);
    }
    if (std::ranges::any_of(all_, [&](RowIndex row) {
          return here[row].empty() || (there[row].empty() && !steps_[row].ends);
        }))
      return {};
    const std::vector<double> returns = Returns(there);
    double sum = 0;
    for (const std::vector<RowIndex>& like : here) sum += MeanOver(returns, like);
    return sum / static_cast<double>(here.size());
  }

  double LoggedValue() const {
    std::vector<std::vector<RowIndex>> there(steps_.size());
    FindLikeRows(states_, all_, NeighborsAmong(all_.size()), next_, all_, there);
    return MeanOver(Returns(there), all_);
  }

 private:
  static size_t NeighborsAmong(size_t rows) {
    return static_cast<size_t>(std::clamp(std::sqrt(rows) / 3, 1.0, 20.0));
  }

  static double MeanOver(std::span<const double> values, std::span<const RowIndex> rows) {
    double sum = 0;
    for (const RowIndex row : rows) sum += values[row];
    return sum / static_cast<double>(rows.size());
  }

  // What each row earns in all, if what follows it is like the rows in `there`.
  std::vector<double> Returns(const std::vector<std::vector<RowIndex>>& there) const {
    std::vector<double> returns(steps_.size());
    for (size_t sweep = 0; sweep < kMaxSteps; ++sweep) {
      const std::vector<double> before = returns;
      double change = 0;
      double largest = 0;
      for (size_t row = 0; row < returns.size(); ++row) {
        returns[row] =
            steps_[row].reward + (steps_[row].ends ? 0 : discount_ * MeanOver(before, there[row]));
        change = std::max(change, std::abs(returns[row] - before[row]));
        largest = std::max(largest, std::abs(returns[row]));
      }
      if (change <= 1e-7 * largest) break;
    }
    return returns;
  }

  std::vector<Step> steps_;
  Points states_;
  Points next_;
  const OutputSpec& output_spec_;
  double discount_;
  std::vector<RowIndex> all_;
};

class PolicyAssessment final : public Assessment {
 public:
  explicit PolicyAssessment(const Pipeline& pipeline)
      : pipeline_(pipeline),
        preprocessor_(pipeline.graph.primary().preprocessor),
        states_(
            preprocessor_.features(),
            std::clamp<size_t>(2'000'000 / preprocessor_.features().size(), 2000, kMaxRowsKept)),
        next_(states_) {}

  absl::Status Add(const KnownRows& known, std::span<const double> scores) override {
    const OutputSpec& output_spec = pipeline_.output_spec;
    FITD_ASSIGN_OR_RETURN(const std::vector<double> next_scores,
                          pipeline_.Score(known.log.next, known.rows));
    states_.Add(PreprocessedRows(preprocessor_, known.table, known.rows).source());
    next_.Add(PreprocessedRows(preprocessor_, known.log.next, known.rows).source());
    known.rows.ForEach([&](size_t i, size_t row) {
      const std::span<const double> values =
          scores.subspan(i * output_spec.outputs(), output_spec.outputs());
      const std::span<const double> next =
          std::span(next_scores).subspan(i * output_spec.outputs(), output_spec.outputs());
      const Step& step = steps_.emplace_back(
          Step{known.ground_truth.classes[row], output_spec.Decide(values),
               output_spec.Decide(next), known.log.ends[row] != 0, known.log.rewards[row]});
      predicted_ += values[step.chosen];
      squared_error_ += std::pow(
          step.reward + (step.ends ? 0 : DiscountOf(output_spec) * next[step.chosen_next]) -
              values[step.taken],
          2);
    });
    return absl::OkStatus();
  }

  v1::Evaluation Finish(Depth depth) const override {
    std::vector<Step> kept;
    for (const size_t row : states_.numbers()) kept.push_back(steps_[row]);
    const LoggedRows log(std::move(kept), Points::Clamped(states_.features()),
                         Points::Clamped(next_.features()), pipeline_.output_spec);
    const auto rows = static_cast<double>(steps_.size());
    const std::optional<double> value = log.PolicyValue();
    const double logged = log.LoggedValue();
    const double coverage = log.Coverage();
    v1::Evaluation out;
    out.set_rows(steps_.size());
    PutMetric(out, "policy_value", value, "it picks an action that none of these rows took");
    PutMetric(out, "predicted_value", predicted_ / rows);
    PutMetric(out, "bellman_rmse", std::sqrt(squared_error_ / rows));
    PutMetric(out, "coverage", coverage);
    PutMetric(out, "action_agreement",
              static_cast<double>(std::ranges::count_if(
                  steps_, [](const Step& step) { return step.taken == step.chosen; })) /
                  rows);
    if (std::isfinite(logged)) (*out.mutable_baseline())["policy_value"] = logged;
    out.set_baseline_meaning("The baseline acts as the log did.");
    if (coverage < kLeastCoverage) {
      const Warning warning{
          "POOR_COVERAGE",
          fmt::format("in {:.0f}% of these states, no similar row took the action "
                      "that the policy picks, so its "
                      "value there is a guess; log more varied actions",
                      100 * (1 - coverage)),
          pipeline_.output_spec.targets[0]};
      AddWarnings({&warning, 1}, *out.mutable_warnings());
    }
    if (depth == Depth::kFull && out.metrics().contains("policy_value")) {
      out.set_summary(fmt::format(
          "By {}, following it earns about {} from a state on; acting as the log did earns {}.",
          Count(steps_.size(), "logged row"), Rounded(value.value_or(0)), Rounded(logged)));
    }
    return out;
  }

 private:
  const Pipeline& pipeline_;
  const Preprocessor& preprocessor_;
  FeatureSample states_;
  FeatureSample next_;
  std::vector<Step> steps_;
  double predicted_ = 0;
  double squared_error_ = 0;
};

class PolicyEvaluation final : public TaskEvaluation {
 public:
  std::unique_ptr<Assessment> NewAssessment(
      const Pipeline& pipeline, const v1::DecisionOptions& /*decision*/) const override {
    return std::make_unique<PolicyAssessment>(pipeline);
  }

  absl::StatusOr<std::vector<std::string>> SearchMetrics(
      const TrainingPlan& /*plan*/) const override {
    return std::vector<std::string>{"policy_value", "bellman_rmse"};
  }

  absl::Status AddDiagnosis(const HoldoutFit& fit, const WorkContext& /*context*/,
                            v1::ModelVersion& record) const override {
    *record.mutable_diagnosis() = DiagnoseByMetric(
        fit, record.holdout(), {.metric = "policy_value", .baseline_name = "the logging policy"});
    return absl::OkStatus();
  }
};

}  // namespace

const TaskEvaluation* NewPolicyEvaluation() { return new PolicyEvaluation; }

}  // namespace fitd
