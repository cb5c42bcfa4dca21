// What the requests to S3 and to its token service have in common.
#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include "engine/store/reasons.h"

namespace fitd {

inline std::string PercentEncode(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

// libcurl follows no redirect, so the request goes to `url` alone.
inline void PrepareRequest(CURL* curl, const std::string& url, const std::string& ca_file) {
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  if (!ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 5L);
}

// `service` is as in "the storage at URL".
inline absl::Status TransferError(CURLcode code, std::string_view service) {
  const bool lasts = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT;
  return Error(lasts ? reason::kMisconfigured : reason::kBlobsAway, "{} is unavailable: {}",
               service, curl_easy_strerror(code));
}

}  // namespace fitd
