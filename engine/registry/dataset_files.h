#pragma once

#include <string>

#include "engine/table/dataset.h"
#include "fitd/v1/dataset_service.pb.h"

namespace fitd {

// All that is needed to open a stored dataset, also in a job's process, which has no catalog.
struct DatasetFiles {
  v1::Dataset record;
  bool is_inline = false;  // The source is a serialized v1::Data, not a file.
  std::string source_path;
  std::string columns_path;                       // Empty if there is no sound columnar copy.
  std::vector<std::shared_ptr<const void>> pins;  // They keep the two files in the cache.
};

// Maps the columns, or failing those parses the source. If `record.read_options` leaves anything
// open, fills in what was detected.
absl::StatusOr<Dataset> OpenDataset(DatasetFiles& files);

}  // namespace fitd
