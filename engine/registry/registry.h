#pragma once

#include "engine/registry/aliases.h"
#include "engine/registry/datasets.h"
#include "engine/registry/versions.h"

namespace fitd {

// Everything that a data folder holds by name.
struct Registry {
  Registry(Store opened, size_t cache_bytes)
      : store(std::move(opened)),
        datasets(store),
        models(store, cache_bytes),
        versions(store, models),
        aliases(store, models) {}

  Store store;
  Datasets datasets;
  ModelCache models;
  Versions versions;
  Aliases aliases;
};

}  // namespace fitd
