#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "engine/base/file.h"
#include "engine/base/processor.h"
#include "engine/base/wording.h"
#include "engine/embedded/handles.h"
#include "engine/runtime/model_file.h"

namespace fitd {
namespace {

// As the C++ client names it.
constexpr std::string_view kLocalFile = "LOCAL_FILE";

absl::Status LoadAligned(std::string_view bytes, fitd_model*& model) {
  if (!SuitsProcessor()) return MakeError(reason::kUnsupportedFormat, kOldProcessor);
  FITD_ASSIGN_OR_RETURN(ModelFile file, DecodeModelFile(bytes));
  model = new fitd_model{std::move(file.pipeline)};
  return absl::OkStatus();
}

// A mapped file would end the process if it were cut short meanwhile. Reading stops early where the
// file is no model.
absl::StatusOr<std::string> ReadModelBytes(const char* path) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  const auto failure = [&] {
    const int code = errno;
    return Error({absl::ErrnoToStatusCode(code), kLocalFile}, "cannot read {}: {}", Quote(path),
                 std::generic_category().message(code));
  };
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return failure();
  const File file(descriptor, "");
  std::string bytes;
  for (ssize_t count = 1; count > 0 && (bytes.size() < kPieceBytes || IsModelFile(bytes));) {
    bytes.resize(bytes.size() + kPieceBytes);
    count = TEMP_FAILURE_RETRY(read(descriptor, &bytes[bytes.size() - kPieceBytes], kPieceBytes));
    if (count < 0) return failure();
    bytes.resize(bytes.size() - kPieceBytes + count);
  }
  return bytes;
}

const Field* InputAt(const fitd_model* model, size_t input) {
  return input < fitd_model_input_count(model) ? &model->pipeline.inputs[input] : nullptr;
}

}  // namespace
}  // namespace fitd

const char* fitd_version() { return FITD_VERSION; }

fitd_error* fitd_model_open(const char* path, fitd_model** model) {
  return fitd::Guarded([&]() -> absl::Status {
    FITD_RETURN_IF_ERROR(fitd::CheckNotNull(path, model));
    *model = nullptr;
    FITD_ASSIGN_OR_RETURN(const std::string bytes, fitd::ReadModelBytes(path));
    return fitd::LoadAligned(bytes, *model);
  });
}

fitd_error* fitd_model_load(const void* bytes, size_t size, fitd_model** model) {
  return fitd::Guarded([&]() -> absl::Status {
    FITD_RETURN_IF_ERROR(fitd::CheckNotNull(size == 0 ? "" : bytes, model));
    *model = nullptr;
    const std::string_view given(static_cast<const char*>(bytes), size);
    if (reinterpret_cast<uintptr_t>(bytes) % alignof(uint64_t) == 0)
      return fitd::LoadAligned(given, *model);
    return fitd::LoadAligned(std::string(given), *model);
  });
}

void fitd_model_free(fitd_model* model) { delete model; }

// The names of tasks and types are views of whole literals.
const char* fitd_model_task(const fitd_model* model) {
  return model == nullptr ? nullptr : NameOf(model->pipeline.output_spec.task).begin();
}

size_t fitd_model_input_count(const fitd_model* model) {
  return model == nullptr ? 0 : model->pipeline.inputs.size();
}

const char* fitd_model_input_name(const fitd_model* model, size_t input) {
  const fitd::Field* field = fitd::InputAt(model, input);
  return field == nullptr ? nullptr : field->name.c_str();
}

const char* fitd_model_input_type(const fitd_model* model, size_t input) {
  const fitd::Field* field = fitd::InputAt(model, input);
  return field == nullptr ? nullptr : NameOf(field->type).begin();
}

size_t fitd_model_score_count(const fitd_model* model) {
  return model == nullptr ? 0 : model->pipeline.output_spec.outputs();
}

const char* fitd_model_score_name(const fitd_model* model, size_t score) {
  if (score >= fitd_model_score_count(model)) return nullptr;
  return model->pipeline.output_spec.output_names()[score].c_str();
}
