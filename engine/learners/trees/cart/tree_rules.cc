#include "engine/learners/trees/cart/tree_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace fitd {
namespace {

constexpr size_t kMostCategoriesNamed = 12;

class RuleWriter {
 public:
  RuleWriter(const Tree& tree, const TrainingData& data, const RankedFeatures& features)
      : tree_(tree), data_(data), features_(features), children_(tree.Children()) {}

  std::vector<std::string> Write() && {
    if (children_.empty()) return {"always: " + PredictionOf(~0)};
    max_depth_ = DepthThatFits();
    WriteSplit(0, 0, {});
    return std::move(lines_);
  }

 private:
  // For each feature that was tested on the way to a node, the categories that can still reach it.
  // Of a number only kMissingCategoryCode matters.
  using Reachable = std::map<uint32_t, CategorySet>;

  size_t DepthThatFits() const {
    std::vector<int32_t> splits = {0};
    size_t depth = 0;
    for (size_t lines = 2; !splits.empty() && lines <= kMaxReportLines; ++depth) {
      std::vector<int32_t> next;
      for (const int32_t split : splits) {
        for (const int32_t child : children_[split]) {
          if (child >= 0) next.push_back(child);
        }
      }
      splits = std::move(next);
      lines += 2 * splits.size();
    }
    return depth;
  }

  CategorySet AllCategories(uint32_t feature) const {
    CategorySet all;
    const auto categories = static_cast<uint8_t>(features_.feature(feature).categories);
    for (uint8_t category = 0; category < categories; ++category) all.Add(category);
    if (features_.feature(feature).has_missing) all.Add(kMissingCategoryCode);
    return all;
  }

  void WriteSplit(int32_t index, size_t depth, const Reachable& reachable) {
    const Split& split = tree_.splits[index];
    const auto earlier = reachable.find(split.feature);
    const CategorySet here =
        earlier == reachable.end() ? AllCategories(split.feature) : earlier->second;
    for (const bool right : {false, true}) {
      Reachable below = reachable;
      CategorySet& categories = below[split.feature] = {};
      here.ForEach([&](uint8_t category) {
        const bool goes_right = category == kMissingCategoryCode
                                    ? split.missing_right
                                    : tree_.category_sets[split.category_set].Contains(category);
        if (goes_right == right) categories.Add(category);
      });
      const std::string line = std::string(2 * depth, ' ') + Condition(split, right, categories);
      const int32_t child = children_[index][right ? 1 : 0];
      if (child < 0 || depth + 1 == max_depth_) {
        lines_.push_back(line + ": " + PredictionOf(child));
      } else {
        lines_.push_back(line);
        WriteSplit(child, depth + 1, below);
      }
    }
  }

  std::string Condition(const Split& split, bool right, const CategorySet& categories) const {
    const FeatureInfo& info = data_.features.features()[split.feature];
    const std::string_view or_missing =
        categories.Contains(kMissingCategoryCode) ? " or missing" : "";
    if (split.category_set == Split::kNumeric) {
      if (split.threshold == std::numeric_limits<double>::max()) {
        return info.name + (right ? " is missing" : " is not missing");
      }
      return fmt::format("{} {} {:.12g}{}", info.name,
                         right ? ">" : "<=", split.threshold * info.scale + info.center,
                         or_missing);
    }
    std::vector<std::string> names;
    categories.ForEach([&](uint8_t category) {
      if (category == kMissingCategoryCode) return;
      names.push_back(category < info.category_names.size() ? info.category_names[category]
                                                            : std::to_string(category));
    });
    if (names.empty()) return info.name + " is missing";
    if (names.size() == 1) return fmt::format("{} = {}{}", info.name, names[0], or_missing);
    std::string list = names[0];
    for (size_t i = 1; i < std::min(names.size(), kMostCategoriesNamed); ++i)
      list += ", " + names[i];
    if (names.size() > kMostCategoriesNamed) {
      list += fmt::format(" and {} more", names.size() - kMostCategoriesNamed);
    }
    return fmt::format("{} in {{{}}}{}", info.name, list, or_missing);
  }

  // That of a leaf, or the mean over the leaves below a split.
  std::string PredictionOf(int32_t node) const {
    const size_t width = tree_.leaf_values.size() / tree_.leaves();
    std::vector<double> value(width);
    double fraction = 0;
    size_t leaves = 0;
    for (std::vector<int32_t> pending = {node}; !pending.empty();) {
      const int32_t next = pending.back();
      pending.pop_back();
      if (next >= 0) {
        pending.insert(pending.end(), children_[next].begin(), children_[next].end());
        continue;
      }
      ++leaves;
      const double own = std::max(tree_.leaf_fractions[~next], std::numeric_limits<float>::min());
      fraction += own;
      for (size_t k = 0; k < width; ++k) {
        value[k] = std::lerp(value[k], tree_.leaf_values[~next * width + k], own / fraction);
      }
    }
    const std::string size = fmt::format(
        "{:.3g}% of the {}{}", 100 * fraction, data_.weights.empty() ? "rows" : "weight",
        leaves > 1 ? fmt::format("; {} leaves not shown", leaves) : "");
    if (data_.task == Task::kRegression) return fmt::format("{:.6g} ({})", value[0], size);
    if (width == 1) value = {1 - value[0], value[0]};
    const auto likeliest = std::ranges::max_element(value);
    return fmt::format("{} (probability {:.3g}; {})", data_.OutputName(likeliest - value.begin()),
                       *likeliest, size);
  }

  const Tree& tree_;
  const TrainingData& data_;
  const RankedFeatures& features_;
  std::vector<std::array<int32_t, 2>> children_;
  size_t max_depth_ = 0;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> DescribeTree(const Tree& tree, const TrainingData& data,
                                      const RankedFeatures& features) {
  return RuleWriter(tree, data, features).Write();
}

}  // namespace fitd
