// Predictions from a model file, without a server.
#pragma once

#include "fitd/client.h"

namespace fitd::fitctl {

// Whether a MODEL argument stands for a file: it has a slash, which no model's name has, or it ends
// in .fitd and there is such a file.
bool NamesModelFile(const std::string& model);

// As Client::PredictFile(), through the embedded runtime.
absl::Status PredictWithModelFile(const std::string& path, client::Source file,
                                  const client::PredictionSink& sink,
                                  const client::PredictOptions& options,
                                  const v1::ReadOptions& read_options);

}  // namespace fitd::fitctl
