// What each model's aliases serve and how well that goes, from what the catalog already holds.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

// Lists only models whose names start with `prefix`.
absl::StatusOr<v1::ListModelsResponse> ListModels(Transaction& transaction,
                                                  const v1::ListModelsRequest& request,
                                                  const std::string& prefix);

}  // namespace fitd
