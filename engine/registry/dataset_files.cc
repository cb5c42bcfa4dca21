#include "engine/registry/dataset_files.h"

#include "engine/base/file.h"
#include "engine/table/readers/file_reader.h"
#include "engine/wire/inline_data.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

absl::StatusOr<Dataset> ParseInline(std::string_view bytes) {
  const auto data = std::make_shared<v1::Data>();
  if (!data->ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
    return Error(reason::kDamagedFile, "the stored rows are damaged");
  }
  return InferData(data);
}

absl::StatusOr<Dataset> MapColumns(const DatasetFiles& files, const ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Open(files.columns_path));
  FITD_ASSIGN_OR_RETURN(const ArchiveReader archive, ArchiveReader::Open(mapped->bytes()));
  FITD_ASSIGN_OR_RETURN(Dataset dataset, Dataset::Load(archive, mapped, options));
  for (const v1::Warning& warning : files.record.warnings()) {
    dataset.warnings.push_back({warning.reason(), warning.message(), warning.column()});
  }
  return dataset;
}

}  // namespace

absl::StatusOr<Dataset> OpenDataset(DatasetFiles& files) {
  FITD_ASSIGN_OR_RETURN(const auto source, MappedFile::Open(files.source_path));
  if (files.is_inline) return ParseInline(source->bytes());

  FITD_ASSIGN_OR_RETURN(ReadOptions options, ToReadOptions(files.record.read_options()));
  FITD_ASSIGN_OR_RETURN(Dataset dataset, files.columns_path.empty()
                                             ? InferFile(source->bytes(), options)
                                             : MapColumns(files, options));
  *files.record.mutable_read_options() = ToMessage(options);
  if (options.separator != 0 && !options.header) {
    options.header = options.reads_every_row = true;
    options.footer_lines = 0;
  }
  dataset.reread = RereadOf(source->bytes(), options, source);
  return dataset;
}

}  // namespace fitd
