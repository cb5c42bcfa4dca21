// Several real fitd on one PostgreSQL database and one bucket.
#pragma once

#include <list>

#include "tests/support/server_fixture.h"
#include "tests/support/services.h"

namespace fitd {

struct Node {
  explicit Node(Launch launch);

  bool HasLogged(const std::string& text) const {
    return process.err().find(text) != std::string::npos;
  }
  // What `model` predicts for x = 1, or NaN.
  double SlopeOf(const std::string& model) const;
  double Metric(const std::string& series) const;

  Process process;
  std::string address;
  std::string http_address;
  std::optional<client::Client> client;
};

// The base's own server is an embedded one, to compare with.
class Cluster : public EndToEnd {
 protected:
  void TearDown() override;

  Launch Member(Words flags) const;
  Node& Start(const std::string& role, const Words& flags = {});

  static v1::ModelVersion TrainLineOn(const Node& node, double slope);
  static void AwaitProgress(const Node& node, const std::string& job);

  std::string catalog_ = Postgres().NewDatabase();
  std::string blobs_ = S3().NewPlace();
  std::list<Node> nodes_;
};

}  // namespace fitd
