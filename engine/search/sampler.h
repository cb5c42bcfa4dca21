#pragma once

#include <set>

#include "engine/base/random.h"
#include "engine/training/variants/search_space.h"

namespace fitd {

// Picks a search's trials. It never proposes the same hyperparameters twice.
class Sampler {
 public:
  // It views the plan.
  static absl::StatusOr<Sampler> Create(const TrainingPlan& plan, const v1::Search& search);

  // The most trials that it will propose.
  size_t limit() const { return limit_; }
  bool is_grid() const { return method_ == v1::SEARCH_METHOD_GRID; }
  const std::vector<Warning>& warnings() const { return warnings_; }

  // As many further trials as can be picked now; none if the search is over. `losses` has an entry
  // for each earlier one, which is empty if that failed.
  std::vector<ParamMap> Next(std::span<const std::optional<double>> losses);

 private:
  using Point = std::vector<double>;  // A place on each axis.

  Sampler(const TrainingPlan& plan, std::vector<Axis> axes);
  absl::Status CheckEveryAxisCounts() const;
  absl::Status LayGrid(const v1::Search& search);
  ParamMap HyperparametersAt(const Point& point) const;
  Point Draw();
  std::vector<ParamMap> DrawUntil(size_t count);
  std::vector<ParamMap> MostPromising(std::span<const std::optional<double>> losses);

  const TrainingPlan& plan_;
  std::vector<Axis> axes_;
  v1::SearchMethod method_ = v1::SEARCH_METHOD_GRID;
  size_t limit_ = 0;
  Random random_;
  std::vector<ParamMap> grid_;
  std::set<ParamMap> proposed_;
  std::vector<Point> points_;
  std::vector<Warning> warnings_;
};

}  // namespace fitd
