// XGBoost's JSON format. The rules are those of its GetNextNode() and common::Decision(), and of
// each objective's ProbToMargin() and PredTransform().
#include <simdjson.h>

#include <cfloat>
#include <cmath>
#include <map>
#include <utility>

#include "engine/base/wording.h"
#include "engine/interop/foreign_forest.h"
#include "engine/table/number_text.h"
#include "engine/table/table.h"

namespace fitd {
namespace {

// A value, or the error that says that it is absent.
using Json = simdjson::simdjson_result<simdjson::dom::element>;

bool IsAbsent(const Json& value) { return value.error() != simdjson::SUCCESS; }

Json At(const Json& root, std::string_view path) {
  return path.empty() ? root : root.at_pointer("/" + std::string(path));
}

std::string TextOf(const Json& value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

std::vector<Json> ListAt(const Json& root, std::string_view path) {
  std::vector<Json> items;
  if (simdjson::dom::array list; At(root, path).get(list) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : list) items.emplace_back(simdjson::dom::element(item));
  }
  return items;
}

// XGBoost and Python write NaN and Infinity, which are not JSON. A list is not a number either, and
// 1e39 is beyond any float.
std::string WithoutNans(std::string json) {
  bool is_in_text = false;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') is_in_text = !is_in_text;
    if (!is_in_text && json[at] == 'N' && json.compare(at, 3, "NaN") == 0)
      json.replace(at, 3, "[ ]");
    if (!is_in_text && json[at] == 'I' && json.compare(at, 8, "Infinity") == 0)
      json.replace(at, 8, "1e39    ");
    if (json[at] == '\\') ++at;
  }
  return json;
}

// Parameters are written as text. One that is absent is 0.
absl::StatusOr<size_t> CountAt(const Json& root, std::string_view path, size_t most) {
  const double count =
      IsAbsent(At(root, path)) ? 0 : ParseNumber(TextOf(At(root, path))).value_or(-1);
  if (count < 0 || count > static_cast<double>(most)) return DamagedImport(path);
  return static_cast<size_t>(count);
}

absl::StatusOr<std::vector<int32_t>> Integers(const Json& root, std::string_view path,
                                              std::optional<size_t> count = {}) {
  std::vector<int32_t> integers;
  for (const Json& value : ListAt(root, path)) {
    int64_t integer = 0;
    if (bool flag = false; value.get(flag) == simdjson::SUCCESS) {
      integer = flag ? 1 : 0;
    } else if (value.get(integer) != simdjson::SUCCESS || !std::in_range<int32_t>(integer)) {
      return DamagedImport(path);
    }
    integers.push_back(static_cast<int32_t>(integer));
  }
  if (integers.size() != count.value_or(integers.size())) return DamagedImport(path);
  return integers;
}

// A number, also one that is written as text; or NaN.
double NumberOf(const Json& value) {
  return value.is_number() ? value.get_double().value_unsafe()
                           : ParseNumber(TextOf(value)).value_or(NAN);
}

float ToFloat(double value) {
  return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
}

absl::StatusOr<std::vector<float>> Floats(const Json& root, std::string_view path, size_t count) {
  std::vector<float> floats;
  for (const Json& value : ListAt(root, path))
    floats.push_back(value.is_number() ? ToFloat(value.get_double().value_unsafe()) : NAN);
  if (floats.size() != count) return DamagedImport(path);
  return floats;
}

// XGBoost rounds a number to a float, and sends it right unless that is below the condition. This
// is the greatest double that goes left.
double ThresholdFor(float condition) {
  const double middle = (double{std::nextafter(condition, -HUGE_VALF)} + condition) / 2;
  if (!std::isfinite(middle)) return middle;
  return static_cast<float>(middle) < condition ? middle : std::nextafter(middle, -HUGE_VAL);
}

absl::Status ReadCategories(const Json& tree, std::vector<ForeignNode>& nodes, size_t& total) {
  FITD_ASSIGN_OR_RETURN(const auto codes, Integers(tree, "categories"));
  FITD_ASSIGN_OR_RETURN(const auto owners, Integers(tree, "categories_nodes"));
  FITD_ASSIGN_OR_RETURN(const auto starts, Integers(tree, "categories_segments", owners.size()));
  FITD_ASSIGN_OR_RETURN(const auto sizes, Integers(tree, "categories_sizes", owners.size()));
  for (size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] < 0 || owners[i] >= std::ssize(nodes) || starts[i] < 0 || sizes[i] < 0 ||
        int64_t{starts[i]} + sizes[i] > std::ssize(codes)) {
      return DamagedImport("categories_segments");
    }
    total += sizes[i];
    if (total > kMaxImportedCodes)
      return Unsupported("splits with more than {} categories in all", kMaxImportedCodes);
    nodes[owners[i]].codes.assign(codes.begin() + starts[i], codes.begin() + starts[i] + sizes[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<ForeignTree> ReadTree(const Json& tree, size_t& codes) {
  FITD_ASSIGN_OR_RETURN(const size_t leaf_width,
                        CountAt(tree, "tree_param/size_leaf_vector", INT32_MAX));
  if (leaf_width > 1) return Unsupported("XGBoost's multi_output_tree");
  FITD_ASSIGN_OR_RETURN(const auto lefts, Integers(tree, "left_children"));
  const size_t count = lefts.size();
  FITD_ASSIGN_OR_RETURN(const auto rights, Integers(tree, "right_children", count));
  FITD_ASSIGN_OR_RETURN(const auto columns, Integers(tree, "split_indices", count));
  FITD_ASSIGN_OR_RETURN(const auto missing_left, Integers(tree, "default_left", count));
  FITD_ASSIGN_OR_RETURN(const auto types,
                        Integers(tree, "split_type", IsAbsent(At(tree, "split_type")) ? 0 : count));
  FITD_ASSIGN_OR_RETURN(const auto conditions, Floats(tree, "split_conditions", count));
  FITD_ASSIGN_OR_RETURN(const auto covers, Floats(tree, "sum_hessian", count));
  ForeignTree read;
  for (size_t i = 0; i < count; ++i) {
    read.nodes.push_back(
        {.left = lefts[i],
         .right = rights[i],
         .column = columns[i],
         .value = lefts[i] == ForeignNode::kNone ? conditions[i] : ThresholdFor(conditions[i]),
         .cover = covers[i],
         .missing_right = missing_left[i] == 0,
         .is_categorical = !types.empty() && types[i] != 0});
  }
  FITD_RETURN_IF_ERROR(ReadCategories(tree, read.nodes, codes));
  return read;
}

absl::Status ReadObjective(const Json& learner, ForeignForest& forest) {
  using enum BoostedModel::Link;
  static const std::map<std::string_view, BoostedModel::Link> kLinks = {
      {"reg:squarederror", kNone},
      {"reg:squaredlogerror", kNone},
      {"reg:absoluteerror", kNone},
      {"reg:pseudohubererror", kNone},
      {"reg:quantileerror", kNone},
      {"rank:pairwise", kNone},
      {"rank:ndcg", kNone},
      {"rank:map", kNone},
      {"count:poisson", kExponential},
      {"reg:gamma", kExponential},
      {"reg:tweedie", kExponential},
      {"reg:logistic", kLogistic},
      {"binary:logistic", kLogistic},
      {"multi:softprob", kNone},
      {"multi:softmax", kNone}};
  forest.objective = TextOf(At(learner, "objective/name"));
  if (forest.objective == "reg:absoluteerror") forest.loss = {RowLoss::kAbsolute};
  if (forest.objective == "reg:quantileerror") {
    // A list of one number, whose brackets differ between releases.
    std::string alpha = TextOf(At(learner, "objective/quantile_loss_param/quantile_alpha"));
    std::erase_if(
        alpha, [](char c) { return std::string_view("[](),").find(c) != std::string_view::npos; });
    forest.loss = {RowLoss::kPinball, ParseNumber(alpha).value_or(NAN)};
  }
  const auto link = kLinks.find(forest.objective);
  if (link == kLinks.end()) return Unsupported("XGBoost's objective {}", Quote(forest.objective));
  const bool has_classes = forest.objective.starts_with("multi:");
  forest.classifies = has_classes || forest.objective == "binary:logistic";
  if (!forest.classifies) forest.link = link->second;
  FITD_ASSIGN_OR_RETURN(const size_t targets,
                        CountAt(learner, "learner_model_param/num_target", INT32_MAX));
  if (targets > 1) return Unsupported("a model with several targets or quantiles");
  FITD_ASSIGN_OR_RETURN(const size_t classes,
                        CountAt(learner, "learner_model_param/num_class", kMaxImportedClasses));
  if (has_classes != (classes > 1)) return DamagedImport("num_class");

  // One number, or from release 3.1 a list of one for each class. It is in the unit of the
  // prediction.
  const std::string text = TextOf(At(learner, "learner_model_param/base_score"));
  simdjson::dom::parser parser;
  const Json list = parser.parse(text.starts_with('[') ? text : "[" + text + "]");
  const size_t scores = std::max<size_t>(classes, 1);
  const auto base = Floats(list, "", ListAt(list, "").size() == 1 ? 1 : scores);
  if (!base.ok()) return DamagedImport("base_score");
  for (size_t score = 0; score < scores; ++score) {
    const double value = (*base)[score % base->size()];
    forest.base.push_back(link->second == kNone
                              ? value
                              : std::log(link->second == kLogistic ? value / (1 - value) : value));
  }
  return absl::OkStatus();
}

// From release 3.1 the file has the categories: as numbers, or as Arrow holds texts.
absl::Status ReadCategorySet(const Json& encoding, ForeignColumn& column) {
  if (IsAbsent(At(encoding, "offsets"))) {
    for (const Json& category : ListAt(encoding, "values")) {
      if (!category.is_number()) return DamagedImport("cats");
      column.categories.push_back(simdjson::minify(category.value_unsafe()));
    }
    return absl::OkStatus();
  }
  FITD_ASSIGN_OR_RETURN(const auto offsets, Integers(encoding, "offsets"));
  FITD_ASSIGN_OR_RETURN(const auto bytes, Integers(encoding, "values"));
  if (offsets.empty()) return absl::OkStatus();
  if (offsets.front() != 0 || !std::ranges::is_sorted(offsets) ||
      offsets.back() > std::ssize(bytes))
    return DamagedImport("cats");
  // It has counted their characters where it should count bytes, and so cut them in the wrong
  // places.
  if (std::ranges::any_of(bytes, [](int32_t byte) { return byte < 0 || byte > 127; })) {
    return Unsupported(
        "the categories of {}, which XGBoost does not store reliably since they are not ASCII; "
        "train on their codes",
        Quote(column.name));
  }
  for (size_t i = 1; i < offsets.size(); ++i)
    column.categories.emplace_back(bytes.begin() + offsets[i - 1], bytes.begin() + offsets[i]);
  return absl::OkStatus();
}

absl::Status ReadColumns(const Json& learner, ForeignForest& forest) {
  FITD_ASSIGN_OR_RETURN(const size_t count,
                        CountAt(learner, "learner_model_param/num_feature", kMaxColumns));
  const std::vector<Json> names = ListAt(learner, "feature_names");
  const std::vector<Json> encodings = ListAt(learner, "gradient_booster/model/cats/enc");
  if (!names.empty() && names.size() != count) return DamagedImport("feature_names");
  for (size_t i = 0; i < count; ++i) {
    ForeignColumn& column = forest.columns.emplace_back(
        ForeignColumn{names.empty() ? fmt::format("f{}", i) : TextOf(names[i])});
    if (i < encodings.size()) FITD_RETURN_IF_ERROR(ReadCategorySet(encodings[i], column));
  }
  return absl::OkStatus();
}

// Before release 2, a scikit-learn estimator saves its labels and its missing value.
absl::Status ReadEstimator(const Json& estimator, const ImportOptions& options,
                           ForeignForest& forest) {
  for (const Json& label : ListAt(estimator, "classes_")) {
    if (label.is_array() || label.is_object()) return DamagedImport("classes_");
    forest.labels.push_back(label.is_string() ? TextOf(label)
                            : label.type().value_unsafe() == simdjson::dom::element_type::DOUBLE
                                ? FormatNumber(label.get_double().value_unsafe())
                                : simdjson::minify(label.value_unsafe()));
  }
  const double missing = options.missing.value_or(NumberOf(At(estimator, "missing")));
  if (std::abs(missing) <= FLT_MAX) forest.missing_values.push_back(static_cast<float>(missing));
  if (options.sparse) forest.missing_values.push_back(0);
  return absl::OkStatus();
}

// Release 1.6 began to record num_parallel_tree. Earlier ones tell it by best_ntree_limit, which is
// that many times best_iteration + 1; or, with classes, by the run of trees for the first class.
absl::StatusOr<size_t> CountParallelTrees(const Json& learner, const Json& estimator,
                                          std::span<const int32_t> scores) {
  FITD_ASSIGN_OR_RETURN(
      const size_t recorded,
      CountAt(learner, "gradient_booster/model/gbtree_model_param/num_parallel_tree", INT32_MAX));
  if (recorded > 0) return recorded;
  const auto second = std::ranges::find_if(scores, [](int32_t score) { return score != 0; });
  if (second != scores.end()) return std::max<size_t>(second - scores.begin(), 1);
  for (const Json& source : {At(learner, "attributes"), estimator}) {
    const double ratio =
        NumberOf(At(source, "best_ntree_limit")) / (NumberOf(At(source, "best_iteration")) + 1);
    if (ratio >= 1 && ratio <= INT32_MAX) return static_cast<size_t>(ratio);
  }
  return 1;
}

// Early stopping leaves its later rounds in the file, and further training leaves its
// best_iteration there, so the attribute alone does not say where the model ends. The object that
// saved the file does: a Booster predicts with all rounds, and an estimator stops at
// best_iteration.
bool StopsAtBestIteration(const Json& estimator, double best_rounds, size_t rounds) {
  if (IsAbsent(estimator)) return false;
  // The last fit added at most n_estimators rounds, so a best one before those is stale.
  const bool is_stale =
      best_rounds + NumberOf(At(estimator, "n_estimators")) <= static_cast<double>(rounds);
  return !is_stale;
}

absl::StatusOr<size_t> CountRoundsToKeep(const Json& learner, const Json& estimator, size_t rounds,
                                         const ImportOptions& options, ForeignForest& forest) {
  if (options.rounds) {
    if (*options.rounds >= 1 && *options.rounds <= rounds) return *options.rounds;
    return Error(reason::kInvalidRequest, "the model has {}, so `rounds` cannot be {}",
                 Count(rounds, "round"), *options.rounds);
  }
  // Releases 1.4 to 1.7 write best_iteration after any training, but best_score only after early
  // stopping.
  if (IsAbsent(At(learner, "attributes/best_score")) ||
      IsAbsent(At(learner, "attributes/best_iteration"))) {
    return rounds;
  }
  FITD_ASSIGN_OR_RETURN(const size_t best,
                        CountAt(learner, "attributes/best_iteration", INT32_MAX));
  const size_t best_rounds = best + 1;
  if (best_rounds >= rounds) return rounds;
  if (StopsAtBestIteration(estimator, static_cast<double>(best_rounds), rounds)) {
    forest.warnings.push_back(
        {"BEST_ITERATION_USED",
         fmt::format(
             "only the {} up to best_iteration count, as in the scikit-learn estimator that "
             "saved the file; if it was trained further after early stopping, give `rounds={}`",
             Count(best_rounds, "round"), rounds)});
    return best_rounds;
  }
  forest.warnings.push_back(
      {"BEST_ITERATION_IGNORED",
       fmt::format("all {} count, as in Booster.predict; to stop at the best_iteration that early "
                   "stopping recorded, give `rounds={}`",
                   Count(rounds, "round"), best_rounds)});
  return rounds;
}

}  // namespace

absl::StatusOr<ForeignForest> ReadXgboost(std::string_view json, const ImportOptions& options) {
  simdjson::dom::parser parser;
  const Json document = parser.parse(WithoutNans(std::string(json)));
  if (IsAbsent(document)) {
    return Error(reason::kDamagedFile, "the model file is damaged or truncated: {}",
                 simdjson::error_message(document.error()));
  }
  if (!IsAbsent(At(document, "tree_info")))
    return Unsupported("LightGBM's dump_model(); use save_model()");
  const Json learner = At(document, "learner");
  if (!learner.is_object()) return Unsupported("JSON that is not from XGBoost's save_model()");
  if (const std::string booster = TextOf(At(learner, "gradient_booster/name"));
      booster != "gbtree") {
    return Unsupported("XGBoost's booster {}", Quote(booster));
  }
  if (!ListAt(learner, "gradient_booster/weight_drop").empty() ||
      !ListAt(learner, "gradient_booster/model/weight_drop").empty()) {
    return Unsupported("XGBoost's booster \"dart\"");
  }
  ForeignForest forest{.origin = "xgboost", .is_float32 = true};
  FITD_RETURN_IF_ERROR(ReadObjective(learner, forest));
  FITD_RETURN_IF_ERROR(ReadColumns(learner, forest));
  const std::vector<Json> trees = ListAt(learner, "gradient_booster/model/trees");
  FITD_ASSIGN_OR_RETURN(const auto scores,
                        Integers(learner, "gradient_booster/model/tree_info", trees.size()));
  simdjson::dom::parser estimator_parser;
  const Json saved = At(learner, "attributes/scikit_learn");
  const Json estimator =
      IsAbsent(saved) ? saved : estimator_parser.parse(WithoutNans(TextOf(saved)));
  if (!IsAbsent(saved) && !estimator.is_object()) return DamagedImport("attribute scikit_learn");
  FITD_RETURN_IF_ERROR(ReadEstimator(estimator, options, forest));
  FITD_ASSIGN_OR_RETURN(const size_t parallel, CountParallelTrees(learner, estimator, scores));
  // From release 2 the file says where each round starts, and they need not be equally long.
  FITD_ASSIGN_OR_RETURN(const auto starts,
                        Integers(learner, "gradient_booster/model/iteration_indptr"));
  const size_t width = parallel * forest.base.size();
  const size_t rounds = starts.empty() ? (trees.size() + width - 1) / width : starts.size() - 1;
  FITD_ASSIGN_OR_RETURN(const size_t used,
                        CountRoundsToKeep(learner, estimator, rounds, options, forest));
  const size_t kept = used == rounds   ? trees.size()
                      : starts.empty() ? used * width
                                       : static_cast<size_t>(starts[used]);
  if (kept > trees.size()) return DamagedImport("iteration_indptr");
  for (size_t i = 0, codes = 0; i < kept; ++i) {
    FITD_ASSIGN_OR_RETURN(forest.trees.emplace_back(), ReadTree(trees[i], codes));
    forest.trees.back().score = scores[i];
  }
  return forest;
}

}  // namespace fitd
