#include "engine/search/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/evaluation/model_selection.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/math/gaussian_process.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr size_t kDefaultTrials = 30;
constexpr size_t kMaxTimedTrials = 1000;
constexpr size_t kMaxModelledTrials = 120;  // The process takes time cubic in them.
constexpr size_t kCandidates = 1000;

// Only differences among the good trials matter, so the logarithm keeps terrible ones from
// flattening those. A failure counts as the worst score.
std::vector<double> Warp(std::span<const std::optional<double>> losses) {
  std::vector<double> sorted;
  for (const std::optional<double>& loss : losses) {
    if (loss) sorted.push_back(*loss);
  }
  std::vector<double> warped(losses.size());
  std::ranges::sort(sorted);
  if (sorted.empty() || sorted.front() == sorted.back()) return warped;
  const double scale = std::max(sorted[sorted.size() / 3] - sorted.front(),
                                1e-4 * (sorted[sorted.size() * 2 / 3] - sorted.front()));
  const double unit = scale > 0 ? scale : sorted.back() - sorted.front();
  for (size_t i = 0; i < losses.size(); ++i) {
    warped[i] =
        std::log1p(std::min((losses[i].value_or(sorted.back()) - sorted.front()) / unit, 1e3));
  }
  return warped;
}

void DropAllInactive(const TrainingPlan& plan, ParamMap& hyperparameters) {
  DropInactiveHyperparameters(plan, hyperparameters);
  DropInactiveParams(plan, hyperparameters);
}

}  // namespace

Sampler::Sampler(const TrainingPlan& plan, std::vector<Axis> axes)
    : plan_(plan), axes_(std::move(axes)), random_(plan.resolved.spec.seed(), kSearchStream) {}

absl::StatusOr<Sampler> Sampler::Create(const TrainingPlan& plan, const v1::Search& search) {
  FITD_ASSIGN_OR_RETURN(std::vector<Axis> axes, ResolveSpace(plan, search.space()));
  FITD_RETURN_IF_ERROR(CheckSpecIsKept(plan, axes));
  Sampler sampler(plan, std::move(axes));
  FITD_RETURN_IF_ERROR(sampler.CheckEveryAxisCounts());
  sampler.method_ = search.method();
  if (search.method() == v1::SEARCH_METHOD_UNSPECIFIED) {
    const bool listed =
        std::ranges::none_of(sampler.axes_, [](const Axis& axis) { return axis.values.empty(); });
    sampler.method_ = listed ? v1::SEARCH_METHOD_GRID : v1::SEARCH_METHOD_BAYES;
  }
  sampler.limit_ = search.has_trials()       ? search.trials()
                   : search.has_time_limit() ? kMaxTimedTrials
                                             : kDefaultTrials;
  if (sampler.method_ == v1::SEARCH_METHOD_GRID) FITD_RETURN_IF_ERROR(sampler.LayGrid(search));
  return sampler;
}

// A hyperparameter is dropped from the trials in which it is inactive, but it must be active in
// some. Two of its values have to stay, since a learner never refuses a parameter's default.
absl::Status Sampler::CheckEveryAxisCounts() const {
  Random random(0);
  for (const Axis& axis : axes_) {
    const size_t needed = axis.values.size() == 1 ? 1 : 2;
    std::set<ParamValue> kept;
    for (size_t draw = 0; kept.size() < needed; ++draw) {
      if (draw == kCandidates) {
        return Error(reason::kInvalidRequest,
                     "the space varies {}, which has no effect in any trial; leave it out",
                     Quote(axis.key));
      }
      Point point(axes_.size());
      for (double& place : point) place = random.Uniform();
      const ParamMap hyperparameters = HyperparametersAt(point);
      if (hyperparameters.contains(axis.key)) kept.insert(hyperparameters.at(axis.key));
    }
  }
  return absl::OkStatus();
}

