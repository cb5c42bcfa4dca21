// LightGBM's text format. The rules are those of its Tree::NumericalDecision() and
// CategoricalDecision(), and of each objective's ConvertOutput().
#include <fast_float/fast_float.h>
#include <simdjson.h>

#include <cmath>
#include <map>

#include "engine/base/wording.h"
#include "engine/features/imported_encoder.h"
#include "engine/interop/foreign_forest.h"
#include "engine/interop/pandas_categories.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

enum DecisionBits { kCategorical = 1, kDefaultLeft = 2, kMissingZero = 4, kMissingNan = 8 };

// Removes the text up to the first `separator`, or all of it, and returns that.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// The lines KEY=VALUE of the header, or of one tree.
class Section {
 public:
  // Takes lines up to the next tree, or the end of the trees.
  explicit Section(std::string_view& text) {
    while (!text.empty() && !text.starts_with("Tree=") && !text.starts_with("end of trees")) {
      std::string_view line = Trim(TakeUntil(text, '\n'));
      const std::string_view key = TakeUntil(line, '=');
      values_[key] = line;
    }
  }

  bool Has(std::string_view key) const { return values_.contains(key); }
  std::string_view Text(std::string_view key) const { return Has(key) ? values_.at(key) : ""; }

  absl::StatusOr<std::vector<double>> Numbers(std::string_view key, size_t count) const {
    std::vector<double> numbers;
    for (std::string_view rest = Text(key); !rest.empty() && numbers.size() <= count;) {
      const std::string_view word = TakeUntil(rest, ' ');
      const auto [end, error] =
          fast_float::from_chars(word.begin(), word.end(), numbers.emplace_back());
      if (error != std::errc() || end != word.end() || std::isnan(numbers.back()))
        return DamagedImport(key);
    }
    if (numbers.size() != count) return DamagedImport(key);
    return numbers;
  }

  absl::StatusOr<std::vector<int64_t>> Integers(std::string_view key, size_t count, int64_t least,
                                                int64_t most) const {
    FITD_ASSIGN_OR_RETURN(const std::vector<double> numbers, Numbers(key, count));
    const auto suits = [&](double x) {
      return x >= static_cast<double>(least) && x <= static_cast<double>(most) &&
             x == std::floor(x);
    };
    if (!std::ranges::all_of(numbers, suits)) return DamagedImport(key);
    return std::vector<int64_t>(numbers.begin(), numbers.end());
  }

