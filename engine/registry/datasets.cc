#include "engine/registry/datasets.h"

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/registry/dataset_append.h"
#include "engine/registry/pruning.h"
#include "engine/registry/records.h"
#include "engine/registry/reference.h"
#include "engine/store/digest.h"
#include "engine/table/spelling.h"
#include "engine/wire/inline_data.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

constexpr size_t kMaxFileNameBytes = 255;

void ProfileColumns(const Dataset& dataset, v1::Dataset& record) {
  record.clear_columns();
  for (size_t i = 0; i < dataset.columns.size(); ++i) record.add_columns();
  ParallelFor(dataset.columns.size(), [&](size_t i) {
    const InferredColumn& column = dataset.columns[i];
    const Rows rows = Rows::All(dataset.rows);
    v1::ColumnProfile& profile = *record.mutable_columns(static_cast<int>(i));
    profile = ProfileColumn(column.field(), column.values, rows, Summarize(column.values, rows));
    profile.set_stray_value(column.stray_value);
    Evict(column.values);
  });
}

absl::StatusOr<Blob> SaveColumns(const Dataset& dataset, BlobStore& blobs) {
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, blobs.NewTempBlob());
  const ArchiveWriter archive;
  dataset.Save(archive);
  FITD_RETURN_IF_ERROR(
      archive.WriteTo([&](std::string_view piece) { return temp_blob.Append(piece); }));
  return blobs.Publish(temp_blob);
}

// A file that is on the disk, but not yet in the catalog.
struct ReadUpload {
  StoredDataset stored;
  Blob source;
  Blob columns;

  absl::Status Enlist(Transaction& transaction) const {
    FITD_RETURN_IF_ERROR(source.enlist(transaction));
    return columns.enlist(transaction);
  }
};

// `earlier` is the version that the file is to be appended to, if any.
absl::StatusOr<ReadUpload> ReadAndPublish(const UploadedFile& upload, bool is_inline,
                                          const TempBlob& bytes, const v1::Dataset* earlier,
                                          BlobStore& blobs, Deadline deadline) {
  FITD_RETURN_IF_ERROR(upload.Check());
  DatasetFile file{.is_inline = is_inline, .source_path = bytes.file().path()};
  v1::Dataset& record = file.record;
  if (!is_inline) *record.mutable_read_options() = upload.options;
  FITD_ASSIGN_OR_RETURN(Dataset dataset,
                        RunCancellable(deadline, [&] { return OpenDatasetFile(file); }));
  KeepFormats(upload.written_as, dataset);
  absl::StatusOr<Blob> columns = Blob();
  absl::StatusOr<Blob> source;
  ParallelFor(2, [&](size_t task) {
    if (task == 1) {
      source = blobs.Publish(bytes);
      ProfileColumns(dataset, record);
    } else if (!is_inline) {
      columns = SaveColumns(dataset, blobs);
    }
  });
  FITD_RETURN_IF_ERROR(source.status());
  FITD_RETURN_IF_ERROR(columns.status());
  record.set_name(upload.name.empty() ? "~" + RandomId() : upload.name);
  record.set_rows(dataset.rows);
  record.set_column_count(dataset.columns.size());
  AddWarnings(dataset.warnings, *record.mutable_warnings());
  *record.mutable_create_time() = Now();
  record.set_size_bytes(static_cast<int64_t>(source->size));
  record.set_data_hash(source->hash);
  record.set_file_name(upload.file_name);
  record.set_logged_model(upload.logged_model);
  if (earlier != nullptr)
    FITD_RETURN_IF_ERROR(
        RunCancellable(deadline, [&] { return CheckAppended(dataset, *earlier, record); }));
  return ReadUpload{{std::move(record), is_inline, source->hash, columns->hash}, *source, *columns};
}

// The bytes and the options decide the columns, whose stored form may differ between releases.
bool HaveSameRows(const StoredDataset& a, const StoredDataset& b) {
  return a.record.data_hash() == b.record.data_hash() &&
         (a.columns_blob == b.columns_blob ||
          SerializeInOrder(a.record.read_options()) == SerializeInOrder(b.record.read_options()));
}

