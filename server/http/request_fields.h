// The fields of a request message, from a path, a query and a JSON body.
#pragma once

#include <map>

#include "server/http/routes.h"

namespace fitd {

using FieldPath = std::vector<const google::protobuf::FieldDescriptor*>;

// The fields that a route's query may set, by their names, such as options.separator. `request` is
// the descriptor of its message, of any pool.
std::map<std::string, FieldPath> QueryFieldsOf(const HttpRoute& route,
                                               const google::protobuf::Descriptor& request);

// An enum value as a query may spell it: "onnx" for MODEL_FORMAT_ONNX.
std::string ShortNameOf(const google::protobuf::EnumValueDescriptor& value);

// `message` is of the route's type.
absl::Status ReadFields(const RouteMatch& match, HttpRequest& request,
                        google::protobuf::Message& message);

}  // namespace fitd
