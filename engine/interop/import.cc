#include "engine/interop/import.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <set>

#include "engine/base/wording.h"
#include "engine/interop/code_groupings.h"
#include "engine/interop/foreign_forest.h"
#include "engine/interop/ubjson.h"
#include "engine/table/readers/row_parser.h"
#include "engine/table/spelling.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr char kLearner[] = "gradient_boosting";

std::string_view WithoutMark(std::string_view bytes) {
  return bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

bool IsLightGbm(std::string_view bytes) {
  return bytes.starts_with("tree\n") || bytes.starts_with("tree\r\n");
}

// What people often have instead, and what to do about it.
std::string_view OtherFormatOf(std::string_view bytes) {
  if (bytes.starts_with("binf"))
    return "XGBoost's old binary format; give save_model() a name that ends in .json";
  if (bytes.starts_with('\x80')) return "a Python pickle; use the model's save_model()";
  if (bytes.starts_with('[') || bytes.starts_with("booster["))
    return "XGBoost's dump_model(); use save_model()";
  return "this file, which is not a fitd model file, LightGBM text, or XGBoost JSON or UBJSON. "
         "Before release 2.1, XGBoost's save_model() needs a name that ends in .json";
}

// Turns the trees into a Forest, and finds which features they need of each column.
class Converter {
 public:
  explicit Converter(ForeignForest& foreign)
      : foreign_(foreign), rules_(foreign.columns.size()), groupings_(foreign.columns.size()) {}

  absl::StatusOr<Forest> Convert() {
    // A Forest's trees take its outputs in turn.
    const size_t scores = foreign_.base.size();
    const size_t rounds = foreign_.trees.size() / scores;
    Forest forest{.base = foreign_.base, .trees = std::vector<Tree>(foreign_.trees.size())};
    std::vector<size_t> taken(scores);
    for (ForeignTree& tree : foreign_.trees) {
      if (tree.score >= scores || taken[tree.score] == rounds)
        return DamagedImport("number of trees");
      FITD_RETURN_IF_ERROR(
          AddTree(tree.nodes, forest.trees[taken[tree.score]++ * scores + tree.score]));
    }
    NumberFeatures();
    if (!forest.IsBounded()) return DamagedImport("leaf value or base score");
    return forest;
  }

  std::vector<ImportedRule>& rules() { return rules_; }

 private:
  // A split whose feature is not known until all have been seen.
  struct Pending {
    Tree* tree;
    size_t split;
    const ForeignNode* node;
    size_t grouping;
  };

  absl::Status AddTree(std::vector<ForeignNode>& nodes, Tree& tree) {
    std::vector<bool> is_reached(nodes.size());
    std::vector<double> covers = {0};
    tree.leaf_values = {0};
    for (std::vector<std::pair<int32_t, uint32_t>> ahead = {{0, 0}}; !ahead.empty();) {
      const auto [index, leaf] = ahead.back();
      ahead.pop_back();
      if (index < 0 || index >= std::ssize(nodes) || is_reached[index])
        return DamagedImport("link between nodes");
      is_reached[index] = true;
      ForeignNode& node = nodes[index];
      if (node.left == ForeignNode::kNone) {
        if (!(node.cover >= 0 && node.cover <= FLT_MAX)) return DamagedImport("weight of a leaf");
        tree.leaf_values[leaf] = node.value;
        covers[leaf] = node.cover;
        continue;
      }
      FITD_RETURN_IF_ERROR(AddSplit(node, leaf, tree));
      ahead.insert(ahead.end(),
                   {{node.left, leaf}, {node.right, static_cast<uint32_t>(covers.size())}});
      covers.push_back(0);
      tree.leaf_values.push_back(0);
    }
    const double total = std::accumulate(covers.begin(), covers.end(), 0.0);
    for (const double cover : covers)
      tree.leaf_fractions.push_back(total > 0 ? static_cast<float>(cover / total) : 0);
    return absl::OkStatus();
  }

  absl::Status AddSplit(ForeignNode& node, uint32_t leaf, Tree& tree) {
    if (node.column < 0 || node.column >= std::ssize(rules_))
      return DamagedImport("column of a split");
    if (!node.is_categorical && std::isnan(node.value)) return DamagedImport("threshold");
    std::ranges::sort(node.codes);
    node.codes.erase(std::unique(node.codes.begin(), node.codes.end()), node.codes.end());
    rules_[node.column].has_zero_as_missing |= node.zero_is_missing;
    pending_.push_back({&tree, tree.splits.size(), &node,
                        node.is_categorical ? groupings_[node.column].Admit(node.codes) : 0});
    tree.splits.push_back(
        {.leaf = leaf,
         .threshold = node.is_categorical ? 0 : std::clamp(node.value, -DBL_MAX, DBL_MAX),
         .missing_right = node.missing_right});
    return absl::OkStatus();
  }

  void NumberFeatures() {
    std::vector<size_t> firsts = {0};
    for (size_t column = 0; column < rules_.size(); ++column) {
      ImportedRule& rule = rules_[column];
      rule.tables = groupings_[column].Tables();
      firsts.push_back(firsts.back() + (rule.has_zero_as_missing ? 2 : 1) + rule.tables.size());
    }
    for (const auto& [tree, index, node, grouping] : pending_) {
      Split& split = tree->splits[index];
      split.feature = firsts[node->column] + (node->zero_is_missing ? 1 : 0);
      if (!node->is_categorical) continue;
      split.feature = firsts[node->column + 1] - rules_[node->column].tables.size() + grouping;
      split.category_set = static_cast<int32_t>(tree->category_sets.size());
      tree->category_sets.push_back(groupings_[node->column].ClassesOf(grouping, node->codes));
    }
  }

  ForeignForest& foreign_;
  std::vector<ImportedRule> rules_;
  std::vector<CodeGroupings> groupings_;
  std::vector<Pending> pending_;
};

absl::Status CheckNames(const ForeignForest& foreign, const std::string& target) {
  std::vector<std::string> names;
  for (const ForeignColumn& column : foreign.columns) {
    if (column.name.empty() || !IsValidText(column.name) ||
        !std::ranges::all_of(column.categories, IsValidText))
      return DamagedImport("name of a column or category");
    names.push_back(column.name);
  }
  if (names.empty()) return DamagedImport("number of columns");
  if (!IsValidText(target))
    return Error(reason::kInvalidRequest, "the target's name is not valid UTF-8");
  if (std::ranges::count(names, target) > 0) {
    return Error(reason::kInvalidRequest,
                 "the target cannot be {}, as an input is; name it with `target`", Quote(target));
  }
  return CheckColumnNames(names);
}

// The prediction for the mean of the trees' leaves. A quantile of all rows is not the mean of
// theirs, but boosting starts from it, and LightGBM folds that start into the first tree.
std::vector<double> BaselineOf(const ForeignForest& foreign, const Forest& forest,
                               const OutputSpec& output_spec) {
  Forest constant{forest.base};
  const size_t first_trees = foreign.origin == "lightgbm" ? 1 : 0;
  for (size_t index = 0; index < forest.trees.size(); ++index) {
    if (output_spec.loss.predicts_quantile() && index == first_trees) break;
    const Tree& tree = forest.trees[index];
    constant.base[forest.FirstOutputOf(index)] += std::inner_product(
        tree.leaf_values.begin(), tree.leaf_values.end(), tree.leaf_fractions.begin(), 0.0);
  }
  std::vector<double> baseline(output_spec.outputs());
  BoostedModel(output_spec.task, std::move(constant), foreign.link).Predict({nullptr, 1}, baseline);
  return baseline;
}

// A softmax over two classes has two scores, where fitd has their difference.
void JoinTwoScores(ForeignForest& foreign) {
  foreign.base = {foreign.base[1] - foreign.base[0]};
  for (ForeignTree& tree : foreign.trees) {
    for (ForeignNode& node : tree.nodes)
      node.value *= tree.score == 0 && node.left == ForeignNode::kNone ? -1 : 1;
    if (tree.score == 1) tree.score = 0;
  }
}

v1::ModelVersion RecordOf(const ForeignForest& foreign, const OutputSpec& output_spec,
                          size_t rounds) {
  v1::ModelVersion record;
  v1::Spec& spec = *record.mutable_spec();
  spec.set_learner(kLearner);
  spec.set_task(ToMessage(output_spec.task));
  spec.add_targets(output_spec.targets[0]);
  if (output_spec.positive >= 0) spec.set_positive_label(output_spec.labels[output_spec.positive]);
  record.mutable_labels()->Assign(output_spec.labels.begin(), output_spec.labels.end());
  (*record.mutable_params())["objective"].set_string_value(foreign.objective);
  record.mutable_provenance()->set_origin(foreign.origin);
  record.set_iterations(rounds);
  AddWarnings(foreign.warnings, *record.mutable_warnings());
  return record;
}

Preprocessor AddInputs(ForeignForest& foreign, std::vector<ImportedRule> rules,
                       TrainedModel& model) {
  std::vector<std::unique_ptr<const ColumnEncoder>> encoders;
  for (size_t i = 0; i < rules.size(); ++i) {
    ImportedRule& rule = rules[i];
    rule.categories = std::move(foreign.columns[i].categories);
    rule.is_float32 = foreign.is_float32;
    rule.missing_values = foreign.missing_values;
    // JSON and spreadsheets each spell these two their own way.
    rule.keep_case = rule.categories != std::vector<std::string>{"false", "true"};
    const Field& field = model.pipeline.inputs.emplace_back(
        Field{foreign.columns[i].name,
              rule.categories.empty() ? ColumnType::kNumber : ColumnType::kCategory,
              {.booleans = rule.categories.empty()}});
    model.record.mutable_spec()->add_features(field.name);
    v1::InputColumn& input = *model.record.add_inputs();
    input.mutable_profile()->set_name(field.name);
    input.mutable_profile()->set_type(static_cast<v1::ColumnType>(field.type));
    input.set_treatment(!rule.categories.empty() ? Count(rule.categories.size(), "category")
                        : rule.tables.empty()    ? "number"
                                                 : "a category, by its code");
    encoders.push_back(MakeImportedEncoder(std::move(rule)));
  }
  return {std::make_shared<const TableEncoder>(
      TableEncoder::Of(std::move(encoders), model.pipeline.inputs))};
}

absl::StatusOr<ForeignForest> Read(std::string_view bytes, const ImportOptions& options) {
  if (!IsLightGbm(bytes) && !bytes.starts_with('{')) return Unsupported("{}", OtherFormatOf(bytes));
  if (bytes.size() > kMaxImportBytes) {
    return Error(reason::kLimitExceeded, "a LightGBM or XGBoost file may have at most {} MB",
                 kMaxImportBytes >> 20);
  }
  if (IsUbjson(bytes)) {
    FITD_ASSIGN_OR_RETURN(const std::string json, UbjsonToJson(bytes, kMaxImportBytes));
    return ReadXgboost(json, options);
  }
  if (!IsLightGbm(bytes)) return ReadXgboost(bytes, options);
  if (!options.missing && !options.sparse && !options.rounds) return ReadLightGbm(bytes);
  return Error(reason::kInvalidRequest,
               "`missing`, `sparse` and `rounds` are for XGBoost; a LightGBM file records what is "
               "missing, and holds only the rounds that are used");
}

// Those that were given, or else those of the file, or else the classes' numbers.
absl::StatusOr<std::vector<std::string>> LabelsOf(const ForeignForest& foreign,
                                                  const std::vector<std::string>& given) {
  if (!foreign.classifies && given.empty()) return given;
  if (!foreign.classifies) {
    return Error(reason::kInvalidRequest,
                 "the model's objective {} predicts a number, so leave out `labels`",
                 Quote(foreign.objective));
  }
  const size_t classes = std::max<size_t>(foreign.base.size(), 2);
  std::vector<std::string> labels = given.empty() ? foreign.labels : given;
  for (size_t i = 0; given.empty() && foreign.labels.empty() && i < classes; ++i)
    labels.push_back(std::to_string(i));
  for (std::string& label : labels) label = std::string(Trim(label));
  const std::set<std::string> distinct(labels.begin(), labels.end());
  if (labels.size() == classes && distinct.size() == classes && !distinct.contains("") &&
      std::ranges::all_of(labels, IsValidText)) {
    return labels;
  }
  return Error(reason::kInvalidRequest,
               "the model has {} classes, so it needs as many different labels, not {}; give them "
               "with `labels`, in the order of the classes' numbers",
               classes, QuoteAll(labels));
}

}  // namespace

