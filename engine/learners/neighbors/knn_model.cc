#include "engine/learners/neighbors/knn_model.h"

#include <algorithm>
#include <bit>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/learners/fractions.h"

namespace fitd {
namespace {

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

}  // namespace

KnnModel::KnnModel(size_t outputs, Voting voting, Metric metric, Points points, Examples examples,
                   std::vector<uint32_t> row_numbers)
    : outputs_(outputs),
      voting_(voting),
      search_(std::move(metric), std::move(points)),
      examples_(std::move(examples)),
      row_numbers_(std::move(row_numbers)) {}

void KnnModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  PredictForCounts(rows, {&voting_.neighbors, 1}, out);
}

void KnnModel::PredictForCounts(const FeatureBlock& rows, std::span<const uint64_t> counts,
                                std::span<double> out) const {
  const Points queries = Embed(rows);
  const std::vector<Neighbors> found = search_.Find(queries, Rows::All(rows.rows), counts.back());
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t i = 0; i < counts.size(); ++i) {
      const auto count = static_cast<ptrdiff_t>(std::min(counts[i], found[row].size()));
      PredictionOf(queries, row, {found[row].begin(), found[row].begin() + count},
                   out.subspan((row * counts.size() + i) * outputs_, outputs_));
    }
  }
}

std::vector<double> KnnModel::PredictLeavingOut() const {
  const Points& points = search_.points();
  std::vector<double> out(points.size() * outputs_);
  ParallelBlocks(points.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
    std::vector<Neighbors> found =
        search_.Find(points, Rows::Range(begin, end), voting_.neighbors + 1);
    for (size_t row = begin; row < end; ++row) {
      Neighbors& others = found[row - begin];
      if (std::erase_if(others, [&](const RankedRow& other) { return other.row == row; }) == 0)
        others.pop_back();
      PredictionOf(points, row, std::move(others),
                   std::span(out).subspan(row * outputs_, outputs_));
    }
  });
  return out;
}

std::vector<std::string> KnnModel::AuxiliaryColumns(AuxiliaryOutput auxiliary) const {
  std::vector<std::string> names;
  for (size_t i = 1; i <= voting_.neighbors && auxiliary == AuxiliaryOutput::kNeighbors; ++i) {
    names.push_back(fmt::format("neighbor_{}", i));
    names.push_back(fmt::format("distance_{}", i));
  }
  return names;
}

void KnnModel::PredictAuxiliary(AuxiliaryOutput auxiliary, const FeatureBlock& rows,
                                std::span<double> out) const {
  if (auxiliary != AuxiliaryOutput::kNeighbors) return;
  auto next = out.begin();
  for (const Neighbors& neighbors :
       search_.Find(Embed(rows), Rows::All(rows.rows), voting_.neighbors)) {
    for (const auto [distance, row] : neighbors) {
      *next++ = row_numbers_[row];
      *next++ = distance;
    }
  }
}

void KnnModel::Save(ArchiveWriter out) const {
  out.PutScalar("neighbors", voting_.neighbors);
  out.PutScalar("by_distance", static_cast<uint8_t>(voting_.by_distance));
  out.PutScalar("ties", static_cast<uint8_t>(voting_.ties));
  out.PutScalar("seed", voting_.seed);
  out.Put("row_numbers", row_numbers_);
  search_.metric().Save(out);
  search_.points().Save(out.Section("points"));
  examples_.Save(out);
}

Points KnnModel::Embed(const FeatureBlock& rows) const {
  return search_.metric().Embed(Points::Of(rows, search_.points().dims()));
}

void KnnModel::PredictionOf(const Points& queries, size_t query, Neighbors neighbors,
                            std::span<double> out) const {
  if (examples_.classes.empty()) return Average(neighbors, out);
  std::ranges::fill(out, 0);
  Vote(queries, query, std::move(neighbors), out);
}

double KnnModel::Say(const Neighbors& neighbors, size_t i) const {
  const auto [distance, row] = neighbors[i];
  const bool discounted = voting_.by_distance && distance > neighbors[0].key;
  return examples_.weight(row) * (discounted ? neighbors[0].key / distance : 1);
}

void KnnModel::Average(const Neighbors& neighbors, std::span<double> means) const {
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

void KnnModel::Vote(const Points& queries, size_t query, Neighbors neighbors,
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
  ScaleToFractions(votes);
  if (leaders.size() == 1) return;
  if (voting_.ties == Ties::kRandom) {
    return Favor(votes, leaders[SeededBy(queries[query], voting_.seed).Below(leaders.size())]);
  }
  for (const RankedRow& neighbor : neighbors) {
    const size_t own = examples_.classes[neighbor.row];
    if (std::ranges::binary_search(leaders, own)) return Favor(votes, own);
  }
}

absl::StatusOr<std::unique_ptr<const Model>> KnnModel::Load(const ArchiveReader& in,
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

}  // namespace fitd
