#include "client/fitctl/version_flags.h"

#include <fmt/core.h>

#include "client/fitctl/text/terminal.h"

namespace fitd::fitctl {

Parameters TagFlags() {
  return {{"--tag", "KEY=VALUE", "Tag the version, as in commit=4f2a91c; repeatable",
           Occurs::kRepeated},
          {"--note", "TEXT", "A note to keep with the version"}};
}

google::protobuf::Map<std::string, std::string> TagsFrom(const Arguments& arguments) {
  google::protobuf::Map<std::string, std::string> tags;
  for (const std::string& tag : arguments.All("--tag")) {
    const size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos)
      FailUsage(fmt::format("--tag needs KEY=VALUE, not \"{}\"", tag));
    const std::string key = tag.substr(0, equals);
    if (tags.contains(key)) FailUsage(fmt::format("--tag gives \"{}\" twice", key));
    tags[key] = tag.substr(equals + 1);
  }
  return tags;
}

Parameters ExistingDatasetFlags() {
  return {{"--replace", "", "Replace an existing dataset of this name, with all its versions"},
          {"--new-version", "", "Make it the next version of an existing dataset of this name"}};
}

Parameters PruneFlags() {
  return {{"--keep", "N", "How many of the newest versions to keep; at least 1", Occurs::kRequired},
          {"--dry-run", "", "Delete nothing, and only say what would be deleted"}};
}

client::PruneOptions PruneOptionsFrom(const Arguments& arguments) {
  return {.keep = static_cast<uint32_t>(arguments.Whole("--keep").value_or(0)),
          .dry_run = arguments.Has("--dry-run")};
}

Parameter MachinesFlag() {
  return {"--machines", "N",
          "For gradient_boosting: divide the rows among N of the server's MPI hosts"};
}

uint32_t MachinesFrom(const Arguments& arguments) {
  return static_cast<uint32_t>(arguments.Whole("--machines").value_or(0));
}

}  // namespace fitd::fitctl
