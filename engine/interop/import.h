// Models that LightGBM or XGBoost trained, as fitd's own.
#pragma once

#include "engine/interop/import_options.h"
#include "engine/training/trained_model.h"

namespace fitd {

inline constexpr size_t kMaxImportBytes = size_t{256} << 20;

// `bytes` may be anything at all.
absl::StatusOr<TrainedModel> ImportModel(std::string_view bytes, const ImportOptions& options = {});

}  // namespace fitd
