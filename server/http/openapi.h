#pragma once

#include "server/http/routes.h"

namespace fitd {

// As OpenAPI 3.0 in JSON, with the schemas and comments of the API's messages.
std::string DescribeRoutes(std::span<const HttpRoute> routes);

}  // namespace fitd
