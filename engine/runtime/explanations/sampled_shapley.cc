#include "engine/runtime/explanations/sampled_shapley.h"

#include <map>
#include <numeric>

#include "engine/base/random.h"
#include "engine/learners/blocks.h"
#include "engine/runtime/explanations/background.h"

namespace fitd {
namespace {

constexpr size_t kFullySampledMembers = 6;
// Further words of a text join or leave together.
constexpr size_t kMaxWordPlayers = 256;
static_assert(2 * (kMaxSampledColumns + kMaxWordPlayers + 1) <= kSamplingBudget);

// The columns, and then the row's words.
struct Players {
  Players(const RowToExplain& row, size_t columns) : credited(columns) {
    for (size_t feature = row.dense.size(); feature-- > 0;) {
      if (!row.features[feature].is_cross()) credited[row.features[feature].column] = feature;
    }
    std::map<size_t, size_t> words;
    for (const SparseEntry entry : row.sparse) {
      const size_t feature = row.dense.size() + entry.index;
      const FeatureInfo& info = row.features[feature];
      if (info.kind != FeatureKind::kChannel && words.size() < kMaxWordPlayers &&
          words.emplace(feature, credited.size()).second) {
        credited.emplace_back(feature);
      }
      const auto word = words.find(feature);
      of_entry.push_back(word == words.end() ? info.column : word->second);
      if (!credited[of_entry.back()]) credited[of_entry.back()] = feature;
    }
  }

  std::vector<std::optional<size_t>> credited;  // The feature that gets each player's part.
  std::vector<size_t> of_entry;
};

// Row i has the players of rank below i from the row to explain, and the rest from the background.
class Mixtures final : public FeatureSource {
 public:
  Mixtures(const RowToExplain& row, std::span<const double> background, const Players& players,
           std::span<const size_t> ranks)
      : row_(row), background_(background), ranks_(ranks) {
    if (row.dense.size() == row.features.size()) return;
    sparse_.starts.push_back(0);
    for (size_t known = 0; known < rows(); ++known) {
      for (size_t i = 0; i < row.sparse.size(); ++i) {
        if (ranks[players.of_entry[i]] < known) sparse_.entries.push_back(row.sparse[i]);
      }
      if (sparse_.entries.size() == sparse_.starts.back()) AddBlankStep();
      sparse_.starts.push_back(sparse_.entries.size());
    }
  }

  size_t rows() const override { return ranks_.size() + 1; }
  std::span<const FeatureInfo> features() const override { return row_.features; }
  SparseRows sparse() const override { return sparse_.view(); }
  void Read(size_t feature, Rows rows, double* out) const override {
    // A cross is known once all of its columns are.
    size_t rank = 0;
    row_.features[feature].ForEachColumn(
        [&](size_t column, double) { rank = std::max(rank, ranks_[column]); });
    rows.ForEach([&](size_t i, size_t known) {
      out[i] = rank < known ? row_.dense[feature] : background_[feature];
    });
  }

 private:
  // A sequence has at least one step: here an unknown word, or average numbers.
  void AddBlankStep() {
    const FeatureKind kind = row_.features.back().kind;
    if (kind == FeatureKind::kWord) sparse_.entries.push_back({0, 1});
    for (uint32_t i = 0;
         kind == FeatureKind::kChannel && i < row_.features.size() - row_.dense.size(); ++i) {
      sparse_.entries.push_back({i, 0});
    }
  }

  const RowToExplain& row_;
  std::span<const double> background_;
  std::span<const size_t> ranks_;
  SparseMatrix sparse_;
};

}  // namespace

size_t SamplingBudget(const ModelGraph& graph) {
  return kSamplingBudget * kFullySampledMembers /
         std::max(graph.members().size(), kFullySampledMembers);
}

double SampleShapley(const Pipeline& pipeline, const ModelGraph::Member& member,
                     const RowToExplain& row, std::span<double> parts, Deadline deadline) {
  const Players players(row, pipeline.inputs.size());
  const size_t count = players.credited.size();
  const size_t dense = row.dense.size();
  const size_t outputs = pipeline.output_spec.outputs();
  const size_t budget = SamplingBudget(pipeline.graph);
  const size_t pairs = std::max<size_t>(
      std::min(budget / (2 * (count + 1)), kBackgroundRows * budget / kSamplingBudget), 1);
  const size_t orders = 2 * pairs;
  // Members that share the budget take different orders and background rows, so that their errors
  // average out.
  const size_t turn = budget < kSamplingBudget ? &member - pipeline.graph.members().data() : 0;
  const double weight = member.weight / static_cast<double>(orders);
  std::vector<size_t> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  Random random(turn);
  double base = 0;
  for (size_t order = 0; order < orders && !deadline.HasPassed(); ++order) {
    // An order and its reverse together are exact for interactions of two players.
    if (order % 2 == 0) random.Shuffle(std::span(ranks));
    for (size_t& rank : ranks) rank = count - 1 - rank;
    const size_t first =
        dense == 0 ? 0 : (turn * pairs + order / 2) * dense % member.background.size();
    const Mixtures mixtures(row, std::span(member.background).subspan(first, dense), players,
                            ranks);
    const std::vector<double> scores = PredictInBlocks(
        *member.model, TransformedRows(mixtures, member.preprocessor.steps).source(), outputs);
    const auto score_at = [&](size_t known) { return scores[known * outputs + row.output]; };
    base += weight * score_at(0);
    for (size_t player = 0; player < count; ++player) {
      const double change = weight * (score_at(ranks[player] + 1) - score_at(ranks[player]));
      // A player with no feature, such as an empty text, changes only the rounding.
      (players.credited[player] ? parts[*players.credited[player]] : base) += change;
    }
  }
  return base;
}

}  // namespace fitd