absl::StatusOr<TrainedModel> ImportModel(std::string_view bytes, const ImportOptions& options) {
  FITD_ASSIGN_OR_RETURN(ForeignForest foreign, Read(WithoutMark(bytes), options));
  const std::string target = options.target.empty() ? "target" : options.target;
  FITD_RETURN_IF_ERROR(CheckNames(foreign, target));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> labels, LabelsOf(foreign, options.labels));
  const size_t rounds = foreign.trees.size() / foreign.base.size();
  if (foreign.base.size() == 2) JoinTwoScores(foreign);
  Converter converter(foreign);
  FITD_ASSIGN_OR_RETURN(Forest forest, converter.Convert());

  TrainedModel model;
  OutputSpec& output_spec = model.pipeline.output_spec;
  output_spec = {
      foreign.classifies ? Task::kClassification : Task::kRegression, {target}, std::move(labels)};
  if (output_spec.labels.size() == 2) output_spec.positive = 1;
  if (!(foreign.loss.quantile > 0 && foreign.loss.quantile < 1)) return DamagedImport("quantile");
  output_spec.loss = foreign.loss;
  model.pipeline.baseline = BaselineOf(foreign, forest, output_spec);
  if (!std::ranges::all_of(model.pipeline.baseline, [](double x) { return std::isfinite(x); }))
    return DamagedImport("leaf value");
  model.record = RecordOf(foreign, output_spec, rounds);
  ModelGraph::Member member{
      .learner = kLearner,
      .preprocessor = AddInputs(foreign, std::move(converter.rules()), model),
      .model = std::make_shared<BoostedModel>(output_spec.task, std::move(forest), foreign.link)};
  // The explanations of trees read no background values.
  member.background.resize(member.preprocessor.features().size(), kMissing);
  model.pipeline.graph = ModelGraph({std::move(member)});
  return model;
}

}  // namespace fitd
