#pragma once

#include "engine/table/appended_dataset.h"
#include "fitd/v1/dataset_service.pb.h"

namespace fitd {

struct DatasetFile {
  v1::Dataset record;      // Of the version that added it.
  bool is_inline = false;  // The source is a serialized v1::Data, not a file.
  std::string source_path;
  std::string columns_path;         // Empty if there is no sound columnar copy.
  std::string columns_object;       // Its name for other machines.
  std::string_view mapped_columns;  // Its bytes, for as long as the dataset that was opened lives.
};

// All that is needed to open a version of a dataset, also in a job's process, which has no catalog.
struct DatasetFiles {
  std::vector<DatasetFile> files;                 // In the order of their rows.
  std::vector<std::shared_ptr<const void>> pins;  // They keep the files in the cache.

  const v1::Dataset& record() const { return files.back().record; }
};

// Maps the columns, or failing those parses the source. If `record.read_options` leaves anything
// open, fills in what was detected.
absl::StatusOr<Dataset> OpenDatasetFile(DatasetFile& file);
absl::StatusOr<Dataset> OpenDataset(DatasetFiles& version);

// What the columns of a version's record ask of appended rows.
std::vector<SchemaColumn> SchemaOf(const v1::Dataset& record);

}  // namespace fitd