absl::Status Sampler::LayGrid(const v1::Search& search) {
  double listed = 1;
  double ranges = 0;
  for (const Axis& axis : axes_) {
    listed *= static_cast<double>(std::max<size_t>(axis.values.size(), 1));
    ranges += axis.values.empty() ? 1 : 0;
  }
  // The ranges share the trials that the lists leave.
  const double room = search.has_trials() ? search.trials() / listed : 100;
  const double steps = std::clamp(std::floor(std::pow(room, 1 / std::max(ranges, 1.0)) + 1e-9), 2.0,
                                  search.has_trials() ? room + 2 : 15.0);
  grid_.emplace_back();
  for (const Axis& axis : axes_) {
    const std::vector<ParamValue> values = axis.Grid(static_cast<size_t>(steps));
    if (grid_.size() * values.size() > kMaxTrials) {
      return Error(reason::kLimitExceeded,
                   "a grid may have at most {} points; list fewer values, or use "
                   "`spec.search.method=SEARCH_METHOD_BAYES`",
                   kMaxTrials);
    }
    std::vector<ParamMap> wider;
    for (const ParamMap& hyperparameters : grid_) {
      for (const ParamValue& value : values)
        wider.emplace_back(hyperparameters).emplace(axis.key, value);
    }
    grid_ = std::move(wider);
  }
  for (ParamMap& hyperparameters : grid_) DropAllInactive(plan_, hyperparameters);
  std::erase_if(grid_, [&](const ParamMap& hyperparameters) {
    return !proposed_.insert(hyperparameters).second;
  });
  if (search.has_trials() && grid_.size() > limit_) {
    warnings_.push_back(
        {"GRID_CUT_SHORT", fmt::format("the grid has {} points, of which {} were drawn; raise "
                                       "`spec.search.trials` to try all",
                                       grid_.size(), limit_)});
    random_.Shuffle(std::span(grid_));
    grid_.resize(limit_);
  }
  limit_ = grid_.size();
  return absl::OkStatus();
}

std::vector<ParamMap> Sampler::Next(std::span<const std::optional<double>> losses) {
  if (method_ == v1::SEARCH_METHOD_GRID) return std::exchange(grid_, {});
  if (method_ == v1::SEARCH_METHOD_RANDOM) return DrawUntil(limit_);
  if (points_.empty()) return DrawUntil(std::min({limit_, 4 + 2 * axes_.size(), limit_ / 2 + 1}));
  return points_.size() < limit_ ? MostPromising(losses) : std::vector<ParamMap>();
}

ParamMap Sampler::HyperparametersAt(const Point& point) const {
  ParamMap hyperparameters;
  for (size_t i = 0; i < axes_.size(); ++i)
    hyperparameters.emplace(axes_[i].key, axes_[i].At(point[i]));
  DropAllInactive(plan_, hyperparameters);
  return hyperparameters;
}

Sampler::Point Sampler::Draw() {
  Point point;
  for (const Axis& axis : axes_) point.push_back(axis.Snap(random_.Uniform()));
  return point;
}

std::vector<ParamMap> Sampler::DrawUntil(size_t count) {
  std::vector<ParamMap> drawn;
  // So many repeats in a row mean that the space is used up.
  for (size_t repeats = 0; points_.size() < count && repeats < kCandidates; ++repeats) {
    Point point = Draw();
    ParamMap hyperparameters = HyperparametersAt(point);
    if (!proposed_.insert(hyperparameters).second) continue;
    points_.push_back(std::move(point));
    drawn.push_back(std::move(hyperparameters));
    repeats = 0;
  }
  return drawn;
}

std::vector<ParamMap> Sampler::MostPromising(std::span<const std::optional<double>> losses) {
  const std::vector<double> warped = Warp(losses);
  std::vector<size_t> order(warped.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return warped[i]; });
  // Past the limit it keeps the best half, and an even sample of the rest.
  std::vector<Point> points;
  std::vector<double> values;
  const size_t kept = std::min(order.size(), kMaxModelledTrials);
  for (size_t i = 0; i < kept; ++i) {
    const size_t half = kept / 2;
    const size_t trial =
        order[i < half ? i : half + (i - half) * (order.size() - half) / (kept - half)];
    points.push_back(points_[trial]);
    values.push_back(warped[trial]);
  }
  std::vector<bool> ordered;
  for (const Axis& axis : axes_) ordered.push_back(axis.IsOrdered());
  const GaussianProcess process(std::move(points), std::move(values), ordered);

  // Half of the candidates lie anywhere, and half at all distances from the best trials.
  std::vector<std::pair<double, Point>> candidates;
  for (size_t i = 0; i < kCandidates; ++i) {
    Point point = Draw();
    const Point& good = points_[order[random_.Below(std::min<size_t>(order.size(), 3))]];
    const double reach = 0.2 * std::pow(0.02, random_.Uniform());
    for (size_t axis = 0; axis < point.size() && i % 2 == 0; ++axis) {
      point[axis] = axes_[axis].Snap(std::clamp(good[axis] + reach * random_.Normal(), 0.0, 1.0));
    }
    candidates.emplace_back(process.ExpectedFallBelow(0, point), std::move(point));
  }
  std::ranges::sort(candidates, std::greater());
  for (auto& [promise, point] : candidates) {
    ParamMap hyperparameters = HyperparametersAt(point);
    if (!proposed_.insert(hyperparameters).second) continue;
    points_.push_back(std::move(point));
    return {std::move(hyperparameters)};
  }
  return {};
}

}  // namespace fitd
