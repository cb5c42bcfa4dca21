#pragma once

#include <optional>

#include "engine/registry/registry.h"
#include "tests/support/store_fixture.h"

namespace fitd {

class RegistryFixture : public StoreFixture {
 protected:
  RegistryFixture() { Reopen(); }

  void Reopen(size_t cache_bytes = 1 << 20) {
    registry_.reset();
    registry_.emplace(Store::Open(options_).value(), cache_bytes);
  }

  TempBlob TempBlobOf(std::string_view bytes) {
    TempBlob temp_blob = registry_->store.blobs->NewTempBlob().value();
    EXPECT_TRUE(temp_blob.Append(bytes).ok());
    return temp_blob;
  }

  absl::StatusOr<v1::Dataset> Upload(const std::string& name, std::string_view csv,
                                     bool replace = false) {
    return registry_->datasets.Add({name}, TempBlobOf(csv), IfExistsOf(replace, false).value());
  }

  std::optional<Registry> registry_;
};

}  // namespace fitd
