#pragma once

#include <optional>
#include "engine/registry/aliases.h"
#include "engine/registry/change_follower.h"
#include "engine/registry/datasets.h"
#include "engine/registry/versions.h"

namespace fitd {

// Everything that a store holds by name.
struct Registry {
  Registry(Store opened, size_t cache_bytes)
      : store(std::move(opened)),
        datasets(store),
        models(store, cache_bytes),
        versions(store, models),
        aliases(store, models, datasets) {
    if (store.catalog->is_shared()) follower.emplace(*store.catalog, models);
  }

  Store store;
  Datasets datasets;
  ModelCache models;
  Versions versions;
  Aliases aliases;
  std::optional<ChangeFollower> follower;
};

}  // namespace fitd
