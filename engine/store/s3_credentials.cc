#include "engine/store/s3_credentials.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <re2/re2.h>

#include <boost/property_tree/ini_parser.hpp>
#include <fstream>
#include <pugixml.hpp>
#include <sstream>

#include "engine/base/file.h"
#include "engine/base/wording.h"
#include "engine/store/curl_request.h"

namespace fitd {
namespace {

constexpr auto kKeyRereadInterval = std::chrono::seconds(1);
constexpr size_t kMaxTokenReplyBytes = size_t{1} << 20;

struct ExpiringKeys {
  S3Keys keys;
  absl::Duration life = absl::InfiniteDuration();
};

absl::StatusOr<std::string> ReadSecretFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) return SystemError("read", path);
  return (std::ostringstream() << file.rdbuf()).str();
}

absl::StatusOr<ExpiringKeys> ReadProfile(const S3CredentialOptions& options) {
  FITD_ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(options.file));
  boost::property_tree::ptree profiles;
  try {
    std::istringstream lines(text);
    boost::property_tree::read_ini(lines, profiles);
  } catch (const boost::property_tree::ini_parser_error& error) {
    return Error(reason::kMisconfigured, "{}, line {}: {}", options.file, error.line(),
                 error.message());
  }
  const auto profile = profiles.find(options.profile);
  if (profile == profiles.not_found()) {
    return Error(reason::kMisconfigured, "{} has no profile {}; name one with AWS_PROFILE",
                 options.file, Quote(options.profile));
  }
  return ExpiringKeys{{profile->second.get("aws_access_key_id", ""),
                       profile->second.get("aws_secret_access_key", ""),
                       profile->second.get("aws_session_token", "")}};
}

// Returns the HTTP status.
absl::StatusOr<long> PostForm(const std::string& url, const std::string& form,
                              const std::string& ca_file, std::string& reply) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  PrepareRequest(curl.get(), url, ca_file);
  curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, form.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 15L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &reply);
  curl_easy_setopt(
      curl.get(), CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t, size_t size, void* to) {
        return static_cast<std::string*>(to)->append(bytes, size).size() <= kMaxTokenReplyBytes
                   ? size
                   : 0;
      });
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK)
    return TransferError(code, "the token service at " + url);
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

// STS's AssumeRoleWithWebIdentity. The token is read each time, since it is replaced as it ages.
absl::StatusOr<ExpiringKeys> AssumeRole(const S3CredentialOptions& options,
                                        const std::string& ca_file) {
  if (options.role.empty() || options.sts_endpoint.empty()) {
    return Error(reason::kMisconfigured,
                 "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN, and --sts-endpoint such as "
                 "https://sts.REGION.amazonaws.com");
  }
  FITD_ASSIGN_OR_RETURN(std::string token, ReadSecretFile(options.token_file));
  absl::StripAsciiWhitespace(&token);
  const std::string form = fmt::format(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}&"
      "WebIdentityToken={}",
      PercentEncode(options.role), PercentEncode(options.session_name), PercentEncode(token));
  std::string reply;
  FITD_ASSIGN_OR_RETURN(const long status, PostForm(options.sts_endpoint, form, ca_file, reply));
  pugi::xml_document document;
  document.load_buffer(reply.data(), reply.size());
  const pugi::xml_node keys = document.first_element_by_path(
      "AssumeRoleWithWebIdentityResponse/AssumeRoleWithWebIdentityResult/Credentials");
  if (absl::Time expiry;
      status == 200 &&
      absl::ParseTime(absl::RFC3339_full, keys.child_value("Expiration"), &expiry, nullptr)) {
    return ExpiringKeys{{keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                         keys.child_value("SessionToken")},
                        expiry - absl::Now()};
  }
  const std::string_view code =
      document.first_element_by_path("ErrorResponse/Error/Code").child_value();
  const bool may_pass = status >= 500 || status == 429 || code == "IDPCommunicationError" ||
                        code == "Throttling" || code == "ExpiredTokenException";
  return Error(may_pass ? reason::kBlobsAway : reason::kMisconfigured,
               "the token service at {} gave no keys: HTTP {} {:.64}", options.sts_endpoint, status,
               code);
}

absl::StatusOr<ExpiringKeys> ObtainKeys(const S3CredentialOptions& options,
                                        const std::string& ca_file) {
  if (!options.keys.access_key.empty()) return ExpiringKeys{options.keys};
  if (!options.token_file.empty()) return AssumeRole(options, ca_file);
  if (!options.file.empty()) return ReadProfile(options);
  return Error(reason::kMisconfigured,
               "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_SHARED_CREDENTIALS_FILE, "
               "or AWS_WEB_IDENTITY_TOKEN_FILE");
}

}  // namespace

absl::Status S3Credentials::Renew() {
  FITD_ASSIGN_OR_RETURN(const ExpiringKeys fresh, ObtainKeys(options_, ca_file_));
  const auto& [access_key, secret_key, session_token] = fresh.keys;
  // They go into headers.
  if (access_key.empty() || secret_key.empty() ||
      !RE2::FullMatch(access_key + secret_key + session_token, "[[:graph:]]+")) {
    return Error(reason::kMisconfigured,
                 "the AWS credentials lack their id or their key, or one of them has a space or "
                 "a line break");
  }
  keys_ = fresh.keys;
  expiry_time_ = Clock::time_point::max();
  if (fresh.life == absl::InfiniteDuration()) return absl::OkStatus();
  expiry_time_ = Clock::now() + absl::ToChronoSeconds(fresh.life);
  renewal_time_ = Clock::now() + absl::ToChronoSeconds(fresh.life / 2);
  return absl::OkStatus();
}

absl::StatusOr<S3Keys> S3Credentials::Current() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < std::min(renewal_time_, expiry_time_)) return keys_;
  const absl::Status renewed = Renew();
  renewal_time_ = std::max(renewal_time_, Clock::now() + kKeyRereadInterval);
  if (renewed.ok() || Clock::now() < expiry_time_) return keys_;
  return renewed;
}

}  // namespace fitd
