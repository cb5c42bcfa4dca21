// The parameters that mlp, cnn and rnn share.
#pragma once

#include <string>
#include <vector>

#include "engine/learners/learner.h"

namespace fitd {

struct NetworkDefaults {
  double rate;
  double dropout;
  ParamValue clip_norm;
};

ParamSpec ActivationParam();
ParamSpec SizesParam(std::string name, std::vector<double> sizes, std::string help);

// `own` are the parameters that shape the default layers, or the input.
LearnerSpec NetworkSpec(std::string name, std::string summary, std::vector<ParamSpec> own,
                        const NetworkDefaults& defaults);

// Refuses `layers` that do not parse, and shared parameters that would have no effect.
absl::Status CheckNetworkParams(const Params& params);

// Those of the learner's parameters that shape its default layers.
std::vector<std::string_view> ShapingParams(const Params& params);

// The parameter `layers`, in the notation of layer_text.h.
std::string GivenLayers(const Params& params);

}  // namespace fitd
