#include "engine/store/store_options.h"

#include <cstdlib>

namespace fitd {
namespace {

// Unset and empty are the same, as for Amazon's own tools.
void ReadVariable(const char* name, std::string& value) {
  if (const char* text = std::getenv(name); text != nullptr && *text != '\0') value = text;
}

}  // namespace

S3Options S3OptionsFromEnvironment() {
  S3Options options;
  S3CredentialOptions& credentials = options.credentials;
  // Of two names, the later one wins.
  ReadVariable("AWS_ENDPOINT_URL", options.endpoint);
  ReadVariable("AWS_ENDPOINT_URL_S3", options.endpoint);
  ReadVariable("AWS_DEFAULT_REGION", options.region);
  ReadVariable("AWS_REGION", options.region);
  ReadVariable("AWS_ACCESS_KEY_ID", credentials.keys.access_key);
  ReadVariable("AWS_SECRET_ACCESS_KEY", credentials.keys.secret_key);
  ReadVariable("AWS_SESSION_TOKEN", credentials.keys.session_token);
  ReadVariable("AWS_WEB_IDENTITY_TOKEN_FILE", credentials.token_file);
  ReadVariable("AWS_ROLE_ARN", credentials.role);
  ReadVariable("AWS_ROLE_SESSION_NAME", credentials.session_name);
  ReadVariable("AWS_ENDPOINT_URL_STS", credentials.sts_endpoint);
  ReadVariable("AWS_SHARED_CREDENTIALS_FILE", credentials.file);
  ReadVariable("AWS_PROFILE", credentials.profile);
  ReadVariable("AWS_CA_BUNDLE", options.ca_file);
  return options;
}

}  // namespace fitd
