#include "server/http/console.h"

#include "engine/store/digest.h"
#include "server/console/pages.h"
#include "server/http/compression.h"

namespace fitd {

absl::Status ServeConsole(Call& /*call*/, const std::string& /*model*/, HttpRequest& request,
                          HttpResponse& response) {
  static const std::string& packed = *new std::string(Gzip().Pack(pages::Console(), /*last=*/true));
  static const std::string& tag = *new std::string('"' + Sha256(pages::Console()) + '"');
  response.headers = {{"Content-Security-Policy", std::string(pages::ConsolePolicy())},
                      {"Referrer-Policy", "no-referrer"},
                      {"Cache-Control", "no-cache"},
                      {"ETag", "W/" + tag},
                      {"Vary", "Accept-Encoding"}};
  if (request.if_none_match.find(tag) != std::string::npos) {
    response.status = 304;
  } else if (AcceptsGzip(request)) {
    response.headers.emplace_back("Content-Encoding", "gzip");
    response.body = packed;
  } else {
    response.body = pages::Console();
  }
  return absl::OkStatus();
}

}  // namespace fitd
