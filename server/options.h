#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "engine/jobs/ranks/launcher.h"
#include "engine/store/store_options.h"

namespace fitd {

// docs/operations.md says what each means.
struct ServerOptions {
  bool copies = false;  // `fitd copy`, which serves nothing.
  StoreOptions store{.folder = "fitd-data"};
  MpiSettings mpi;
  std::string role = "all";
  std::string listen = "127.0.0.1:50051";
  std::string http_listen;  // Empty for none.
  int threads = 0;
  std::string log_level = "info";
  std::string log_format = "auto";

  std::string tokens_file;
  bool insecure = false;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;

  int concurrent_jobs = 2;
  size_t job_memory_mb = 0;
  int job_seconds = 24 * 3600;
  int max_queued_jobs = 1000;
  int max_queued_jobs_per_token = 0;   // 0 for a fraction of the free places.
  int max_running_jobs_per_token = 0;  // 0 for no limit.
  int job_retention_seconds = 30 * 24 * 3600;
  size_t model_cache_mb = 1024;
  size_t request_memory_mb = 0;
  size_t log_buffer_mb = 64;
  size_t max_request_mb = 64;
  size_t max_upload_mb = 0;  // 0 for as much as the disk holds.
  size_t max_model_file_mb = 0;
  int max_connections = 1024;
  int max_streams = 256;
  int max_queued_requests = 256;
  int max_connection_seconds = 0;  // 0 for no limit.
  int http_idle_seconds = 620;
  int drain_seconds = 10;

  std::vector<std::string> warnings;  // Of the limits that were lowered to suit the machine.

  // The memory for the tables that are being read. What passes it goes to disk.
  static constexpr size_t kTableBytes = size_t{96} << 20;

  // The memory for the requests that are arriving at one port, or that wait for a thread.
  size_t buffered_bytes() const { return std::max<size_t>(8 * max_request_mb, 256) << 20; }
};

// From the command line and the environment. Exits after --help or --version, or on a mistake.
ServerOptions ParseOptions(int argc, char** argv);

}  // namespace fitd
