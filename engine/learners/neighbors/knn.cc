#include <algorithm>
#include <bit>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/learners/learner.h"
#include "engine/learners/neighbors/examples.h"
#include "engine/learners/neighbors/neighbor_search.h"
#include "engine/learners/shares.h"
#include "engine/learners/shortcuts.h"

namespace fitd {
namespace {

enum class Ties : uint8_t { kNearest, kGrow, kRandom };  // Stored by number.

struct Voting {
  uint64_t neighbors;
  bool by_distance;
  Ties ties;
  uint64_t seed;
};

// The classes whose votes are the most, up to the rounding of their sums.
std::vector<size_t> Leaders(std::span<const double> votes) {
  const double enough = std::ranges::max(votes) * (1 - 1e-13);
  std::vector<size_t> leaders;
  for (size_t k = 0; k < votes.size(); ++k) {
    if (votes[k] >= enough) leaders.push_back(k);
  }
  return leaders;
}

Random SeededBy(const Point& point, uint64_t seed) {
  // Adding 0 turns -0 into 0.
  const auto mix = [&](double value) {
    seed = Random(seed, std::bit_cast<uint64_t>(value + 0.0)).Next();
  };
  std::ranges::for_each(point.dense, mix);
  std::ranges::for_each(point.indices, mix);
  std::ranges::for_each(point.values, mix);
  return Random(seed);
}

class KnnModel : public Model {
 public:
  KnnModel(size_t outputs, Voting voting, Metric metric, Points points, Examples examples,
           std::vector<uint32_t> row_numbers)
      : outputs_(outputs),
        voting_(voting),
        search_(std::move(metric), std::move(points)),
        examples_(std::move(examples)),
        row_numbers_(std::move(row_numbers)) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    PredictForCounts(rows, {&voting_.neighbors, 1}, out);
  }

  // Each row's outputs for each of `counts` in turn, which ascend.
  void PredictForCounts(const FeatureBlock& rows, std::span<const uint64_t> counts,
                        std::span<double> out) const {
    const Points queries = Embed(rows);
    const std::vector<Neighbors> found = search_.Find(queries, Rows::All(rows.rows), counts.back());
    for (size_t row = 0; row < rows.rows; ++row) {
      for (size_t i = 0; i < counts.size(); ++i) {
        const auto count = static_cast<ptrdiff_t>(std::min(counts[i], found[row].size()));
        Answer(queries, row, {found[row].begin(), found[row].begin() + count},
               out.subspan((row * counts.size() + i) * outputs_, outputs_));
      }
    }
  }

  // Each training row's outputs from the other rows.
  std::vector<double> PredictLeavingOut() const {
    const Points& points = search_.points();
    std::vector<double> out(points.size() * outputs_);
    ParallelBlocks(points.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
      std::vector<Neighbors> found =
          search_.Find(points, Rows::Range(begin, end), voting_.neighbors + 1);
      for (size_t row = begin; row < end; ++row) {
        Neighbors& others = found[row - begin];
        if (std::erase_if(others, [&](const RankedRow& other) { return other.row == row; }) == 0)
          others.pop_back();
        Answer(points, row, std::move(others), std::span(out).subspan(row * outputs_, outputs_));
      }
    });
    return out;
  }

  std::vector<std::string> DetailColumns(Detail detail) const override {
    std::vector<std::string> names;
    for (size_t i = 1; i <= voting_.neighbors && detail == Detail::kNeighbors; ++i) {
      names.push_back(fmt::format("neighbor_{}", i));
      names.push_back(fmt::format("distance_{}", i));
    }
    return names;
  }

  void PredictDetail(Detail detail, const FeatureBlock& rows,
                     std::span<double> out) const override {
    if (detail != Detail::kNeighbors) return;
    auto next = out.begin();
    for (const Neighbors& neighbors :
         search_.Find(Embed(rows), Rows::All(rows.rows), voting_.neighbors)) {
      for (const auto [distance, row] : neighbors) {
        *next++ = row_numbers_[row];
        *next++ = distance;
      }
    }
  }

  void Save(ArchiveWriter out) const override {
    out.PutScalar("neighbors", voting_.neighbors);
    out.PutScalar("by_distance", static_cast<uint8_t>(voting_.by_distance));
    out.PutScalar("ties", static_cast<uint8_t>(voting_.ties));
    out.PutScalar("seed", voting_.seed);
    out.Put("row_numbers", row_numbers_);
    search_.metric().Save(out);
    search_.points().Save(out.Section("points"));
    examples_.Save(out);
  }

 private:
  Points Embed(const FeatureBlock& rows) const {
    return search_.metric().Embed(Points::Of(rows, search_.points().dims()));
  }

