// The pages of docs/reference, printed from the tables that fitd and fitctl themselves work from.
#pragma once

#include <absl/strings/str_replace.h>

#include <string>

namespace fitd {

void PrintLearnersPage();
void PrintFeaturesPage();
void PrintFitctlPage();
void PrintApiPage();

// The typed classes of the Python package.
void PrintPythonMessages();

// What programs may rely on, a fact on each line.
void PrintSurface();

// `text` fit for a cell of a Markdown table.
inline std::string TableCell(const std::string& text) {
  return absl::StrReplaceAll(text, {{"|", "\\|"}});
}

}  // namespace fitd