// Storing the same again changes nothing, so an upload can be retried. Numbers go on after a
// replacement, so that no model seems to have been trained on the new rows.
absl::StatusOr<v1::Dataset> Put(Transaction& transaction, StoredDataset stored, IfExists if_exists,
                                std::vector<std::string>& unused_blobs) {
  const std::string& name = stored.record.name();
  FITD_ASSIGN_OR_RETURN(const auto earlier, FindDatasetVersions(transaction, name));
  const bool is_stored = !earlier.empty() && HaveSameRows(earlier.back(), stored);
  if (!earlier.empty() && !is_stored && if_exists == IfExists::kRefuse) {
    return Error(reason::kNameTaken,
                 "the dataset {} exists with other contents; choose another name, or use "
                 "`new_version` or `replace`",
                 Quote(name));
  }
  if (if_exists == IfExists::kReplace) {
    for (const StoredDataset& old : std::span(earlier).first(earlier.size() - (is_stored ? 1 : 0)))
      FITD_RETURN_IF_ERROR(RemoveDataset(transaction, old, unused_blobs));
  }
  if (is_stored) return earlier.back().record;
  stored.first_version = earlier.empty() ? 1 : earlier.back().record.version() + 1;
  stored.record.set_version(stored.first_version);
  FITD_RETURN_IF_ERROR(InsertDataset(transaction, stored));
  return std::move(stored.record);
}

}  // namespace

absl::StatusOr<IfExists> IfExistsOf(bool replace, bool new_version) {
  if (replace && new_version)
    return Error(reason::kInvalidRequest, "give `replace` or `new_version`, not both");
  return replace ? IfExists::kReplace : new_version ? IfExists::kAddVersion : IfExists::kRefuse;
}

absl::Status UploadedFile::Check() const {
  if (!name.empty()) FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
  if (file_name.size() > kMaxFileNameBytes || !IsValidText(file_name))
    return Error(reason::kInvalidRequest, "a file's name is text of at most {} bytes",
                 kMaxFileNameBytes);
  return ToReadOptions(options).status();
}

absl::StatusOr<v1::Dataset> Datasets::Add(const UploadedFile& upload, TempBlob bytes,
                                          IfExists if_exists, Deadline deadline) {
  return Keep(upload, /*is_inline=*/false, std::move(bytes), if_exists, deadline);
}

absl::StatusOr<v1::Dataset> Datasets::Append(const UploadedFile& upload, TempBlob bytes,
                                             Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckName(upload.name, "dataset"));
  FITD_ASSIGN_OR_RETURN(const v1::Dataset newest, Get(upload.name));
  FITD_ASSIGN_OR_RETURN(const ReadUpload read, ReadAndPublish(upload, /*is_inline=*/false, bytes,
                                                              &newest, *store_.blobs, deadline));
  FITD_ASSIGN_OR_RETURN(
      v1::Dataset record,
      store_.catalog->Transact([&](Transaction& transaction) -> absl::StatusOr<v1::Dataset> {
        FITD_RETURN_IF_ERROR(read.Enlist(transaction));
        return InsertAppended(transaction, read.stored);
      }));
  record.clear_columns();
  return record;
}

absl::StatusOr<v1::Dataset> Datasets::FindOrAdd(const v1::Data& data) {
  FITD_RETURN_IF_ERROR(CheckOneSource(data));
  if (!data.dataset().empty()) return Get(data.dataset());
  FITD_ASSIGN_OR_RETURN(TempBlob source, store_.blobs->NewTempBlob());
  FITD_RETURN_IF_ERROR(
      source.Append(data.has_file() ? data.file().content() : SerializeInOrder(data)));
  return Keep({.options = data.file().options()}, /*is_inline=*/!data.has_file(), std::move(source),
              IfExists::kRefuse, {});
}

absl::StatusOr<v1::Dataset> Datasets::Keep(const UploadedFile& upload, bool is_inline,
                                           TempBlob bytes, IfExists if_exists, Deadline deadline) {
  FITD_ASSIGN_OR_RETURN(const ReadUpload read,
                        ReadAndPublish(upload, is_inline, bytes, nullptr, *store_.blobs, deadline));
  std::vector<std::string> unused;
  const auto put = [&](Transaction& transaction) -> absl::StatusOr<v1::Dataset> {
    FITD_RETURN_IF_ERROR(read.Enlist(transaction));
    return Put(transaction, read.stored, if_exists, unused);
  };
  FITD_ASSIGN_OR_RETURN(v1::Dataset record, if_exists == IfExists::kReplace
                                                ? store_.catalog->TransactToFree(put)
                                                : store_.catalog->Transact(put));
  for (const std::string& blob : unused) store_.blobs->Collect(blob);
  return record;
}

absl::StatusOr<v1::Dataset> Datasets::Get(const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(StoredDataset stored, store_.catalog->Read([&](Transaction& transaction) {
    return FindDataset(transaction, reference);
  }));
  return std::move(stored.record);
}

absl::StatusOr<v1::Dataset> Datasets::Describe(const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(v1::Dataset record, Get(reference));
  if (record.appended_rows() == 0) return record;
  FITD_ASSIGN_OR_RETURN(DatasetFiles files, Locate(ReferenceTo(record)));
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, OpenDataset(files));
  ProfileColumns(dataset, record);
  return record;
}

