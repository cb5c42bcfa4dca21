#include "engine/registry/datasets.h"

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "engine/registry/reference.h"
#include "engine/store/digest.h"
#include "engine/wire/inline_data.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

constexpr int64_t kTemporarySeconds = 3600;

struct StoredDataset {
  DatasetFiles files;  // Without the paths.
  std::string source_blob;
  std::string columns_blob;
};

absl::StatusOr<StoredDataset> Find(Transaction& transaction, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          "SELECT record, is_inline, source_blob, columns_blob FROM datasets WHERE name = ?1",
          {name}));
  if (rows.empty()) {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows names,
        transaction.Query("SELECT name FROM datasets WHERE expire_seconds IS NULL LIMIT 10000"));
    return Error(reason::kDatasetNotFound, "there is no dataset {}; {}", Quote(name),
                 names.empty() ? "upload it first" : Suggest(name, FirstCells(names)));
  }
  StoredDataset stored{{.is_inline = rows[0][1].integer != 0}, rows[0][2].text, rows[0][3].text};
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], stored.files.record));
  return stored;
}

absl::Status Remove(Transaction& transaction, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows jobs,
      transaction.Query("SELECT id FROM jobs WHERE dataset = ?1 LIMIT 1", {name}));
  if (!jobs.empty()) {
    return Error(reason::kInUse, "the job {} uses the dataset {}; wait for it, or cancel it",
                 jobs[0][0].text, Quote(name));
  }
  // A temporary one goes when its job ends, before the caller has read why that failed.
  if (!IsTemporaryDataset(name)) FITD_RETURN_IF_ERROR(EraseJobsOf(transaction, name));
  return transaction.Run("DELETE FROM datasets WHERE name = ?1", {name});
}

void Describe(const Dataset& dataset, v1::Dataset& record) {
  record.set_rows(dataset.rows);
  record.set_column_count(dataset.columns.size());
  AddWarnings(dataset.warnings, *record.mutable_warnings());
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

absl::Status Insert(Transaction& transaction, const StoredDataset& stored) {
  const v1::Dataset& record = stored.files.record;
  v1::Dataset summary = record;
  summary.clear_columns();
  summary.clear_warnings();
  SqlParameter expiry;
  if (IsTemporaryDataset(record.name()))
    expiry = record.create_time().seconds() + kTemporarySeconds;
  return transaction.Run(
      "INSERT INTO datasets (name, source_blob, is_inline, columns_blob, expire_seconds, summary, "
      "record) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
      {record.name(), stored.source_blob, int64_t{stored.files.is_inline}, stored.columns_blob,
       expiry, SqlBytes{summary.SerializeAsString()}, SqlBytes{record.SerializeAsString()}});
}

// These and the bytes decide the columns, whose stored form may differ between releases.
std::string ReadOptionsOf(const StoredDataset& stored) {
  return SerializeInOrder(stored.files.record.read_options());
}

// Returns the dataset that had the name, if any. Storing the same again changes nothing, so an
// upload can be retried.
absl::StatusOr<StoredDataset> Put(Transaction& transaction, StoredDataset& stored, bool replace) {
  const std::string& name = stored.files.record.name();
  absl::StatusOr<StoredDataset> earlier = Find(transaction, name);
  if (absl::IsNotFound(earlier.status())) {
    earlier = StoredDataset();
  } else if (!earlier.ok()) {
    return earlier;
  } else if (earlier->source_blob == stored.source_blob &&
             (earlier->columns_blob == stored.columns_blob ||
              ReadOptionsOf(*earlier) == ReadOptionsOf(stored))) {
    stored = *earlier;
    return earlier;
  } else if (replace) {
    FITD_RETURN_IF_ERROR(Remove(transaction, name));
  } else {
    return Error(reason::kNameTaken,
                 "the dataset {} exists with other contents; choose another name, or use `replace`",
                 Quote(name));
  }
  FITD_RETURN_IF_ERROR(Insert(transaction, stored));
  return earlier;
}

void CollectBlobs(const StoredDataset& stored, BlobStore& blobs) {
  if (!stored.source_blob.empty()) blobs.Collect(stored.source_blob);
  if (!stored.columns_blob.empty()) blobs.Collect(stored.columns_blob);
}

absl::StatusOr<Blob> SaveColumns(const Dataset& dataset, BlobStore& blobs) {
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, blobs.NewTempBlob());
  const ArchiveWriter archive;
  dataset.Save(archive);
  FITD_RETURN_IF_ERROR(
      archive.WriteTo([&](std::string_view piece) { return temp_blob.Append(piece); }));
  return blobs.Publish(temp_blob);
}

}  // namespace

bool IsTemporaryDataset(std::string_view name) { return name.starts_with('~'); }

absl::StatusOr<v1::Dataset> Datasets::Add(const std::string& name, TempBlob file,
                                          const v1::ReadOptions& options, bool replace,
                                          Deadline deadline) {
  if (!name.empty()) FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
  DatasetFiles files;
  files.record.set_name(name);
  *files.record.mutable_read_options() = options;
  return Keep(std::move(files), std::move(file), replace, deadline);
}

