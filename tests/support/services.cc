#include "tests/support/services.h"

#include <arpa/inet.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>

#include "engine/store/catalog.h"
#include "engine/store/s3_client.h"

namespace fitd {
namespace {

void Require(bool condition, const std::string& message) {
  if (!condition) throw std::runtime_error(message);
}

void Run(const Launch& launch) {
  const Ended ended = Process(launch).Wait();
  Require(ended.status == 0, launch.command[0] + ": " + ended.err);
}

std::string PathVariable() { return std::string("PATH=") + std::getenv("PATH"); }

}  // namespace

int FreePort() {
  static int next = 10'000 + static_cast<int>(std::random_device()() % 20'000);
  for (;;) {
    const File probe(socket(AF_INET, SOCK_STREAM, 0), "a socket");
    const sockaddr_in address{AF_INET, htons(++next), {htonl(INADDR_LOOPBACK)}};
    if (bind(probe.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) ==
        0) {
      return next;
    }
  }
}

void PostgresServer::GiveFolderToOwner() const {
  if (geteuid() != 0) return;
  Require(chown(folder_.path().c_str(), getpwnam("nobody")->pw_uid, 0) == 0, "chown failed");
}

PostgresServer::PostgresServer(const std::string& primary) {
  GiveFolderToOwner();
  Run(AsOwner({"pg_basebackup", "--no-sync", "--checkpoint=fast", "-d", primary, "-D",
               folder_.path() + "/data"}));
  std::ofstream(folder_.path() + "/data/standby.signal").flush();
  Start();
}

void PostgresServer::Promote() {
  Run({{"psql", UrlOf("postgres"), "-c", "SELECT pg_promote()"}, {PathVariable()}});
}

PostgresServer::PostgresServer() {
  GiveFolderToOwner();
  std::ofstream(folder_.path() + "/password") << kPassword;
  Run(AsOwner({"initdb", "--no-sync", "--username=fitd", "--auth=scram-sha-256", "--encoding=UTF8",
               "--locale-provider=icu", "--icu-locale=en",
               "--pwfile=" + folder_.path() + "/password", folder_.path() + "/data"}));
  Start();
}

// PostgreSQL refuses to run as root.
Launch PostgresServer::AsOwner(std::vector<std::string> command) const {
  if (geteuid() == 0) {
    command.insert(command.begin(), {"setpriv", "--reuid=nobody", "--regid=nogroup",
                                     "--clear-groups", "--pdeathsig=KILL"});
  }
  return {std::move(command), {PathVariable()}};
}

std::string PostgresServer::UrlOf(const std::string& database) const {
  return fmt::format("postgresql://fitd:{}@127.0.0.1:{}/{}", kPassword, port_, database);
}

std::string PostgresServer::NewDatabase() {
  const std::string name = "test" + std::to_string(++databases_);
  Run({{"psql", UrlOf("postgres"), "-c", "CREATE DATABASE " + name}, {PathVariable()}});
  return UrlOf(name);
}

void PostgresServer::Signal(int signal) {
  if (!process_) return;
  process_->Signal(SIGSTOP);
  for (const pid_t child : process_->Children()) kill(child, signal);
  process_->Signal(signal);
}

void PostgresServer::Kill() {
  Signal(SIGKILL);
  process_.reset();
}

void PostgresServer::Start() {
  // It refuses to start until the last of the killed processes has gone.
  const bool is_up = Eventually([this] {
    if (!process_ || process_->HasEnded()) {
      process_ = std::make_unique<Process>(
          AsOwner({"postgres", "-D", folder_.path() + "/data", "-p", std::to_string(port_), "-h",
                   "127.0.0.1", "-k", "", "-c", "dynamic_shared_memory_type=mmap"}));
    }
    return OpenPostgres(UrlOf("postgres") + "?target_session_attrs=any").ok();
  });
  Require(is_up, "PostgreSQL did not start: " + process_->err());
}

S3Server::S3Server() : options_{.credentials = {.keys = {"fitd-key", "s3cret/key+"}}} {
  setenv("no_proxy", "127.0.0.1", 1);
  const std::string& folder = folder_.path();
  std::ofstream(folder + "/s3.json") << fmt::format(
      R"({{"identities": [{{"name": "fitd", "actions": ["Admin", "Read", "Write", "List"],
           "credentials": [{{"accessKey": "{}", "secretKey": "{}"}}]}}]}})",
      keys().access_key, keys().secret_key);
  launch_.command = {"weed",
                     "-logtostderr",
                     "server",
                     "-s3",
                     "-ip=127.0.0.1",
                     "-dir=" + folder,
                     "-s3.config=" + folder + "/s3.json",
                     "-s3.port.iceberg=0",
                     "-s3.localSocket=" + folder + "/s3.sock",
                     "-filer.localSocket=" + folder + "/filer.sock",
                     "-master.electionTimeout=500ms",
                     "-master.volumeSizeLimitMB=1024",
                     "-volume.max=32",
                     "-volume.minFreeSpace=64MiB"};
  for (const std::string part : {"master", "volume", "filer", "s3"}) {
    const int port = FreePort();
    launch_.command.push_back(fmt::format("-{}.port={}", part, port));
    launch_.command.push_back(fmt::format("-{}.port.grpc={}", part, FreePort()));
    if (part == "s3") options_.endpoint = fmt::format("http://127.0.0.1:{}", port);
  }
  Start();
}

void S3Server::Start() {
  process_ = std::make_unique<Process>(launch_);
  S3Client client("fitd-tests", options_);
  const bool is_up = Eventually([&] {
    client.Send({"PUT"}).IgnoreError();
    return client.Send({"PUT", "probe", {}, std::string(4096, 'x')}).ok() || process_->HasEnded();
  });
  Require(is_up && !process_->HasEnded(), "SeaweedFS did not start: " + process_->err());
}

PostgresServer& Postgres() {
  static PostgresServer server;
  return server;
}

S3Server& S3() {
  static S3Server server;
  return server;
}

}  // namespace fitd
