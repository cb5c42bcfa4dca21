#pragma once

#include "engine/base/spill.h"
#include "engine/table/readers/gunzip.h"
#include "server/http/compression.h"
#include "server/http/response_bodies.h"

namespace fitd {

// A call whose messages are made from an HTTP request, and become its response.
class HttpCall final : public ApiCall {
 public:
  // It views all three.
  HttpCall(Backend& backend, const RouteMatch& match, HttpRequest& request, HttpStream& stream,
           std::function<std::string()> peer_host);
  ~HttpCall() override { ReleasePermit(); }

  // Runs the handler of a route of the API. It fills `response`, or else sends a stream.
  absl::Status Handle(HttpResponse& response);
  // Ends a stream whose head is sent, and returns whether there was one.
  bool EndStream(const absl::Status& status);

 private:
  void Interrupt() override { stream_.Interrupt(); }
  absl::StatusOr<bool> ReadMessage(google::protobuf::Message& request) override;
  absl::Status WriteMessage(const google::protobuf::Message& response) override;

  absl::StatusOr<std::string> ReadContent();
  // Sends the head, and what has been held back.
  absl::Status StartSending();
  absl::Status SendPiece(std::string_view bytes, bool last = false);

  const RouteMatch& match_;
  HttpRequest& request_;
  HttpStream& stream_;

  std::optional<Gunzip> gunzip_;
  std::string packed_;  // What has arrived and is not yet unpacked.
  bool has_read_all_ = false;

  std::unique_ptr<BodyEncoder> encoder_;
  HttpResponse head_;
  std::optional<Gzip> gzip_;
  std::optional<Spool> held_;
  size_t held_bytes_ = 0;
  std::optional<Deadline::Clock::time_point> hold_until_;
  bool is_sending_ = false;
};

}  // namespace fitd
