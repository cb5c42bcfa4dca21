#include "engine/registry/versions.h"

#include "engine/base/wording.h"
#include "engine/evaluation/reference_rows.h"
#include "engine/interop/import.h"
#include "engine/registry/pruning.h"
#include "engine/registry/records.h"
#include "engine/registry/version_search.h"
#include "engine/training/trained_model.h"

namespace fitd {
namespace {

absl::StatusOr<TempBlob> Convert(std::string_view bytes, const ImportOptions& options,
                                 const TableSource* reference, BlobStore& blobs) {
  FITD_ASSIGN_OR_RETURN(TrainedModel model,
                        IsModelFile(bytes) ? ReadModelFile(bytes) : ImportModel(bytes, options));
  if (reference != nullptr) FITD_RETURN_IF_ERROR(AddReferenceRows(*reference, model));
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, blobs.NewTempBlob());
  FITD_RETURN_IF_ERROR(
      WriteModelFile(model, [&](std::string_view piece) { return temp_blob.Append(piece); }));
  return temp_blob;
}

}  // namespace

absl::StatusOr<v1::ModelVersion> Versions::Get(const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(const Reference parsed, Reference::Parse(reference));
  return store_.catalog->Read(
      [&](Transaction& transaction) { return FindRecord(transaction, parsed); });
}

absl::StatusOr<v1::ModelVersion> Versions::Describe(const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(v1::ModelVersion record, Get(reference));
  if (record.has_holds_training_rows()) return record;
  // An earlier release did not record it. A file that cannot be read leaves it unknown.
  if (const auto file = Export(VersionName(record.name(), record.version())); file.ok()) {
    if (const auto model = ReadModelFile((*file)->bytes()); model.ok())
      record.set_holds_training_rows(model->record.holds_training_rows());
  }
  return record;
}

absl::StatusOr<v1::ListVersionsResponse> Versions::List(const v1::ListVersionsRequest& request,
                                                        const std::string& prefix) const {
  return store_.catalog->Read(
      [&](Transaction& transaction) { return ListVersions(transaction, request, prefix); });
}

absl::StatusOr<v1::ModelVersion> Versions::Tag(const v1::TagVersionRequest& request) {
  FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(request.model()));
  return store_.catalog->TransactToFree(
      [&](Transaction& transaction) -> absl::StatusOr<v1::ModelVersion> {
        FITD_ASSIGN_OR_RETURN(v1::ModelVersion record, FindRecord(transaction, reference));
        for (const std::string& key : request.remove()) record.mutable_tags()->erase(key);
        for (const auto& [key, value] : request.tags()) (*record.mutable_tags())[key] = value;
        if (request.has_note()) record.set_note(request.note());
        FITD_RETURN_IF_ERROR(CheckTags(record.tags(), record.note()));
        FITD_RETURN_IF_ERROR(UpdateRecord(transaction, record));
        return record;
      });
}

absl::StatusOr<v1::DeleteVersionsResponse> Versions::Delete(
    const v1::DeleteVersionsRequest& request, const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(request.model()));
  if (!reference.alias.empty() || (reference.version == 0) != request.all_versions()) {
    return Error(
        reason::kInvalidRequest,
        R"(name one version by its number, as in "{0}:3", or ask for all versions of "{0}")",
        reference.name);
  }
  std::vector<std::string> blobs;
  FITD_ASSIGN_OR_RETURN(const std::vector<int32_t> removed,
                        store_.catalog->TransactToFree([&](Transaction& transaction) {
                          return RemoveVersions(transaction, reference, actor, blobs);
                        }));
  Forget(reference.name, removed, blobs);
  v1::DeleteVersionsResponse response;
  response.mutable_versions()->Assign(removed.begin(), removed.end());
  return response;
}

absl::StatusOr<v1::Pruning> Versions::Prune(const v1::PruneVersionsRequest& request,
                                            const std::string& actor) {
  std::vector<std::string> blobs;
  FITD_ASSIGN_OR_RETURN(v1::Pruning pruning,
                        store_.catalog->TransactToFree([&](Transaction& transaction) {
                          return PruneVersions(transaction, request, actor, blobs);
                        }));
  if (!request.dry_run())
    Forget(request.model(), std::vector(pruning.versions().begin(), pruning.versions().end()),
           blobs);
  return pruning;
}

void Versions::Forget(const std::string& name, std::span<const int32_t> removed,
                      std::span<const std::string> blobs) {
  cache_.Refresh(name);
  for (const int32_t version : removed) cache_.Unload(VersionName(name, version));
  for (const std::string& blob : blobs) store_.blobs->Collect(blob);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> Versions::Export(
    const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(const StoredVersion version, FindVersion(*store_.catalog, reference));
  auto file = store_.blobs->Map(version.blob);
  FITD_RETURN_IF_ERROR(InContext("cannot export " + reference, file.status()));
  return file;
}

absl::StatusOr<v1::ModelVersion> Versions::Import(const std::string& name, TempBlob file,
                                                  const std::string& actor,
                                                  const ImportOptions& options,
                                                  const TableSource* reference) {
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Map(file.file()));
  const bool is_own = IsModelFile(mapped->bytes());
  if (is_own && options != ImportOptions())
    return Error(reason::kInvalidRequest,
                 "fitd's own model files record all that they need; leave out `target`, `labels`, "
                 "`missing`, `sparse` and `rounds`");
  if (!is_own || reference != nullptr) {
    FITD_ASSIGN_OR_RETURN(TempBlob converted,
                          Convert(mapped->bytes(), options, reference, *store_.blobs));
    return Import(name, std::move(converted), actor);
  }
  FITD_ASSIGN_OR_RETURN(TrainedModel model, ReadModelFile(mapped->bytes()));
  FITD_RETURN_IF_ERROR(CheckTags(model.record.tags(), model.record.note()));
  model.record.mutable_provenance()->clear_job_id();
  model.record.set_actor(actor);
  FITD_ASSIGN_OR_RETURN(const Blob blob, store_.blobs->Publish(file));
  FITD_RETURN_IF_ERROR(store_.catalog->Transact(
      [&](Transaction& transaction) { return AddVersion(transaction, name, blob, model.record); }));
  cache_.Refresh(name);
  return std::move(model.record);
}

}  // namespace fitd
