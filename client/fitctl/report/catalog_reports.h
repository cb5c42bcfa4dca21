// Several versions at once: listed, side by side, or pruned.
#pragma once

#include <string>
#include <vector>

#include "fitd/v1/registry_service.pb.h"

namespace fitd::fitctl {

struct ListColumns {
  std::string metric;  // Empty for each version's main one.
  bool hyperparameters = false;
};

void PrintVersions(const std::vector<v1::ModelVersion>& versions, const ListColumns& columns);
void PrintSideBySide(const v1::CompareVersionsResponse& compared);
// `name` is the model's, or as in "dataset:sales".
void PrintPruning(const std::string& name, const v1::Pruning& pruning, bool dry_run);

}  // namespace fitd::fitctl
