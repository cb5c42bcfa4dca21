// The flags that train, tag, add and prune versions of models and datasets.
#pragma once

#include <google/protobuf/map.h>

#include <string>

#include "client/fitctl/command.h"
#include "fitd/client.h"

namespace fitd::fitctl {

// --tag and --note.
Parameters TagFlags();
google::protobuf::Map<std::string, std::string> TagsFrom(const Arguments& arguments);

// --machines.
Parameter MachinesFlag();
uint32_t MachinesFrom(const Arguments& arguments);

// --replace and --new-version.
Parameters ExistingDatasetFlags();

// --keep and --dry-run.
Parameters PruneFlags();
client::PruneOptions PruneOptionsFrom(const Arguments& arguments);

}  // namespace fitd::fitctl
