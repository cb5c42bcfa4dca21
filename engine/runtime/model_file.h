// A model file: a header with a format version and a checksum, then an archive with the version's
// record and its pipeline. docs/compatibility/model-file.md gives the layout.
#pragma once

#include "engine/runtime/pipeline.h"

namespace fitd {

inline constexpr uint32_t kModelFormatVersion = 4;

// The same arguments always give the same bytes. `record` is a serialized fitd.v1.ModelVersion,
// which predicting does not need.
absl::Status EncodeModelFile(std::string_view record, const Pipeline& pipeline,
                             absl::FunctionRef<absl::Status(std::string_view)> sink);

// Whether `bytes` start as a model file does, even one that is damaged.
bool IsModelFile(std::string_view bytes);

struct ModelFile {
  uint32_t format_version;
  Pipeline pipeline;
  // These two view the file's bytes.
  std::string_view record;
  ArchiveReader pipeline_arrays;
};

// `bytes` start on an 8-byte boundary, and may be anything at all.
absl::StatusOr<ModelFile> DecodeModelFile(std::string_view bytes);

}  // namespace fitd
