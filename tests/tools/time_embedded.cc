// time_embedded MODEL ROWS scores each row of a file of tab-separated cells through the C API, on
// one thread. It prints the median time and the allocations for a row, as JSON.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <fstream>
#include <sstream>

#include "fitd/runtime.hpp"
#include "tests/support/allocations.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto model = fitd::runtime::Model::Open(argv[1]);
  const auto inputs = model.inputs();
  std::deque<std::string> texts;
  std::vector<std::vector<fitd_cell>> rows;
  std::ifstream file(argv[2]);
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (const auto& input : inputs) {
      std::getline(cells, texts.emplace_back(), '\t');
      const bool is_number = input.type == "number" && !texts.back().empty();
      rows.back().push_back(is_number ? fitd::runtime::Cell(std::stod(texts.back()))
                                      : fitd::runtime::Cell(texts.back()));
    }
  }
  std::vector<double> scores(model.score_names().size());
  std::vector<double> microseconds(21);
  size_t allocations = 0;
  for (double& taken : microseconds) {
    allocations = fitd::allocations;
    const auto start = std::chrono::steady_clock::now();
    for (const std::vector<fitd_cell>& row : rows) model.Score(row, scores);
    taken =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    allocations = fitd::allocations - allocations;
  }
  std::ranges::sort(microseconds);
  const auto count = static_cast<double>(rows.size());
  std::printf("{\"microseconds\": %g, \"allocations\": %g}\n",
              microseconds[microseconds.size() / 2] / count,
              static_cast<double>(allocations) / count);
}