absl::StatusOr<v1::ListDatasetsResponse> Datasets::List(const v1::ListDatasetsRequest& request,
                                                        const std::string& prefix) const {
  return store_.catalog->Read(
      [&](Transaction& transaction) { return ListDatasets(transaction, request, prefix); });
}

absl::StatusOr<DatasetFiles> Datasets::Locate(const std::string& reference) const {
  using Parts = std::vector<StoredDataset>;
  FITD_ASSIGN_OR_RETURN(
      Parts parts, store_.catalog->Read([&](Transaction& transaction) -> absl::StatusOr<Parts> {
        FITD_ASSIGN_OR_RETURN(const StoredDataset last, FindDataset(transaction, reference));
        return FindDatasetVersions(transaction, last.record.name(), last.first_version,
                                   last.record.version());
      }));
  DatasetFiles located;
  for (StoredDataset& part : parts) {
    const absl::StatusOr<BlobFile> source = store_.blobs->Fetch(part.source_blob);
    if (absl::IsDataLoss(source.status())) {
      return InContext(fmt::format("upload the dataset {} again", Quote(part.record.name())),
                       source.status());
    }
    FITD_RETURN_IF_ERROR(source.status());
    const absl::StatusOr<BlobFile> fetched =
        part.is_inline ? BlobFile() : store_.blobs->Fetch(part.columns_blob);
    if (absl::IsUnavailable(fetched.status())) return fetched.status();
    const BlobFile columns = fetched.value_or(BlobFile());
    located.files.push_back({std::move(part.record), part.is_inline, source->path, columns.path});
    if (!columns.path.empty()) {
      FITD_ASSIGN_OR_RETURN(located.files.back().columns_object,
                            store_.blobs->ObjectOf(part.columns_blob));
    }
    located.pins.insert(located.pins.end(), {source->pin, columns.pin});
  }
  return located;
}

absl::Status Datasets::Delete(const std::string& name) {
  std::vector<std::string> unused;
  FITD_RETURN_IF_ERROR(store_.catalog->TransactToFree([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const StoredDataset found, FindDataset(transaction, name));
    if (found.record.name() != name) {
      return Error(reason::kInvalidName,
                   "later versions may share the rows of {}; delete the whole dataset, or prune it",
                   Quote(name));
    }
    FITD_ASSIGN_OR_RETURN(const auto versions, FindDatasetVersions(transaction, name));
    for (const StoredDataset& version : versions)
      FITD_RETURN_IF_ERROR(RemoveDataset(transaction, version, unused));
    return absl::OkStatus();
  }));
  for (const std::string& blob : unused) store_.blobs->Collect(blob);
  return absl::OkStatus();
}

absl::StatusOr<v1::Pruning> Datasets::Prune(const v1::PruneDatasetRequest& request,
                                            const std::string& prefix) {
  std::vector<std::string> unused;
  FITD_ASSIGN_OR_RETURN(v1::Pruning pruning,
                        store_.catalog->TransactToFree([&](Transaction& transaction) {
                          return PruneDataset(transaction, request, prefix, unused);
                        }));
  for (const std::string& blob : unused) store_.blobs->Collect(blob);
  return pruning;
}

void Datasets::Release(const std::string& name) {
  // If this fails, ReleaseExpired() tries again.
  if (IsTemporaryDataset(name)) Delete(name).IgnoreError();
}

void Datasets::ReleaseExpired() {
  const absl::StatusOr<SqlRows> expired = store_.catalog->Query(
      "SELECT name FROM datasets WHERE expire_seconds < ?1", {Now().seconds()});
  for (const std::string& name : FirstCells(expired.value_or(SqlRows()))) Release(name);
}

absl::StatusOr<Table> RequestData::Read(std::span<const Field> fields, RowPolicy policy,
                                        std::vector<Warning>& warnings) const {
  FITD_RETURN_IF_ERROR(CheckOneSource(data_));
  if (data_.dataset().empty()) return DecodeData(data_, fields, warnings, policy);
  FITD_ASSIGN_OR_RETURN(DatasetFiles files, datasets_.Locate(data_.dataset()));
  if (files.files[0].is_inline) {
    return Error(reason::kInvalidRequest, "the dataset {} belongs to a job",
                 Quote(data_.dataset()));
  }
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, OpenDataset(files));
  return dataset.ReadForModel(fields, policy, warnings);
}

std::shared_ptr<const TableSource> RequestData::Copy() const {
  auto owner = std::make_shared<const v1::Data>(data_);
  auto copy = std::make_shared<RequestData>(datasets_, *owner);
  copy->owner_ = std::move(owner);
  return copy;
}

}  // namespace fitd
