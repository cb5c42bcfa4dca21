#include <fmt/core.h>

#include "tests/tools/reference/pages.h"

int main(int count, char** words) {
  const std::string page = count == 2 ? words[1] : "";
  if (page == "learners") {
    fitd::PrintLearnersPage();
  } else if (page == "features") {
    fitd::PrintFeaturesPage();
  } else if (page == "fitctl") {
    fitd::PrintFitctlPage();
  } else if (page == "api") {
    fitd::PrintApiPage();
  } else if (page == "python") {
    fitd::PrintPythonMessages();
  } else if (page == "surface") {
    fitd::PrintSurface();
  } else {
    fmt::print(stderr, "usage: reference learners|features|fitctl|api|python|surface\n");
    return 2;
  }
}
