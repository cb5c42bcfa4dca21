#include "engine/registry/versions.h"

#include "engine/base/wording.h"
#include "engine/interop/import.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "engine/training/trained_model.h"

namespace fitd {
namespace {

// A version of 0 means all of them.
absl::StatusOr<std::vector<StoredVersion>> RemoveVersions(Transaction& transaction,
                                                          const Reference& reference,
                                                          const std::string& actor) {
  FITD_RETURN_IF_ERROR(FindVersion(transaction, reference).status());
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      transaction.Query(
          "SELECT alias, version FROM aliases WHERE name = ?1 AND ?2 IN (0, version, candidate)",
          {reference.name, reference.version}));
  if (!aliases.empty() && reference.version != 0 && aliases[0][1].integer != reference.version) {
    return Error(reason::kInUse, "{0}@{1} is trying {0}:{2}; roll the alias back first",
                 reference.name, aliases[0][0].text, reference.version);
  }
  if (!aliases.empty()) {
    return Error(reason::kInUse, "{0}@{1} points at {0}:{2}; move or delete the alias first",
                 reference.name, aliases[0][0].text, aliases[0][1].integer);
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows rows,
                        transaction.Query("DELETE FROM versions WHERE name = ?1 AND ?2 IN (0, "
                                          "version) RETURNING version, model_blob",
                                          {reference.name, reference.version}));
  FITD_RETURN_IF_ERROR(NoteChange(transaction, reference.name));
  std::vector<StoredVersion> removed;
  for (const SqlRow& row : rows) {
    removed.push_back({reference.name, static_cast<int32_t>(row[0].integer), row[1].text});
    FITD_RETURN_IF_ERROR(
        EraseJobsOf(transaction, VersionName(reference.name, removed.back().version)));
    FITD_RETURN_IF_ERROR(
        transaction.Run("INSERT INTO deleted_versions (name, version, actor, delete_seconds) "
                        "VALUES (?1, ?2, ?3, ?4)",
                        {reference.name, row[0].integer, actor, Now().seconds()}));
  }
  return removed;
}

absl::StatusOr<TempBlob> Convert(std::string_view foreign, const ImportOptions& options,
                                 BlobStore& blobs) {
  FITD_ASSIGN_OR_RETURN(const TrainedModel model, ImportModel(foreign, options));
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, blobs.NewTempBlob());
  FITD_RETURN_IF_ERROR(
      WriteModelFile(model, [&](std::string_view piece) { return temp_blob.Append(piece); }));
  return temp_blob;
}

}  // namespace

absl::StatusOr<v1::ModelVersion> Versions::Get(const std::string& reference) const {
  FITD_ASSIGN_OR_RETURN(const Reference parsed, Reference::Parse(reference));
  return store_.catalog->Read([&](Transaction& transaction) -> absl::StatusOr<v1::ModelVersion> {
    FITD_ASSIGN_OR_RETURN(const StoredVersion found, FindVersion(transaction, parsed));
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        transaction.Query("SELECT record FROM versions WHERE name = ?1 AND version = ?2",
                          {found.name, found.version}));
    v1::ModelVersion record;
    FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], record));
    record.set_model_id(ModelIdOf(found.blob));
    FITD_RETURN_IF_ERROR(AddAliases(transaction, record));
    return record;
  });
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
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  Reference after{request.model()};
  if (!request.page_token().empty()) {
    const absl::StatusOr<Reference> token = Reference::Parse(request.page_token());
    FITD_RETURN_IF_ERROR(InContext("page_token", token.status()));
    after = *token;
  }
  v1::ListVersionsResponse page;
  FITD_RETURN_IF_ERROR(store_.catalog->Read([&](Transaction& transaction) {
    if (!request.model().empty() && request.page_token().empty()) {
      FITD_RETURN_IF_ERROR(CheckName(request.model(), "model"));
      FITD_RETURN_IF_ERROR(FindVersion(transaction, {request.model()}).status());
    }
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        transaction.Query("SELECT summary, name || ':' || version, model_blob FROM versions WHERE "
                          "(name, version) "
                          "> (?1, ?2) AND ?3 IN ('', name) AND substr(name, 1, length(?5)) = ?5 "
                          "ORDER BY name, version LIMIT ?4",
                          {after.name, after.version, request.model(), size + 1, prefix}));
    FITD_RETURN_IF_ERROR(
        FillPage(rows, size, *page.mutable_model_versions(), *page.mutable_next_page_token()));
    for (int i = 0; i < page.model_versions_size(); ++i) {
      v1::ModelVersion& record = *page.mutable_model_versions(i);
      record.set_model_id(ModelIdOf(rows[i][2].text));
      FITD_RETURN_IF_ERROR(AddAliases(transaction, record));
    }
    return absl::OkStatus();
  }));
  return page;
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
  FITD_ASSIGN_OR_RETURN(const std::vector<StoredVersion> removed,
                        store_.catalog->TransactToFree([&](Transaction& transaction) {
                          return RemoveVersions(transaction, reference, actor);
                        }));
  cache_.Refresh(reference.name);
  v1::DeleteVersionsResponse response;
  for (const StoredVersion& version : removed) {
    cache_.Unload(VersionName(version.name, version.version));
    store_.blobs->Collect(version.blob);
    response.add_versions(version.version);
  }
  std::sort(response.mutable_versions()->begin(), response.mutable_versions()->end());
  return response;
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
                                                  const ImportOptions& options) {
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Map(file.file()));
  if (!IsModelFile(mapped->bytes())) {
    FITD_ASSIGN_OR_RETURN(TempBlob converted, Convert(mapped->bytes(), options, *store_.blobs));
    return Import(name, std::move(converted), actor);
  }
  if (options != ImportOptions())
    return Error(reason::kInvalidRequest,
                 "fitd's own model files record all that they need; leave out `target`, `labels`, "
                 "`missing`, `sparse` and `rounds`");
  FITD_ASSIGN_OR_RETURN(TrainedModel model, ReadModelFile(mapped->bytes()));
  model.record.mutable_provenance()->clear_job_id();
  model.record.set_actor(actor);
  FITD_ASSIGN_OR_RETURN(const Blob blob, store_.blobs->Publish(file));
  FITD_RETURN_IF_ERROR(store_.catalog->Transact(
      [&](Transaction& transaction) { return AddVersion(transaction, name, blob, model.record); }));
  cache_.Refresh(name);
  return std::move(model.record);
}

}  // namespace fitd
