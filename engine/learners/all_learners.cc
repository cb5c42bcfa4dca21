#include "engine/learners/all_learners.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/learners/param_rules.h"

namespace fitd {

#define FITD_LEARNER(function) LearnerSpec function();
#include "engine/learners/learners.def"
#undef FITD_LEARNER

namespace {

constexpr std::string_view kBasePrefix = "base__";

LearnerSpec WithCommonParams(LearnerSpec spec) {
  if (spec.traits.Does(Task::kClassification) && spec.traits.row_weights) {
    spec.params.push_back({.name = std::string(kClassWeight),
                           .type = ParamType::kNamedNumbers,
                           .default_value = "none",
                           .range = kPositive,
                           .choices = {"none", "balanced"},
                           .help = "The weight of each class's rows, as in {\"Yes\": 5}; balanced "
                                   "gives every class the same total."});
  }
  return spec;
}

absl::StatusOr<ConfiguredLearner> CreateWrapper(const LearnerSpec& spec, const ParamMap& given) {
  ParamMap own;
  ParamMap inner;
  for (const auto& [name, value] : given) {
    if (name.starts_with(kBasePrefix)) {
      inner.emplace(name.substr(kBasePrefix.size()), value);
    } else {
      own.emplace(name, value);
    }
  }
  FITD_ASSIGN_OR_RETURN(const Params params,
                        Params::Resolve(spec.params, own, "parameter", spec.name));
  FITD_ASSIGN_OR_RETURN(const LearnerSpec* base_spec, FindLearner(params.Choice("base")));
  if (base_spec->create_around != nullptr) {
    return Error(reason::kInvalidParameter, "{} cannot be the base of {}: it has a base of its own",
                 base_spec->name, spec.name);
  }
  if (inner.contains(kClassWeight)) {
    return Error(reason::kInvalidParameter, "set class_weight on {} itself, not on its base",
                 spec.name);
  }
  if (params.values().at("base") ==
      std::ranges::find(spec.params, "base", &ParamSpec::name)->default_value) {
    inner.insert(spec.default_base_params.begin(), spec.default_base_params.end());
  }
  FITD_ASSIGN_OR_RETURN(const ConfiguredLearner base, CreateLearner(base_spec->name, inner));

  ConfiguredLearner wrapper{&spec, spec.traits, params.values()};
  std::erase_if(wrapper.traits.tasks, [&](Task task) {
    return !base.traits.Does(task == Task::kPolicy ? Task::kRegression : task);
  });
  if (wrapper.traits.tasks.empty()) {
    return Error(reason::kInvalidParameter, "{} cannot be the base of {}: it does only {}",
                 base_spec->name, spec.name, NameOf(base.traits.tasks.front()));
  }
  wrapper.traits.several_targets &= base.traits.several_targets;
  wrapper.traits.column_options = base.traits.column_options;
  for (const auto& [name, value] : base.params) {
    if (name != kClassWeight) wrapper.params.emplace(std::string(kBasePrefix) + name, value);
  }
  FITD_ASSIGN_OR_RETURN(wrapper.learner, spec.create_around(params, {base_spec, base.learner}));
  return wrapper;
}

absl::StatusOr<const LearnerSpec*> FindStored(std::string_view name) {
  absl::StatusOr<const LearnerSpec*> spec = FindLearner(name);
  if (spec.ok()) return spec;
  return Error(reason::kNewerFormat, "the model needs a newer fitd: {}", MessageOf(spec.status()));
}

absl::StatusOr<const LearnerSpec*> FindMaker(std::string_view name, const ArchiveReader& in,
                                             const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const LearnerSpec* spec, FindStored(name));
  const LearnerTraits& traits = spec->traits;
  if (!traits.Does(shape.task) ||
      (shape.task == Task::kRegression && shape.outputs > 1 && !traits.several_targets)) {
    return in.Damaged("learner", "does not suit the task");
  }
  if (shape.features.empty() && traits.uses_features)
    return in.Damaged("learner", "has no feature");
  if (CountDense(shape.features) < shape.features.size() && !traits.sparse) {
    return in.Damaged("learner", "takes no sparse features");
  }
  if (traits.reads != Reads::kSequences && spec->load_around == nullptr &&
      std::ranges::any_of(shape.features, [](const FeatureInfo& feature) {
        return feature.kind >= FeatureKind::kChannel;
      })) {
    return in.Damaged("learner", "takes no sequences");
  }
  return spec;
}

}  // namespace

std::span<const LearnerSpec> AllLearners() {
  static const auto& learners = *new std::vector<LearnerSpec>{
#define FITD_LEARNER(function) WithCommonParams(function()),
#include "engine/learners/learners.def"
#undef FITD_LEARNER
  };
  return learners;
}

absl::StatusOr<const LearnerSpec*> FindLearner(std::string_view name) {
  std::vector<std::string> names;
  for (const LearnerSpec& learner : AllLearners()) {
    if (learner.name == name) return &learner;
    names.push_back(learner.name);
  }
  return Error(reason::kUnknownLearner, "there is no learner {}; {}", Quote(name),
               Suggest(name, names));
}

absl::StatusOr<ConfiguredLearner> CreateLearner(std::string_view name, const ParamMap& given) {
  FITD_ASSIGN_OR_RETURN(const LearnerSpec* spec, FindLearner(name));
  if (spec->create_around != nullptr) return CreateWrapper(*spec, given);
  FITD_ASSIGN_OR_RETURN(const Params params,
                        Params::Resolve(spec->params, given, "parameter", name));
  FITD_ASSIGN_OR_RETURN(auto learner, spec->create(params));
  return ConfiguredLearner{spec, spec->traits, params.values(), std::move(learner)};
}

absl::StatusOr<std::unique_ptr<const Model>> LoadModel(std::string_view learner,
                                                       const ArchiveReader& in,
                                                       const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const LearnerSpec* spec, FindMaker(learner, in, shape));
  if (spec->load_around == nullptr) return spec->load(in, shape);
  FITD_ASSIGN_OR_RETURN(const std::string_view base, in.GetText("base"));
  FITD_ASSIGN_OR_RETURN(const LearnerSpec* base_spec, FindStored(base));
  if (base_spec->load_around != nullptr) return in.Damaged("base", "has a base of its own");
  return spec->load_around(in, shape, [&](const ArchiveReader& part, const ModelShape& part_shape) {
    return LoadModel(base, part, part_shape);
  });
}

}  // namespace fitd
