#include "server/console/pages.h"

#include <cstdint>

#define FITD_EMBED(Function, file)                                                              \
  asm(".pushsection .rodata\n"                                                                  \
      "fitd_" #Function "_begin: .incbin \"" FITD_PAGES_FOLDER "/" file                         \
      "\"\n"                                                                                    \
      "fitd_" #Function "_end:\n.popsection");                                                  \
  extern "C" __attribute__((visibility("hidden"))) const char fitd_##Function##_begin[],        \
      fitd_##Function##_end[];                                                                  \
  std::string_view fitd::pages::Function() {                                                    \
    return {fitd_##Function##_begin, reinterpret_cast<uintptr_t>(fitd_##Function##_end) -       \
                                         reinterpret_cast<uintptr_t>(fitd_##Function##_begin)}; \
  }

FITD_EMBED(Console, "console.html")
FITD_EMBED(ConsolePolicy, "console.policy")
FITD_EMBED(Report, "report.html")
