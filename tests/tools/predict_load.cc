// predict_load MODEL COLUMNS CALLS_PER_SECOND sends one-row predictions to FITD_SERVER until its
// input ends, and prints their latencies as JSON.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>
#include <thread>

#include "fitd/client.h"

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  if (argc != 4) return 2;
  const fitd::client::Client fitd(fitd::client::DefaultAddress(),
                                  {.retry_for = absl::ZeroDuration()});
  std::vector<double> row(std::stoi(argv[2]));
  const auto interval = std::chrono::nanoseconds(std::chrono::seconds(1)) / std::stoi(argv[3]);
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> micros;
  int failed = 0;
  pollfd input{STDIN_FILENO, POLLIN};
  for (auto next = Clock::now(); poll(&input, 1, 0) == 0 || micros.empty(); next += interval) {
    std::this_thread::sleep_until(next);
    for (double& value : row) value = normal(random);
    const auto start = Clock::now();
    const absl::Status status = fitd.Predict(argv[1], fitd::client::MatrixData(row)).status();
    micros.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    if (!status.ok() && failed++ == 0) std::cerr << status << '\n';
  }
  std::ranges::sort(micros);
  std::cout << R"({"calls": )" << micros.size() << R"(, "failed": )" << failed << R"(, "p50": )"
            << micros[micros.size() / 2] << R"(, "p99": )" << micros[micros.size() * 99 / 100]
            << "}\n";
}
