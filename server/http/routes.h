// Every route of the HTTP port. Requests are matched against this table, and the OpenAPI
// description is made from it.
#pragma once

#include <span>

#include "server/api/api_call.h"
#include "server/http/messages.h"

namespace fitd {

enum class Cost {
  kNone,
  kOfPrediction,
  kMayBlock,
  kMayLast,  // It takes a permit, and a thread of its own.
};

// How the messages of a call's response become a body.
enum class Encoding { kJson, kEvents, kRows, kFile, kArchive };

// A call of fitd.v1. The path's variables are fields of its request, and the others come from a
// JSON body. Without a body, or where that is the file of a stream, they come from the query.
struct ApiBinding {
  absl::Status (*handle)(ApiCall&, google::protobuf::Message& request,
                         google::protobuf::Message& response) = nullptr;
  const google::protobuf::Message& (*request)() = nullptr;
  const google::protobuf::Message& (*response)() = nullptr;
  bool takes_file = false;
  Encoding encoding = Encoding::kJson;
};

// A route whose JSON is not that of a message. `model` is the reference in the path, if any.
struct OwnBinding {
  absl::Status (*handle)(Call&, const std::string& model, HttpRequest&, HttpResponse&) = nullptr;
  std::string_view summary;
  std::string_view content_type = "application/json";
};

struct HttpRoute {
  std::string_view method;
  // A variable, in braces, matches a whole segment, apart from a verb such as :train at the end.
  std::string_view path;
  Operation operation;
  Cost cost;
  ApiBinding api;  // It has one of these two.
  OwnBinding own;

  bool takes_json() const { return method == "POST" && !api.takes_file; }
};

std::span<const HttpRoute> HttpRoutes();

using PathVariables = std::vector<std::pair<std::string_view, std::string>>;

struct RouteMatch {
  // Its method is another if the path has none with the request's. Empty if no path matches.
  const HttpRoute& route;
  PathVariables variables;
};

// `path` is percent-encoded.
RouteMatch FindRoute(std::string_view method, std::string_view path);
// For the header Allow.
std::string MethodsOf(const HttpRoute& route);

// What stands for a response in JSON: its only field if that is a message, and else null.
const google::protobuf::FieldDescriptor* OnlyMessageField(
    const google::protobuf::Descriptor& response);

}  // namespace fitd
