#include "server/registry_calls.h"

#include "engine/interop/onnx_export.h"
#include "server/scoring.h"

namespace fitd {
namespace {

// The parsed file, the model, and the file that it becomes.
constexpr size_t kImportBytesPerFileByte = 4;

// A gate holds both versions' losses for every row. Rows inside a request are few enough.
absl::Status ReserveForGate(Call& call, const v1::SetAliasRequest& request) {
  const auto dataset = call.registry().datasets.Get(request.if_better_on().dataset());
  const absl::StatusOr<ModelHandle> model = Resolve(call, request.model());
  // The gate says what is missing.
  if (!dataset.ok() || !model.ok()) return absl::OkStatus();
  return call.Reserve(dataset->rows() * Evaluator::BytesPerRow((*model)->pipeline));
}

}  // namespace

absl::StatusOr<v1::AliasChange> Noted(Call& call, absl::StatusOr<v1::AliasChange> change) {
  if (!change.ok()) return change;
  call.set_result(fmt::format("{}@{}: {} to {}{}", change->model(), change->alias(),
                              change->previous_version(), change->version(),
                              change->action() == v1::ALIAS_ACTION_START_EXPERIMENT
                                  ? fmt::format(", trying {}", change->experiment().version())
                                  : ""));
  if (change->version() == 0) return change;
  const auto version =
      FindVersion(*call.registry().store.catalog, VersionName(change->model(), change->version()));
  if (version.ok()) call.set_model_id(ModelIdOf(version->blob));
  return change;
}

absl::StatusOr<v1::AliasChange> SetAlias(Call& call, const v1::SetAliasRequest& request) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.Authorize(request.if_better_on()));
  if (!request.if_better_on().dataset().empty())
    FITD_RETURN_IF_ERROR(ReserveForGate(call, request));
  const auto set = [&] {
    return call.registry().aliases.Set(request, call.actor(), call.deadline());
  };
  return Noted(call, request.has_if_better_on() ? call.InTurn(set) : set());
}

absl::StatusOr<v1::ModelVersion> ImportVersion(Call& call, const std::string& model, TempBlob file,
                                               size_t bytes, const ImportOptions& options) {
  // The largest that is allowed takes all of the budget, and so runs alone.
  FITD_RETURN_IF_ERROR(
      call.Reserve(std::min(bytes * kImportBytesPerFileByte, call.backend().memory.bytes())));
  FITD_ASSIGN_OR_RETURN(v1::ModelVersion version, call.InTurn([&] {
    return call.registry().versions.Import(model, std::move(file), call.actor(), options);
  }));
  call.set_result(VersionName(model, version.version()));
  call.set_model_id(version.model_id());
  return version;
}

absl::StatusOr<ExportedFile> Export(Call& call, const v1::ExportVersionRequest& request) {
  // ONNX spends several lists on each node of a tree, and its messages a string on each node's
  // kind.
  constexpr size_t kOnnxGrowth = 16;
  if (!v1::ModelFormat_IsValid(request.format()))
    return Error(reason::kInvalidRequest, "the value {} of `format` is unknown",
                 static_cast<int>(request.format()));
  FITD_ASSIGN_OR_RETURN(const auto file, call.registry().versions.Export(request.model()));
  if (request.format() != v1::MODEL_FORMAT_ONNX) return ExportedFile{file->bytes(), file};
  FITD_RETURN_IF_ERROR(call.Reserve(kOnnxGrowth * file->bytes().size()));
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, call.registry().models.Resolve(request.model()));
  FITD_ASSIGN_OR_RETURN(std::string onnx,
                        call.InTurn([&] { return ExportOnnx(model->pipeline, model->name); }));
  const auto storage = std::make_shared<const std::string>(std::move(onnx));
  return ExportedFile{*storage, storage};
}

}  // namespace fitd