  void Answer(const Points& queries, size_t query, Neighbors neighbors,
              std::span<double> out) const {
    if (examples_.classes.empty()) return Average(neighbors, out);
    std::ranges::fill(out, 0);
    Vote(queries, query, std::move(neighbors), out);
  }

  // By distance, it is in proportion to 1 / distance; so rows at distance 0 silence all others.
  double Say(const Neighbors& neighbors, size_t i) const {
    const auto [distance, row] = neighbors[i];
    const bool discounted = voting_.by_distance && distance > neighbors[0].key;
    return examples_.weight(row) * (discounted ? neighbors[0].key / distance : 1);
  }

  void Average(const Neighbors& neighbors, std::span<double> means) const {
    // The wider type keeps sums of huge targets finite.
    for (size_t k = 0; k < outputs_; ++k) {
      const double* targets = &examples_.targets[k * search_.points().size()];
      long double sum = 0;
      long double total = 0;
      for (size_t i = 0; i < neighbors.size(); ++i) {
        const long double say = Say(neighbors, i);
        sum += say * targets[neighbors[i].row];
        total += say;
      }
      means[k] = static_cast<double>(sum / total);
    }
  }

  void Vote(const Points& queries, size_t query, Neighbors neighbors,
            std::span<double> votes) const {
    const auto cast = [&](size_t i) {
      votes[examples_.classes[neighbors[i].row]] += Say(neighbors, i);
    };
    for (size_t i = 0; i < neighbors.size(); ++i) cast(i);
    std::vector<size_t> leaders = Leaders(votes);
    for (size_t i = neighbors.size();
         voting_.ties == Ties::kGrow && leaders.size() > 1 && i < search_.points().size(); ++i) {
      if (i == neighbors.size()) {
        neighbors = search_.Find(queries, Rows::Range(query, query + 1), 2 * i).front();
      }
      if (Say(neighbors, i) == 0) break;
      cast(i);
      leaders = Leaders(votes);
    }
    ScaleToShares(votes);
    if (leaders.size() == 1) return;
    if (voting_.ties == Ties::kRandom) {
      return Favor(votes, leaders[SeededBy(queries[query], voting_.seed).Below(leaders.size())]);
    }
    for (const RankedRow& neighbor : neighbors) {
      const size_t own = examples_.classes[neighbor.row];
      if (std::ranges::binary_search(leaders, own)) return Favor(votes, own);
    }
  }

  size_t outputs_;
  Voting voting_;
  NeighborSearch search_;
  Examples examples_;
  std::vector<uint32_t> row_numbers_;
};

class Knn : public Learner, public PathLearner, public LeaveOneOutLearner {
 public:
  Knn(Voting voting, Metric::Kind metric) : voting_(voting), metric_(metric) {}

  FeatureNeeds needs() const override {
    // Centering would hide which numbers are 0.
    return {.standardized = metric_ != Metric::Kind::kJaccard, .sparse = true};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return static_cast<double>(rows) *
           static_cast<double>(CountDense(shape.features) * (sizeof(double) + sizeof(float)) + 8);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FitResult fit;
    FITD_ASSIGN_OR_RETURN(fit.model, Store(data, context.seed));
    if (voting_.neighbors > data.rows()) {
      fit.report.warnings.push_back(
          {"FEW_ROWS", fmt::format("n_neighbors={} is more than the {} to train on, so all of "
                                   "them are every row's neighbours; lower it, or add rows",
                                   voting_.neighbors, Count(data.rows(), "row"))});
    }
    return fit;
  }

  std::string_view path_param() const override { return "n_neighbors"; }

  absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& context,
                                        std::span<const double> values) const override {
    FITD_ASSIGN_OR_RETURN(const std::shared_ptr<const KnnModel> model, Store(data, context.seed));
    return PathPredictor([model, counts = std::vector<uint64_t>(values.begin(), values.end())](
                             const FeatureBlock& rows, std::span<double> out) {
      model->PredictForCounts(rows, counts, out);
    });
  }

  // A growing vote would meet the row itself again.
  std::vector<double> PredictLeavingOut(const FoldedData& folded, uint64_t seed) const override {
    if (voting_.ties == Ties::kGrow || std::ranges::count(folded.standardized, true) > 0) return {};
    const absl::StatusOr<std::unique_ptr<const KnnModel>> model = Store(folded.data, seed);
    return model.ok() ? (*model)->PredictLeavingOut() : std::vector<double>();
  }

 private:
  absl::StatusOr<std::unique_ptr<const KnnModel>> Store(const TrainingData& data,
                                                        uint64_t seed) const {
    if (data.task == Task::kRegression && voting_.ties != Ties::kNearest) {
      return Error(reason::kInvalidParameter,
                   "ties settles a vote between classes, but the target is a number; leave it out");
    }
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    const Metric metric(metric_, data.features.features());
    Voting voting = voting_;
    voting.seed = seed;
    voting.neighbors = std::min(voting.neighbors, data.rows());
    std::vector<uint32_t> row_numbers(data.rows());
    for (size_t row = 0; row < data.rows(); ++row) row_numbers[row] = data.RowNumber(row);
    return std::make_unique<KnnModel>(data.outputs, voting, metric, metric.Embed(std::move(points)),
                                      Examples::Of(data), std::move(row_numbers));
  }

  Voting voting_;
  Metric::Kind metric_;
};

