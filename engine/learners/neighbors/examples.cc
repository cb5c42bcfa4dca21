#include "engine/learners/neighbors/examples.h"

#include <algorithm>

namespace fitd {
namespace {

// A row's weight counts for at least this fraction of the largest, so that its products stay above
// 0.
constexpr double kLeastWeight = 1e-100;

}  // namespace

Examples Examples::Of(const TrainingData& data) {
  Examples examples{{data.classes.begin(), data.classes.end()},
                    {data.targets.begin(), data.targets.end()}};
  if (data.weights.empty()) return examples;
  const double largest = std::ranges::max(data.weights);
  for (const double weight : data.weights) {
    examples.weights.push_back(std::max(weight / largest, kLeastWeight));
  }
  return examples;
}

absl::StatusOr<Examples> Examples::Load(const ArchiveReader& in, const ModelShape& shape,
                                        size_t rows) {
  if (rows == 0) return in.Damaged("points", "is empty");
  Examples examples;
  if (shape.task == Task::kRegression) {
    FITD_ASSIGN_OR_RETURN(examples.targets, in.GetFinite("targets", rows * shape.outputs));
  } else {
    FITD_ASSIGN_OR_RETURN(const auto classes, in.Get<int32_t>("classes", rows));
    const auto [least, most] = std::ranges::minmax(classes);
    if (least < 0 || static_cast<size_t>(most) >= shape.outputs) {
      return in.Damaged("classes", "is out of range");
    }
    examples.classes.assign(classes.begin(), classes.end());
  }
  if (!in.Has("weights")) return examples;
  FITD_ASSIGN_OR_RETURN(examples.weights, in.GetFinite("weights", rows));
  const auto [least, most] = std::ranges::minmax(examples.weights);
  if (least < kLeastWeight || most > 1) return in.Damaged("weights", "is out of range");
  return examples;
}

void Examples::Save(ArchiveWriter out) const {
  if (!classes.empty()) out.Put("classes", classes);
  if (!targets.empty()) out.Put("targets", targets);
  if (!weights.empty()) out.Put("weights", weights);
}

}  // namespace fitd
