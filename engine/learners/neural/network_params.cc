#include "engine/learners/neural/network_params.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "engine/learners/neural/layer_text.h"
#include "engine/learners/neural/network_model.h"
#include "engine/learners/param_rules.h"

namespace fitd {

ParamSpec ActivationParam() {
  return {.name = "activation",
          .type = ParamType::kChoice,
          .default_value = "relu",
          .choices = {"relu", "tanh", "logistic", "identity"},
          .help = "The activation function of the hidden layers."};
}

ParamSpec SizesParam(std::string name, std::vector<double> sizes, std::string help) {
  return {.name = std::move(name),
          .type = ParamType::kIntegers,
          .default_value = std::move(sizes),
          .range = {1, 65'536},
          .log_scale = true,
          .help = std::move(help)};
}

namespace {

std::vector<ParamSpec> DescentParams(const NetworkDefaults& defaults) {
  using enum ParamType;
  return {
      {.name = "dropout",
       .type = kNumber,
       .default_value = defaults.dropout,
       .range = kFractionBelowOne,
       .help = "The fraction of hidden units that are dropped in each training step.",
       .search = SearchRange{0, 0.5}},
      {.name = "layers",
       .type = kTexts,
       .default_value = "auto",
       .choices = {"auto"},
       .help = "Your own network, as in \"dense(64) dropout(0.2)\", instead of the one that the "
               "parameters above define."},
      {.name = "solver",
       .type = kChoice,
       .default_value = "adam",
       .choices = {"adam", "sgd"},
       .help = "Adam, or gradient descent with momentum."},
      {.name = "learning_rate_init",
       .type = kNumber,
       .default_value = defaults.rate,
       .range = kPositive,
       .log_scale = true,
       .help = "The initial learning rate.",
       .search = SearchRange{2e-4, 1e-2}},
      {.name = "learning_rate",
       .type = kChoice,
       .default_value = "adaptive",
       .choices = {"adaptive", "constant"},
       .help = "Whether the learning rate drops when progress stalls."},
      {.name = "momentum",
       .type = kNumber,
       .default_value = 0.9,
       .range = kFractionBelowOne,
       .help = "For solver=sgd: the fraction of each step's direction that the next one keeps."},
      {.name = "beta_1",
       .type = kNumber,
       .default_value = 0.9,
       .range = kFractionBelowOne,
       .help = "For solver=adam: the decay rate of the gradient's running mean."},
      {.name = "beta_2",
       .type = kNumber,
       .default_value = 0.999,
       .range = {0, 0.999999},
       .help = "For solver=adam: the decay rate of the squared gradient's running mean."},
      {.name = "batch_size",
       .type = kInteger,
       .default_value = "auto",
       .range = {.low = 1},
       .choices = {"auto"},
       .log_scale = true,
       .help = "The maximum number of rows in a minibatch; auto grows with the table, from 16 to "
               "256, or 64 for images and sequences."},
      {.name = "alpha",
       .type = kNumber,
       .default_value = 1e-4,
       .range = {0, 1e12},
       .log_scale = true,
       .help =
           "The regularization strength on the weights, relative to the sum of a batch's losses.",
       .search = SearchRange{1e-5, 1}},
      {.name = "l1_ratio",
       .type = kNumber,
       .default_value = 0.0,
       .range = {0, 1},
       .help = "The fraction of the penalty that is L1, and not L2."},
      {.name = "clip_norm",
       .type = kNumber,
       .default_value = defaults.clip_norm,
       .range = kPositive,
       .choices = {"none"},
       .log_scale = true,
       .help = "The norm to which larger gradients are clipped."}};
}

std::vector<ParamSpec> StoppingParams() {
  using enum ParamType;
  return {{.name = "max_iter",
           .type = kInteger,
           .default_value = 200.0,
           .range = {.low = 1},
           .log_scale = true,
           .help = "The maximum number of epochs, or passes over the rows."},
          {.name = "early_stopping",
           .type = kBoolean,
           .default_value = "auto",
           .choices = {"auto"},
           .help = "Whether to keep the epoch that is best on a validation split; auto does so "
                   "from 200 rows on, or if validation_fraction is set."},
          {.name = "validation_fraction",
           .type = kNumber,
           .default_value = "auto",
           .range = kProperFraction,
           .choices = {"auto"},
           .help = "The fraction of the rows held out for early stopping."},
          {.name = "n_iter_no_change",
           .type = kInteger,
           .default_value = "auto",
           .range = {.low = 1},
           .choices = {"auto"},
           .log_scale = true,
           .help = "Stops after this many epochs without progress; auto is about 1,000 steps, from "
                   "3 to 30 epochs."},
          {.name = "tol",
           .type = kNumber,
           .default_value = 1e-4,
           .range = {.low = 0},
           .log_scale = true,
           .help = "The decrease in the mean loss that counts as progress."}};
}

}  // namespace

LearnerSpec NetworkSpec(std::string name, std::string summary, std::vector<ParamSpec> own,
                        const NetworkDefaults& defaults) {
  std::ranges::move(DescentParams(defaults), std::back_inserter(own));
  std::ranges::move(StoppingParams(), std::back_inserter(own));
  return {.name = std::move(name),
          .summary = std::move(summary),
          .traits = {.tasks = {Task::kClassification, Task::kRegression},
                     .several_targets = true,
                     .row_weights = true,
                     .warm_starts = true},
          .params = std::move(own),
          .load = NetworkModel::Load,
          .leaner_alternative = "smaller layers or a smaller batch_size",
          .if_overfit = {Remedy::Raise("dropout"), Remedy::Raise("alpha"),
                         Remedy::Other("use smaller layers")},
          .if_underfit = {Remedy::Other("use larger layers"), Remedy::RunLonger("max_iter")}};
}

std::vector<std::string_view> ShapingParams(const Params& params) {
  std::vector<std::string_view> names = {
      "hidden_layer_sizes", "activation", "dropout", "residual", "filters",
      "kernel_size",        "stride",     "padding", "pooling",  "cell",
      "embedding_size"};
  std::erase_if(names, [&](std::string_view name) { return !params.values().contains(name); });
  return names;
}

std::string GivenLayers(const Params& params) {
  return fmt::format("{}", fmt::join(params.Texts("layers"), " "));
}

absl::Status CheckNetworkParams(const Params& params) {
  const bool adam = params.Choice("solver") == "adam";
  const bool never_stops = params.IsSet("early_stopping") && !params.Boolean("early_stopping");
  FITD_RETURN_IF_ERROR(
      RefuseInactive(params, {{params.IsSet("layers"), ShapingParams(params),
                               "together with layers", "change layers instead"},
                              {adam, {"momentum"}, "with solver=adam", "use solver=sgd or beta_1"},
                              {!adam, {"beta_1", "beta_2"}, "with solver=sgd", "use solver=adam"},
                              {never_stops,
                               {"validation_fraction"},
                               "with early_stopping=false",
                               "use early_stopping=true"}}));
  return params.IsSet("layers") ? ParseLayers(GivenLayers(params)).status() : absl::OkStatus();
}

}  // namespace fitd
