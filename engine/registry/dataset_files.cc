#include "engine/registry/dataset_files.h"

#include "engine/base/file.h"
#include "engine/table/readers/file_reader.h"
#include "engine/wire/inline_data.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

absl::StatusOr<Dataset> ParseInline(std::string_view bytes) {
  const auto data = std::make_shared<v1::Data>();
  if (!data->ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
    return Error(reason::kDamagedFile, "the stored rows are damaged");
  }
  return InferData(data);
}

absl::StatusOr<Dataset> MapColumns(DatasetFile& file, const ReadOptions& options) {
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Open(file.columns_path));
  file.mapped_columns = mapped->bytes();
  FITD_ASSIGN_OR_RETURN(const ArchiveReader archive, ArchiveReader::Open(mapped->bytes()));
  FITD_ASSIGN_OR_RETURN(Dataset dataset, Dataset::Load(archive, mapped, options));
  for (const v1::Warning& warning : file.record.warnings()) {
    dataset.warnings.push_back({warning.reason(), warning.message(), warning.column()});
  }
  return dataset;
}

}  // namespace

absl::StatusOr<Dataset> OpenDatasetFile(DatasetFile& file) {
  FITD_ASSIGN_OR_RETURN(const auto source, MappedFile::Open(file.source_path));
  if (file.is_inline) return ParseInline(source->bytes());

  FITD_ASSIGN_OR_RETURN(ReadOptions options, ToReadOptions(file.record.read_options()));
  FITD_ASSIGN_OR_RETURN(Dataset dataset, file.columns_path.empty()
                                             ? InferFile(source->bytes(), options)
                                             : MapColumns(file, options));
  *file.record.mutable_read_options() = ToMessage(options);
  if (options.separator != 0 && !options.header) {
    options.header = options.reads_every_row = true;
    options.footer_lines = 0;
  }
  dataset.reread = RereadOf(source->bytes(), options, source);
  return dataset;
}

absl::StatusOr<Dataset> OpenDataset(DatasetFiles& version) {
  std::vector<Dataset> parts;
  for (DatasetFile& file : version.files) {
    FITD_ASSIGN_OR_RETURN(parts.emplace_back(), OpenDatasetFile(file));
  }
  if (parts.size() == 1) return std::move(parts[0]);
  return JoinDatasets(std::move(parts), SchemaOf(version.record()));
}

std::vector<SchemaColumn> SchemaOf(const v1::Dataset& record) {
  std::vector<SchemaColumn> schema;
  for (const v1::ColumnProfile& column : record.columns()) {
    const bool holds_strings =
        column.type() == v1::COLUMN_TYPE_CATEGORY || column.type() == v1::COLUMN_TYPE_TEXT;
    schema.push_back(
        {FieldOf(column), column.has_categories() && !holds_strings, column.stray_value()});
  }
  return schema;
}

}  // namespace fitd