  absl::StatusOr<int64_t> Integer(std::string_view key, int64_t least, int64_t most) const {
    FITD_ASSIGN_OR_RETURN(const std::vector<int64_t> one, Integers(key, 1, least, most));
    return one[0];
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

// Returns what the trees' sums are multiplied by.
absl::StatusOr<double> ReadObjective(std::string_view line, ForeignForest& forest) {
  using enum BoostedModel::Link;
  static const std::map<std::string_view, BoostedModel::Link> kRegressions = {
      {"regression", kNone},   {"regression_l1", kNone},  {"huber", kNone},
      {"fair", kNone},         {"quantile", kNone},       {"mape", kNone},
      {"lambdarank", kNone},   {"rank_xendcg", kNone},    {"poisson", kExponential},
      {"gamma", kExponential}, {"tweedie", kExponential}, {"cross_entropy", kLogistic}};
  forest.objective = TakeUntil(line, ' ');
  const auto regression = kRegressions.find(forest.objective);
  forest.classifies = forest.objective == "binary" || forest.objective == "multiclass";
  if (forest.objective.empty() || forest.objective == "custom")
    return Unsupported("a model with a custom objective");
  if (!forest.classifies && regression == kRegressions.end())
    return Unsupported("LightGBM's objective {}", Quote(forest.objective));
  if (!forest.classifies) forest.link = regression->second;
  if ((forest.objective == "multiclass") != (forest.base.size() > 1))
    return DamagedImport("num_class");
  double scale = 1;
  while (!line.empty()) {
    std::string_view value = TakeUntil(line, ' ');
    const std::string_view option = TakeUntil(value, ':');
    if (option == "sigmoid") scale = ParseNumber(value).value_or(NAN);
    if (option != "sigmoid" && option != "num_class")
      return Unsupported("the objective's option {}", Quote(option));
  }
  return scale;
}

// A split that sends its categories left becomes one that sends them right, with its sides
// exchanged.
absl::Status ReadCategories(const Section& tree, std::span<ForeignNode> splits, size_t& codes) {
  FITD_ASSIGN_OR_RETURN(const int64_t sets, tree.Integer("num_cat", 0, std::ssize(splits)));
  FITD_ASSIGN_OR_RETURN(const auto starts, tree.Integers("cat_boundaries", sets > 0 ? sets + 1 : 0,
                                                         0, INT32_MAX / 32));
  FITD_ASSIGN_OR_RETURN(
      const auto words,
      tree.Integers("cat_threshold", sets > 0 ? starts.back() : 0, 0, UINT32_MAX));
  if (!std::ranges::is_sorted(starts)) return DamagedImport("cat_boundaries");
  std::vector<bool> is_used(sets);
  for (ForeignNode& split : splits) {
    if (!split.is_categorical) continue;
    if (!(split.value >= 0 && split.value < static_cast<double>(sets)))
      return DamagedImport("threshold");
    const auto set = static_cast<size_t>(split.value);
    if (is_used[set]) return DamagedImport("threshold");
    is_used[set] = true;
    for (int64_t word = starts[set]; word < starts[set + 1]; ++word) {
      for (auto bits = static_cast<uint32_t>(words[word]); bits != 0; bits &= bits - 1) {
        split.codes.push_back(
            static_cast<int32_t>(32 * (word - starts[set]) + std::countr_zero(bits)));
        if (++codes > kMaxImportedCodes)
          return Unsupported("splits with more than {} categories in all", kMaxImportedCodes);
      }
    }
    std::swap(split.left, split.right);
  }
  return absl::OkStatus();
}

absl::StatusOr<ForeignTree> ReadTree(const Section& tree, double scale, size_t& codes) {
  if (tree.Has("is_linear") && tree.Text("is_linear") != "0")
    return Unsupported("LightGBM's linear_tree");
  FITD_ASSIGN_OR_RETURN(const int64_t leaves, tree.Integer("num_leaves", 1, 1 << 24));
  FITD_ASSIGN_OR_RETURN(const auto values, tree.Numbers("leaf_value", leaves));
  if (leaves == 1) return ForeignTree{{{.value = scale * values[0], .cover = 1}}};
  const int64_t splits = leaves - 1;
  FITD_ASSIGN_OR_RETURN(const auto counts, tree.Integers("leaf_count", leaves, 0, INT32_MAX));
  FITD_ASSIGN_OR_RETURN(const auto columns, tree.Integers("split_feature", splits, 0, INT32_MAX));
  FITD_ASSIGN_OR_RETURN(const auto thresholds, tree.Numbers("threshold", splits));
  FITD_ASSIGN_OR_RETURN(const auto decisions,
                        tree.Integers("decision_type", splits, 0, kMissingZero + kMissingNan - 1));
  FITD_ASSIGN_OR_RETURN(const auto lefts, tree.Integers("left_child", splits, -leaves, splits - 1));
  FITD_ASSIGN_OR_RETURN(const auto rights,
                        tree.Integers("right_child", splits, -leaves, splits - 1));
  const auto place = [&](int64_t child) {
    return static_cast<int32_t>(child < 0 ? splits + ~child : child);
  };

  ForeignTree read;
  for (int64_t i = 0; i < splits; ++i) {
    ForeignNode& split = read.nodes.emplace_back(ForeignNode{
        place(lefts[i]), place(rights[i]), static_cast<int32_t>(columns[i]), thresholds[i]});
    split.is_categorical = (decisions[i] & kCategorical) != 0;
    if (split.is_categorical) continue;
    // All numbers that count as 0 go the same way. So does a missing value, if training had none.
    const bool zero_goes_right = split.value < 0;
    if (std::abs(split.value) <= kLightGbmZero)
      split.value = zero_goes_right ? std::nextafter(-kLightGbmZero, -1) : kLightGbmZero;
    split.missing_right = (decisions[i] & (kMissingZero | kMissingNan)) == 0
                              ? zero_goes_right
                              : (decisions[i] & kDefaultLeft) == 0;
    split.zero_is_missing =
        (decisions[i] & kMissingZero) != 0 && split.missing_right != zero_goes_right;
  }
  FITD_RETURN_IF_ERROR(ReadCategories(tree, read.nodes, codes));
  for (int64_t i = 0; i < leaves; ++i)
    read.nodes.push_back({.value = scale * values[i], .cover = static_cast<double>(counts[i])});
  return read;
}

// What follows `start` in the first line that begins with it.
std::string_view LineAfter(std::string_view text, const std::string& start) {
  const size_t at = text.find("\n" + start);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + 1 + start.size());
  return Trim(TakeUntil(text, '\n'));
}

// In feature_infos, a number has "[min:max]", a categorical feature its codes between colons, with
// -1 for a missing value, and a constant feature "none".
absl::StatusOr<std::vector<RecordedRange>> ReadRanges(std::string_view infos,
                                                      std::string_view trailer, size_t count) {
  std::vector<RecordedRange> ranges(count);
  for (RecordedRange& range : ranges) {
    std::string_view info = TakeUntil(infos, ' ');
    range.is_known = !info.empty() && info != "none";
    range.is_categorical = range.is_known && !info.starts_with('[');
    if (info.starts_with('[')) {
      info.remove_prefix(1);
      range.min = ParseNumber(TakeUntil(info, ':')).value_or(-HUGE_VAL);
      range.max = ParseNumber(TakeUntil(info, ']')).value_or(HUGE_VAL);
    }
    while (range.is_categorical && !info.empty())
      range.max = std::max(range.max, ParseNumber(TakeUntil(info, ':')).value_or(HUGE_VAL));
  }
  // Only the parameter tells of a constant feature. A model that was loaded and saved may lack it.
  std::string_view listed = LineAfter(trailer, "[categorical_feature:");
  for (listed = TakeUntil(listed, ']'); !listed.empty();) {
    const double column = ParseNumber(TakeUntil(listed, ',')).value_or(-1);
    if (column < 0 || column >= static_cast<double>(count))
      return DamagedImport("categorical_feature");
    RecordedRange& range = ranges[static_cast<size_t>(column)];
    range.is_categorical |= !range.is_known;
  }
  return ranges;
}

absl::Status ReadCategorySet(std::string_view infos, std::string_view trailer,
                             ForeignForest& forest) {
  const std::string_view json = LineAfter(trailer, "pandas_categorical:");
  if (json.empty() || json == "null" || json == "[]") return absl::OkStatus();
  simdjson::dom::parser parser;
  simdjson::dom::array written;
  if (parser.parse(std::string(json)).get(written) != simdjson::SUCCESS)
    return DamagedImport("pandas_categorical");
  std::vector<std::vector<std::string>> lists;
  for (const simdjson::dom::element list : written) {
    simdjson::dom::array categories;
    if (list.get(categories) != simdjson::SUCCESS || lists.size() == forest.columns.size())
      return DamagedImport("pandas_categorical");
    lists.emplace_back();
    for (const simdjson::dom::element category : categories) {
      if (!category.is_string() && !category.is_number() && !category.is_bool())
        return Unsupported("pandas categories that are neither strings nor numbers");
      lists.back().push_back(category.is_string()
                                 ? std::string(category.get_string().value_unsafe())
                                 : simdjson::minify(category));
    }
  }
  FITD_ASSIGN_OR_RETURN(const auto ranges, ReadRanges(infos, trailer, forest.columns.size()));
  const std::optional<std::vector<size_t>> columns = MatchCategories(lists, ranges);
  if (!columns) {
    return Unsupported(
        "a model whose pandas categories could belong to several of its columns, since the file "
        "does not say which have them; delete its last line, pandas_categorical, and send each "
        "category's position in that line's list, counted from 0");
  }
  for (size_t i = 0; i < lists.size(); ++i)
    forest.columns[(*columns)[i]].categories = std::move(lists[i]);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ForeignForest> ReadLightGbm(std::string_view text) {
  const Section header(text);
  if (header.Text("version") != "v3" && header.Text("version") != "v4") {
    return Unsupported("LightGBM's format {}; load and save it with LightGBM 3 or 4",
                       Quote(header.Text("version")));
  }
  ForeignForest forest{"lightgbm"};
  FITD_ASSIGN_OR_RETURN(const int64_t scores,
                        header.Integer("num_tree_per_iteration", 1, kMaxImportedClasses));
  forest.base.resize(scores);
  FITD_ASSIGN_OR_RETURN(const double scale, ReadObjective(header.Text("objective"), forest));
  FITD_ASSIGN_OR_RETURN(const int64_t last_column,
                        header.Integer("max_feature_idx", 0, kMaxColumns - 1));
  for (std::string_view names = header.Text("feature_names");
       std::ssize(forest.columns) <= last_column;) {
    forest.columns.push_back({std::string(TakeUntil(names, ' '))});
  }
  for (size_t codes = 0; text.starts_with("Tree=");) {
    TakeUntil(text, '\n');
    FITD_ASSIGN_OR_RETURN(ForeignTree tree, ReadTree(Section(text), scale, codes));
    tree.score = forest.trees.size() % scores;
    forest.trees.push_back(std::move(tree));
  }
  // The Python package adds the categories last, so a file that ends early could pass for one
  // without.
  if (!Trim(text).ends_with("end of parameters") && LineAfter(text, "pandas_categorical:").empty())
    return DamagedImport("end");
  // A random forest.
  const size_t rounds = header.Has("average_output") ? forest.trees.size() / scores : 1;
  for (ForeignTree& tree : forest.trees) {
    for (ForeignNode& node : tree.nodes)
      node.value /= node.left == ForeignNode::kNone ? static_cast<double>(rounds) : 1;
  }
  if (forest.objective == "regression_l1") forest.loss = {RowLoss::kAbsolute};
  // A model that was loaded and saved again may have lost its parameters.
  if (std::string_view alpha = LineAfter(text, "[alpha:");
      forest.objective == "quantile" && !alpha.empty()) {
    forest.loss = {RowLoss::kPinball, ParseNumber(TakeUntil(alpha, ']')).value_or(NAN)};
  }
  FITD_RETURN_IF_ERROR(ReadCategorySet(header.Text("feature_infos"), text, forest));
  return forest;
}

}  // namespace fitd
