// Any bytes are refused, or import as a model that can be stored, loaded and used. The seeds take
// the fuzzer into LightGBM's reader and XGBoost's, for JSON and UBJSON.
#include "engine/interop/import.h"
#include "tests/fuzz/using.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using fitd::Require;
  const auto model = fitd::ImportModel({reinterpret_cast<const char*>(data), size});
  if (!model.ok()) {
    Require(fitd::IsValidText(fitd::MessageOf(model.status())), "a refusal is valid text");
    return 0;
  }
  const auto stored = fitd::ReadModelFile(fitd::BytesOf(*model));
  Require(stored.ok(), "what imports can be saved and loaded again");
  fitd::RequireUsable(stored->pipeline);
  return 0;
}
