// Any bytes that start as Parquet, Arrow or a frame file are read or refused. Apache Arrow's own
// project fuzzes its decoders, and they run in another process; this checks what fitd makes of
// their results and failures.
#include "engine/table/readers/arrow_file.h"
#include "engine/table/spelling.h"
#include "tests/fuzz/require.h"
#include "tests/support/tables.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (!fitd::IsArrowFile(bytes)) return -1;
  const absl::Status status = fitd::Infer(bytes).status();
  fitd::Require(status.ok() ||
                    (!fitd::ReasonOf(status).empty() && fitd::IsValidText(fitd::MessageOf(status))),
                "a refusal has a reason, and is valid text");
  fitd::Require(fitd::ReasonOf(status) != fitd::reason::kUnsupportedFormat.name,
                "the helper starts, and finds no fault in itself");
  return 0;
}
