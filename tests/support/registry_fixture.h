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

  Draft DraftOf(std::string_view bytes) {
    Draft draft = registry_->store.blobs->NewDraft().value();
    EXPECT_TRUE(draft.Append(bytes).ok());
    return draft;
  }

  absl::StatusOr<v1::Dataset> Upload(const std::string& name, std::string_view csv,
                                     bool replace = false) {
    return registry_->datasets.Add(name, DraftOf(csv), {}, replace);
  }

  std::optional<Registry> registry_;
};

}  // namespace fitd
