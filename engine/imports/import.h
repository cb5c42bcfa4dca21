// Models that LightGBM or XGBoost trained, as fitd's own.
#pragma once

#include "engine/pipeline/model_file.h"

namespace fitd {

inline constexpr size_t kMaxImportBytes = size_t{256} << 20;

// Whether `bytes` start as a file of another library does, even one that ImportModel() refuses.
bool IsForeignModel(std::string_view bytes);

// `bytes` may be anything at all. `target` names the column that the model predicts.
absl::StatusOr<TrainedModel> ImportModel(std::string_view bytes, const std::string& target);

}  // namespace fitd