absl::StatusOr<v1::Dataset> Datasets::FindOrAdd(const v1::Data& data) {
  FITD_RETURN_IF_ERROR(CheckOneSource(data));
  if (!data.dataset().empty()) return Get(data.dataset());
  DatasetFiles files{.is_inline = !data.has_file()};
  if (data.has_file()) *files.record.mutable_read_options() = data.file().options();
  FITD_ASSIGN_OR_RETURN(TempBlob source, store_.blobs->NewTempBlob());
  FITD_RETURN_IF_ERROR(
      source.Append(data.has_file() ? data.file().content() : SerializeInOrder(data)));
  return Keep(std::move(files), std::move(source), /*replace=*/false, {});
}

absl::StatusOr<v1::Dataset> Datasets::Keep(DatasetFiles files, TempBlob source, bool replace,
                                           Deadline deadline) {
  files.source_path = source.file().path();
  absl::StatusOr<Blob> columns = Blob();
  absl::StatusOr<Blob> bytes;
  {
    FITD_ASSIGN_OR_RETURN(const Dataset dataset,
                          RunCancellable(deadline, [&] { return OpenDataset(files); }));
    ParallelFor(2, [&](size_t task) {
      if (task == 1) {
        bytes = store_.blobs->Publish(source);
        Describe(dataset, files.record);
      } else if (!files.is_inline) {
        columns = SaveColumns(dataset, *store_.blobs);
      }
    });
  }
  FITD_RETURN_IF_ERROR(bytes.status());
  FITD_RETURN_IF_ERROR(columns.status());

  v1::Dataset& record = files.record;
  if (record.name().empty()) record.set_name("~" + RandomId());
  *record.mutable_create_time() = Now();
  record.set_size_bytes(static_cast<int64_t>(bytes->size));
  record.set_data_hash(bytes->hash);
  StoredDataset stored{std::move(files), bytes->hash, columns->hash};
  const auto put = [&](Transaction& transaction) -> absl::StatusOr<StoredDataset> {
    FITD_RETURN_IF_ERROR(bytes->enlist(transaction));
    FITD_RETURN_IF_ERROR(columns->enlist(transaction));
    return Put(transaction, stored, replace);
  };
  FITD_ASSIGN_OR_RETURN(const StoredDataset earlier, replace ? store_.catalog->TransactToFree(put)
                                                             : store_.catalog->Transact(put));
  CollectBlobs(earlier, *store_.blobs);
  return std::move(stored.files.record);
}

absl::StatusOr<v1::Dataset> Datasets::Get(const std::string& name) const {
  FITD_ASSIGN_OR_RETURN(StoredDataset stored, store_.catalog->Read([&](Transaction& transaction) {
    return Find(transaction, name);
  }));
  return std::move(stored.files.record);
}

absl::StatusOr<v1::ListDatasetsResponse> Datasets::List(const v1::ListDatasetsRequest& request,
                                                        const std::string& prefix) const {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      store_.catalog->Query("SELECT summary, name FROM datasets WHERE expire_seconds IS NULL AND "
                            "name > ?1 AND substr(name, 1, length(?3)) = ?3 ORDER BY name LIMIT ?2",
                            {request.page_token(), size + 1, prefix}));
  v1::ListDatasetsResponse page;
  FITD_RETURN_IF_ERROR(
      FillPage(rows, size, *page.mutable_datasets(), *page.mutable_next_page_token()));
  return page;
}

absl::StatusOr<DatasetFiles> Datasets::Locate(const std::string& name) const {
  FITD_ASSIGN_OR_RETURN(StoredDataset stored, store_.catalog->Read([&](Transaction& transaction) {
    return Find(transaction, name);
  }));
  const absl::StatusOr<BlobFile> source = store_.blobs->Fetch(stored.source_blob);
  if (absl::IsDataLoss(source.status())) {
    return InContext(fmt::format("upload the dataset {} again", Quote(name)), source.status());
  }
  FITD_RETURN_IF_ERROR(source.status());
  const absl::StatusOr<BlobFile> fetched =
      stored.files.is_inline ? BlobFile() : store_.blobs->Fetch(stored.columns_blob);
  if (absl::IsUnavailable(fetched.status())) return fetched.status();
  const BlobFile columns = fetched.value_or(BlobFile());
  stored.files.source_path = source->path;
  stored.files.columns_path = columns.path;
  stored.files.pins = {source->pin, columns.pin};
  return std::move(stored.files);
}

absl::Status Datasets::Delete(const std::string& name) {
  FITD_ASSIGN_OR_RETURN(const StoredDataset stored,
                        store_.catalog->TransactToFree(
                            [&](Transaction& transaction) -> absl::StatusOr<StoredDataset> {
                              FITD_ASSIGN_OR_RETURN(StoredDataset found, Find(transaction, name));
                              FITD_RETURN_IF_ERROR(Remove(transaction, name));
                              return found;
                            }));
  CollectBlobs(stored, *store_.blobs);
  return absl::OkStatus();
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
  if (files.is_inline) {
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
