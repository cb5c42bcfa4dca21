#include "client/fitctl/session.h"

#include <google/protobuf/util/json_util.h>

#include <cmath>
#include "client/fitctl/text/unicode.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

// The server is silent while it reads a large file or scores a large dataset.
constexpr double kDefaultTimeoutSeconds = 600;

constexpr int kRefusedByGate = 3;

bool prints_errors_as_json = false;

void PrintErrorAsJson(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(Printable(WithFlags(std::string(status.message()))));
  error.set_reason(client::ReasonOf(status));
  Write(fmt::format("{{\"error\": {}}}\n", ToJson(error, /*indent=*/false)));
}

client::Client Connect(const Arguments& arguments) {
  const double timeout = arguments.Number("--timeout").value_or(kDefaultTimeoutSeconds);
  if (timeout <= 0) FailUsage("--timeout takes a number of seconds above 0");
  const std::string address =
      arguments.Has("--server") ? arguments.Text("--server") : client::DefaultAddress();
  if (address.empty() || address.starts_with("http://") || address.starts_with("https://")) {
    FailUsage(
        fmt::format("a server's address is HOST:PORT or tls://HOST:PORT, not \"{}\"", address));
  }
  // Long enough for a fitd that the line before has started, and no longer: somebody is waiting,
  // and would rather hear that the server is down.
  client::Options options{.timeout = absl::Seconds(timeout), .retry_for = absl::Milliseconds(500)};
  client::Credentials& credentials = options.credentials;
  for (const auto& [flag, path] : {std::pair{"--ca-cert", &credentials.ca_cert},
                                   {"--client-cert", &credentials.client_cert},
                                   {"--client-key", &credentials.client_key}}) {
    if (arguments.Has(flag)) *path = arguments.Text(flag);
  }
  return client::Client(address, options);
}

}  // namespace

Parameters CommonFlags() {
  return {
      {"--json", "", "Print the result as JSON"},
      {"--server", "HOST:PORT", "The server (default: FITD_SERVER, or 127.0.0.1:50051)"},
      {"--ca-cert", "FILE",
       "Use TLS, and trust this certificate authority (default: FITD_CA_CERT)"},
      {"--client-cert", "FILE", "Present this client certificate (default: FITD_CLIENT_CERT)"},
      {"--client-key", "FILE", "That certificate's key (default: FITD_CLIENT_KEY)"},
      {"--timeout", "SECONDS", "Give up on a server that is silent for this long (default: 600)"}};
}

const client::Client& Server(const Arguments& arguments) {
  static const client::Client client = Connect(arguments);
  return client;
}

void PrintErrorsAsJson() { prints_errors_as_json = true; }

void Check(const absl::Status& status, std::vector<std::string> advice) {
  if (status.ok()) return;
  const std::string reason = client::ReasonOf(status);
  if (reason == client::kUnreachable) {
    advice.insert(advice.begin(),
                  {"Start one with: fitd --data-dir fitd-data",
                   "Or name another with --server HOST:PORT or FITD_SERVER.",
                   "If it uses TLS, write tls://HOST:PORT, or give --ca-cert FILE."});
  } else if (absl::IsUnauthenticated(status)) {
    advice.insert(advice.begin(), "fitctl takes its token from FITD_TOKEN.");
  } else if (reason == "UNKNOWN_LEARNER") {
    advice.insert(advice.begin(), "See them all with: fitctl learners");
  } else if (reason == client::kTimedOut) {
    advice.insert(advice.begin(), "To wait longer, use --timeout SECONDS.");
  }
  if (prints_errors_as_json && !HasWrittenOutput()) PrintErrorAsJson(status);
  const bool is_of_gate = reason == "NOT_BETTER" || reason == "COMPARED_ON_TRAINING_ROWS";
  Fail(WithFlags(std::string(status.message())), advice,
       is_of_gate ? kRefusedByGate : EXIT_FAILURE);
}

Parameter ModelWord() { return Word("MODEL", "NAME for the newest version, NAME:3 or NAME@ALIAS"); }

Parameter DataWord() {
  return Word("DATA", "A file, - for standard input, dataset:NAME or dataset:NAME:VERSION");
}

