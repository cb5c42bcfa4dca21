// Real PostgreSQL and S3 servers on loopback. scripts/with-services puts their programs on the
// PATH.
#pragma once

#include <memory>

#include "engine/store/store_options.h"
#include "tests/support/process.h"

namespace fitd {

// A port of 127.0.0.1 that nothing listens on, and that the system does not give to clients.
int FreePort();

class PostgresServer {
 public:
  static constexpr char kPassword[] = "pass-w0rd";

  PostgresServer();
  // A standby with what the server at `primary`, a URL, has committed by now, and nothing later.
  explicit PostgresServer(const std::string& primary);
  ~PostgresServer() { Kill(); }

  // The URL of a new, empty database, whose locale does not sort by bytes.
  std::string NewDatabase();

  // As if the machine lost power, except that written pages reach the disk.
  void Kill();
  void Start();
  void Signal(int signal);
  void Promote();
  int port() const { return port_; }

 private:
  void GiveFolderToOwner() const;
  Launch AsOwner(std::vector<std::string> command) const;
  std::string UrlOf(const std::string& database) const;

  ScratchFolder folder_;
  const int port_ = FreePort();
  int databases_ = 0;
  std::unique_ptr<Process> process_;
};

// SeaweedFS, which checks signatures.
class S3Server {
 public:
  S3Server();

  // The URL of a new, empty prefix.
  std::string NewPlace() { return "s3://fitd-tests/place=" + std::to_string(++places_) + "/a"; }
  const S3Options& options() const { return options_; }
  const S3Keys& keys() const { return options_.credentials.keys; }

  void Kill() { process_.reset(); }
  void Start();

 private:
  ScratchFolder folder_;
  Launch launch_;
  S3Options options_;
  int places_ = 0;
  std::unique_ptr<Process> process_;
};

// Started at first use, and shared by a program's tests.
PostgresServer& Postgres();
S3Server& S3();

}  // namespace fitd
