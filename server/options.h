#pragma once

#include <cstddef>
#include <string>

namespace fitd {

struct ServerOptions {
  std::string data_dir = "fitd-data";
  std::string listen = "127.0.0.1:50051";
  std::string http_listen;  // Empty for none.
  int threads = 0;
  int concurrent_jobs = 2;
  size_t job_memory_mb = 0;
  size_t model_cache_mb = 1024;
  std::string log_level = "info";
};

// From the command line and the environment. Exits after --help or --version, or on a mistake.
ServerOptions ParseOptions(int argc, char** argv);

}  // namespace fitd