// In the order of their enums.
std::vector<std::string> MetricNames() { return {"euclidean", "manhattan", "cosine", "jaccard"}; }
std::vector<std::string> TiesNames() { return {"nearest", "grow", "random"}; }

template <typename Enum>
Enum Named(const std::vector<std::string>& names, std::string_view name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

absl::StatusOr<std::unique_ptr<const Learner>> CreateKnn(const Params& params) {
  return std::make_unique<Knn>(
      Voting{.neighbors = static_cast<uint64_t>(params.Integer("n_neighbors")),
             .by_distance = params.Choice("weights") == "distance",
             .ties = Named<Ties>(TiesNames(), params.Choice("ties"))},
      Named<Metric::Kind>(MetricNames(), params.Choice("metric")));
}

absl::StatusOr<std::unique_ptr<const Model>> LoadKnn(const ArchiveReader& in,
                                                     const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(Metric metric, Metric::Load(in, shape.features));
  FITD_ASSIGN_OR_RETURN(Points points, Points::Load(in.Section("points"), shape.features));
  FITD_ASSIGN_OR_RETURN(Examples examples, Examples::Load(in, shape, points.size()));
  FITD_ASSIGN_OR_RETURN(const auto numbers, in.Get<uint32_t>("row_numbers", points.size()));
  FITD_ASSIGN_OR_RETURN(const uint64_t neighbors, in.GetScalar<uint64_t>("neighbors"));
  FITD_ASSIGN_OR_RETURN(const uint8_t by_distance, in.GetScalar<uint8_t>("by_distance"));
  FITD_ASSIGN_OR_RETURN(const uint8_t ties, in.GetScalar<uint8_t>("ties"));
  FITD_ASSIGN_OR_RETURN(const uint64_t seed, in.GetScalar<uint64_t>("seed"));
  if (neighbors == 0 || neighbors > points.size())
    return in.Damaged("neighbors", "is out of range");
  if (ties > static_cast<uint8_t>(Ties::kRandom)) return in.Damaged("ties", "is out of range");
  return std::make_unique<KnnModel>(
      shape.outputs, Voting{neighbors, by_distance != 0, static_cast<Ties>(ties), seed},
      std::move(metric), std::move(points), std::move(examples),
      std::vector<uint32_t>(numbers.begin(), numbers.end()));
}

}  // namespace

LearnerSpec KnnSpec() {
  return {
      .name = "knn",
      .summary = "The vote, or the mean, of the nearest training rows, which it can also list.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .sparse = true,
                 .column_options = {"weight"},
                 .explainability = Explainability::kMedium},
      .params = WithSearchRanges(
          {
              {.name = "n_neighbors",
               .type = ParamType::kInteger,
               .default_value = 5.0,
               .range = {.low = 1},
               .log_scale = true,
               .help = "How many of the nearest training rows have a say."},
              {.name = "weights",
               .type = ParamType::kChoice,
               .default_value = "uniform",
               .choices = {"uniform", "distance"},
               .help = "Whether neighbours count alike, or in proportion to 1 / distance."},
              {.name = "metric",
               .type = ParamType::kChoice,
               .default_value = "euclidean",
               .choices = MetricNames(),
               .help = "How distance is measured; jaccard compares which features are not 0."},
              {.name = "ties",
               .type = ParamType::kChoice,
               .default_value = "nearest",
               .choices = TiesNames(),
               .help = "What settles a tied vote: the nearest neighbour, further neighbours, or a "
                       "draw seeded by the row."},
          },
          {{"n_neighbors", {1, 50}}}),
      .create = CreateKnn,
      .load = LoadKnn,
      .if_overfit = "raise n_neighbors",
      .if_underfit = "lower n_neighbors, or leave out columns that say little",
  };
}

}  // namespace fitd
