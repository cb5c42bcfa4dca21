// Any bytes that start as JSON or as gzip are read or refused, however they are cut.
#include "tests/fuzz/reading.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (bytes.find_first_of("[{\x1F") != 0) return -1;
  fitd::CheckReading(bytes);
  return 0;
}
