// With each other player known with probability t, a Shapley value is the integral over t of what
// knowing the player adds (Owen, 1972). A leaf counts with the product, over the players on its
// path, of
//   f(t) = (1 - t) z + t o,
// where z is the fraction of training rows that pass the player's splits, and o is 1 if this row
// does, or else 0. Knowing one player changes that product by the factor g(t) = (o - z) / f(t). The
// integrand is a polynomial of lower degree than the path has players, so a few points give it
// exactly. One pass down the tree makes the products, and one pass up sums them, in time linear in
// its size.
#include "engine/learners/trees/scoring/tree_shap.h"

#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <map>
#include <utility>

namespace fitd {
namespace {

// Exact for paths of up to twice as many players.
constexpr size_t kMaxPoints = 128;

// Gauss-Legendre quadrature on [0, 1], with an even number of points.
template <size_t kPoints>
struct GaussRule {
  GaussRule() {
    // It lists the half above 0 of the rule on [-1, 1].
    using Gauss = boost::math::quadrature::gauss<double, kPoints>;
    for (size_t p = 0; p < kPoints; ++p) {
      points[p] = (1 + (p % 2 == 0 ? -1 : 1) * Gauss::abscissa()[p / 2]) / 2;
      weights[p] = Gauss::weights()[p / 2] / 2;
    }
  }