Parameters ReadFlags() {
  return {
      {"--separator", "CHARACTER",
       "The cell separator, such as ';', tab or space (default: detected)"},
      {"--decimal-mark", "CHARACTER",
       "The decimal mark: '.' or ',' (default: detected in training, then the model's)"},
      {"--encoding", "ENCODING", "The encoding, such as windows-1252 or utf-16 (default: UTF-8)"},
      {"--header", "yes|no", "Whether a CSV file names its columns (default: detected)"},
      {"--footer-lines", "COUNT",
       "Skip so many lines of notes or totals at its end (default: detected)"},
      {"--date-order", "dmy|mdy",
       "For dates such as 03/04/2025 (default: detected in training, and then the model's)"}};
}

v1::ReadOptions ReadOptionsFrom(const Arguments& arguments) {
  v1::ReadOptions options;
  const std::string separator = arguments.Text("--separator");
  options.set_separator(separator == "tab" || separator == "\\t" ? "\t"
                        : separator == "space"                   ? " "
                                                                 : separator);
  options.set_decimal_mark(arguments.Text("--decimal-mark"));
  options.set_encoding(arguments.Text("--encoding"));
  options.set_date_order(arguments.Text("--date-order"));
  if (const std::string header = arguments.Text("--header"); arguments.Has("--header")) {
    if (header != "yes" && header != "no") FailUsage("--header takes yes or no");
    options.set_header(header == "yes");
  }
  if (const std::optional<double> lines = arguments.Number("--footer-lines")) {
    if (!(*lines >= 0 && *lines < 1e9) || *lines != std::floor(*lines))
      FailUsage("--footer-lines takes a whole number of 0 or more");
    options.set_footer_lines(static_cast<uint32_t>(*lines));
  }
  return options;
}

std::optional<std::string> NamedDataset(const Arguments& arguments) {
  const std::string data = arguments.Text("DATA");
  if (!data.starts_with(kDatasetPrefix)) return std::nullopt;
  if (data == kDatasetPrefix) FailUsage("name the dataset, as in dataset:sales");
  for (const Parameter& flag : ReadFlags()) {
    if (!arguments.Has(flag.name)) continue;
    FailUsage(fmt::format("{} is for files; a dataset was read when it was uploaded", flag.name));
  }
  return data.substr(kDatasetPrefix.size());
}

client::Source OpenFile(const std::string& path, const std::string& activity) {
  client::Source file = path == "-" ? client::Source::StandardInput() : client::Source::File(path);
  Check(file.status());
  file.set_observer([activity](int64_t done, std::optional<int64_t> total) {
    const auto bytes = static_cast<double>(done);
    if (total.value_or(0) > 0) {
      ShowProgress(activity, bytes / static_cast<double>(*total));
    } else if (done > 0) {
      ShowProgress(fmt::format("{}: {}", activity, ByteSize(bytes)), std::nullopt);
    }
  });
  return file;
}

std::string UploadTemporary(const Arguments& arguments, const std::string& path) {
  client::Source file = OpenFile(path, "uploading");
  const v1::Dataset uploaded = Check(
      Server(arguments).UploadDataset("", std::move(file), {.read = ReadOptionsFrom(arguments)}));
  WarnOf(uploaded.warnings());
  return uploaded.name();
}

std::string DatasetOfFlag(const Arguments& arguments, const std::string& flag) {
  const std::string data = arguments.Text(flag);
  if (arguments.Has(flag) && !data.starts_with(kDatasetPrefix))
    return UploadTemporary(arguments, data);
  if (arguments.HasAny(ReadFlags()))
    FailUsage(fmt::format("the flags that say how to read a file need {} FILE", flag));
  if (data == kDatasetPrefix) FailUsage("name the dataset, as in dataset:sales");
  return data.empty() ? "" : data.substr(kDatasetPrefix.size());
}

std::string DatasetName(const Arguments& arguments) {
  std::string name = arguments.Text("DATASET");
  if (name.starts_with(kDatasetPrefix)) name.erase(0, kDatasetPrefix.size());
  // To the server, an upload without a name is a temporary one.
  if (name.empty()) FailUsage("the dataset's name is empty");
  return name;
}

void WarnOf(const google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  for (const v1::Warning& warning : warnings) Warn(WithFlags(warning.message()));
}

std::string ToJson(const google::protobuf::Message& message, bool indent) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = indent;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) Fail("cannot print the response as JSON: " + status.ToString());
  return json;
}

bool PrintedJson(const Arguments& arguments, const google::protobuf::Message& message) {
  if (!arguments.Has("--json")) return false;
  Write(ToJson(message, /*indent=*/true));
  return true;
}

}  // namespace fitd::fitctl
