// Changes to the registry, apart from how their messages travel.
#pragma once

#include "server/call.h"

namespace fitd {

// Names the change in the call's line of the log.
absl::StatusOr<v1::AliasChange> Noted(Call& call, absl::StatusOr<v1::AliasChange> change);

absl::StatusOr<v1::AliasChange> SetAlias(Call& call, const v1::SetAliasRequest& request);

// `file` has `bytes` bytes.
absl::StatusOr<v1::ModelVersion> ImportVersion(Call& call, const std::string& model, TempBlob file,
                                               size_t bytes, const ImportOptions& options);

struct ExportedFile {
  std::string_view bytes;
  std::shared_ptr<const void> storage;
};

absl::StatusOr<ExportedFile> Export(Call& call, const v1::ExportVersionRequest& request);

}  // namespace fitd