  std::array<double, kPoints> points;
  std::array<double, kPoints> weights;
};

bool GoesRight(const Tree& tree, const Split& split, double value) {
  if (split.category_set == Split::kNumeric)
    return std::isnan(value) ? split.missing_right : value > split.threshold;
  const uint8_t category = CategoryOf(value);
  return category == kMissingCategoryCode
             ? split.missing_right
             : tree.category_sets[split.category_set].Contains(category);
}

}  // namespace

TreeShap::Layout TreeShap::LayOut(const Tree& tree, size_t width,
                                  std::span<const FeatureInfo> features) {
  const std::vector<std::array<int32_t, 2>> children = tree.Children();
  Layout layout{std::vector<Edge>(2 * children.size()), std::vector<double>(width)};
  std::vector<double> covers(children.size());
  const auto cover_of = [&](int32_t node) {
    return node < 0 ? tree.leaf_fractions[~node] : covers[node];
  };
  for (size_t i = children.size(); i-- > 0;) {
    covers[i] = cover_of(children[i][0]) + cover_of(children[i][1]);
    for (const size_t side : {0, 1}) {
      const double ratio = covers[i] > 0 ? cover_of(children[i][side]) / covers[i] : 0.5;
      layout.edges[2 * i + side] = {ratio, ratio, children[i][side], -1};
    }
  }

  // A walk from the root, which knows each player's latest edge. A negative step leaves the edge
  // ~step.
  std::map<size_t, int32_t> latest;
  std::vector<std::pair<int32_t, double>> steps;
  size_t most_players = 0;
  const auto arrive = [&](int32_t node, double reach) {
    if (node >= 0) steps.insert(steps.end(), {{2 * node, reach}, {2 * node + 1, reach}});
    for (size_t k = 0; k < width && node < 0; ++k)
      layout.expected[k] += reach * tree.leaf_values[~node * width + k];
  };
  for (arrive(children.empty() ? ~0 : 0, 1); !steps.empty();) {
    const auto [step, reach] = steps.back();
    steps.pop_back();
    const int32_t index = step < 0 ? ~step : step;
    Edge& edge = layout.edges[index];
    const uint32_t feature = tree.splits[index / 2].feature;
    const FeatureInfo& info = features[feature];
    const size_t player = info.sparse || info.is_cross() ? ~size_t{feature} : info.column;
    if (step < 0) {
      latest[player] = edge.earlier;
      if (edge.earlier < 0) latest.erase(player);
      continue;
    }
    edge.earlier = std::exchange(latest.try_emplace(player, -1).first->second, index);
    if (edge.earlier >= 0) edge.fraction *= layout.edges[edge.earlier].fraction;
    most_players = std::max(most_players, latest.size());
    steps.emplace_back(~index, 0);
    arrive(edge.child, reach * edge.ratio);
  }
  layout.points = std::clamp<size_t>(std::bit_ceil((most_players + 1) / 2), 4, kMaxPoints);
  if (layout.points > 16) layout.points = kMaxPoints;
  return layout;
}

void TreeShap::LayOut(std::span<const FeatureInfo> features) const {
  for (const Tree& tree : forest_.trees)
    bytes_ += BytesOf(layouts_.emplace_back(LayOut(tree, forest_.leaf_width, features)).edges);
}

template <size_t kPoints>
void TreeShap::AddTree(size_t index, const RowToExplain& row, size_t lane, double weight,
                       std::span<double> parts) const {
  using Values = std::array<double, kPoints>;
  struct State {
    // On the way down, the product so far; on the way up, its sum over the leaves, by their values.
    Values sum;
    Values gain;     // g(t).
    Values inverse;  // 1 / f(t), if the row passes.
    bool passes;
  };
  const Tree& tree = forest_.trees[index];
  const std::vector<Edge>& edges = layouts_[index].edges;
  static const GaussRule<kPoints> rule;
  thread_local std::vector<State> storage;
  storage.resize(std::max(storage.size(), edges.size() + 1));
  State* const states = &storage[1];  // So that the edge -1 is a player before its first split.
  Values t;
  Values failing;
  for (size_t p = 0; p < kPoints; ++p) {
    t[p] = rule.points[p];
    failing[p] = 1 / (t[p] - 1);
    states[-1].gain[p] = 0;
    states[-1].inverse[p] = 1;
    states[0].sum[p] = weight * rule.weights[p];
  }
  states[-1].passes = true;

  // Each split finds the product above it in its left edge.
  for (size_t i = 0; i < tree.splits.size(); ++i) {
    const bool right = GoesRight(tree, tree.splits[i], row[tree.splits[i].feature]);
    const Values above = states[2 * i].sum;
    for (const size_t side : {0, 1}) {
      const Edge& edge = edges[2 * i + side];
      const State& earlier = states[edge.earlier];
      State& own = states[2 * i + side];
      const double z = edge.fraction;
      Values product;
      own.passes = earlier.passes && right == (side == 1);
      if (own.passes) {
        const Values before = earlier.inverse;
        for (size_t p = 0; p < kPoints; ++p) {
          const double f = z + (1 - z) * t[p];
          product[p] = above[p] * before[p] * f;
          own.inverse[p] = 1 / f;
          own.gain[p] = (1 - z) * own.inverse[p];
        }
      } else if (earlier.passes) {
        for (size_t p = 0; p < kPoints; ++p)
          product[p] = above[p] * earlier.inverse[p] * z * (1 - t[p]);
        own.gain = failing;
      } else {
        for (size_t p = 0; p < kPoints; ++p) product[p] = above[p] * edge.ratio;
        own.gain = failing;
      }
      (edge.child < 0 ? own : states[size_t{2} * edge.child]).sum = product;
    }
  }

  // An edge corrects what the player's earlier edge is credited with for the leaves below it.
  for (size_t i = edges.size(); i-- > 0;) {
    const Edge& edge = edges[i];
    State& own = states[i];
    Values sum;
    if (edge.child < 0) {
      const double value = tree.leaf_values[~edge.child * forest_.leaf_width + lane];
      for (size_t p = 0; p < kPoints; ++p) sum[p] = own.sum[p] * value;
    } else {
      const State* below = &states[size_t{2} * edge.child];
      for (size_t p = 0; p < kPoints; ++p) sum[p] = below[0].sum[p] + below[1].sum[p];
    }
    own.sum = sum;
    const State& earlier = states[edge.earlier];
    std::array<double, 4> part{};
    for (size_t p = 0; p < kPoints; ++p) part[p % 4] += sum[p] * (own.gain[p] - earlier.gain[p]);
    parts[tree.splits[i / 2].feature] += (part[0] + part[2]) + (part[1] + part[3]);
  }
}

double TreeShap::Attribute(const RowToExplain& row, size_t score, double weight,
                           std::span<double> parts) const {
  std::call_once(laid_out_, [&] { LayOut(row.features); });
  double base = forest_.base[score];
  for (size_t index = 0; index < layouts_.size(); ++index) {
    const size_t lane = score - forest_.FirstOutputOf(index);
    if (lane >= forest_.leaf_width) continue;
    const Layout& layout = layouts_[index];
    base += layout.expected[lane];
    if (layout.edges.empty()) continue;
    const auto add = layout.points == 4    ? &TreeShap::AddTree<4>
                     : layout.points == 8  ? &TreeShap::AddTree<8>
                     : layout.points == 16 ? &TreeShap::AddTree<16>
                                           : &TreeShap::AddTree<kMaxPoints>;
    (this->*add)(index, row, lane, weight, parts);
  }
  return weight * base;
}

}  // namespace fitd
