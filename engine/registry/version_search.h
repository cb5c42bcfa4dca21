// Finding versions again: by their tags, their scores and how they differ.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

absl::Status CheckTags(const google::protobuf::Map<std::string, std::string>& tags,
                       const std::string& note);

// Of the models whose names start with `prefix`.
absl::StatusOr<v1::ListVersionsResponse> ListVersions(Transaction& transaction,
                                                      const v1::ListVersionsRequest& request,
                                                      const std::string& prefix);

absl::StatusOr<v1::CompareVersionsResponse> CompareVersions(
    Transaction& transaction, const v1::CompareVersionsRequest& request);

}  // namespace fitd
