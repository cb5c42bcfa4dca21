#include "server/http/response_bodies.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <numeric>
#include <set>

#include "engine/base/json_writer.h"
#include "fitd/v1/model_service.pb.h"
#include "fitd/v1/registry_service.pb.h"
#include "proto/csv_writer.h"

namespace fitd {
namespace {

using google::protobuf::Message;

// Server-sent events.
class EventsEncoder final : public BodyEncoder {
 public:
  absl::StatusOr<std::string> Encode(const Message& message, HttpResponse& head) override {
    head.headers = {{"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}};
    FITD_ASSIGN_OR_RETURN(const std::string json, ResponseJson(message));
    return "data: " + json + "\n\n";
  }
  std::optional<std::string> End(const absl::Status& status) override {
    return status.ok() ? "" : "event: error\ndata: " + ErrorJson(status) + "\n\n";
  }
};

// Predictions, as CSV or JSON Lines.
class RowsEncoder final : public BodyEncoder {
 public:
  explicit RowsEncoder(bool is_csv) : is_csv_(is_csv) {}

  absl::StatusOr<std::string> Encode(const Message& message, HttpResponse& head) override {
    const v1::PredictResponse& batch =
        static_cast<const v1::PredictStreamResponse&>(message).batch();
    for (const v1::Warning& warning : batch.warnings()) warnings_.insert(warning.reason());
    for (const v1::InputCounts& input : batch.inputs()) unseen_ += input.unseen();
    head.headers = {{"Fitd-Model", batch.model()}, {"Fitd-Model-Id", batch.model_id()}};
    if (static_cast<const v1::PredictStreamResponse&>(message).last()) {
      head.headers.emplace_back("Fitd-Unseen-Cells", std::to_string(unseen_));
      if (!warnings_.empty())
        head.headers.emplace_back("Fitd-Warnings", fmt::to_string(fmt::join(warnings_, ", ")));
    }
    return is_csv_ ? std::string(csv_.Lines(batch.table())) : JsonLines(batch.table());
  }

 private:
  static std::string JsonLines(const v1::Table& table) {
    std::string lines;
    const int rows = table.columns().empty()
                         ? 0
                         : table.columns(0).strings_size() + table.columns(0).numbers_size();
    JsonWriter json(lines);
    for (int row = 0; row < rows; ++row) {
      json.Restart()->StartObject();
      for (const v1::Column& column : table.columns()) {
        json.Text(column.name());
        column.strings().empty() ? json.Number(column.numbers(row))
                                 : json.Text(column.strings(row));
      }
      json->EndObject();
      lines += '\n';
    }
    return lines;
  }

  bool is_csv_;
  CsvWriter csv_;
  std::set<std::string> warnings_;
  size_t unseen_ = 0;
};

class FileEncoder final : public BodyEncoder {
 public:
  absl::StatusOr<std::string> Encode(const Message& message, HttpResponse& /*head*/) override {
    return static_cast<const v1::ExportVersionResponse&>(message).content();
  }
};

// A backup, as a tar file in GNU's format.
class ArchiveEncoder final : public BodyEncoder {
 public:
  absl::StatusOr<std::string> Encode(const Message& message, HttpResponse& /*head*/) override {
    const auto& piece = static_cast<const v1::BackupResponse&>(message);
    if (piece.has_warning())
      missing_ += fmt::format("{}: {}\n", piece.path(), piece.warning().message());
    if (piece.has_warning()) return "";
    std::string bytes = piece.path() == path_ ? "" : StartFile(piece.path(), piece.size_bytes());
    return bytes += piece.content();
  }

  std::optional<std::string> End(const absl::Status& status) override {
    if (!status.ok()) return std::nullopt;
    const std::string last =
        missing_.empty() ? "" : StartFile("MISSING.txt", missing_.size()) + missing_;
    return last + std::string(padding_ + 2 * kBlockBytes, '\0');
  }

 private:
  static constexpr size_t kBlockBytes = 512;

  // Fills the last block of the file before.
  std::string StartFile(const std::string& path, uint64_t size) {
    std::string header(kBlockBytes, '\0');
    const auto put = [&](size_t at, std::string_view text) { text.copy(&header[at], text.size()); };
    put(0, path);
    put(100, "0000600");
    put(124, fmt::format("{:011o}", size));
    // Octal digits reach 8 GiB. Beyond that, a first byte of 128 stands before a binary number.
    for (size_t i = 0; i < 12 && size >> 33 != 0; ++i)
      header[124 + i] = static_cast<char>(i == 0 ? 128 : i < 4 ? 0 : size >> 8 * (11 - i));
    put(136, fmt::format("{:011o}", std::time(nullptr)));
    put(148, "        0");  // The checksum counts itself as spaces; then the kind, a plain file.
    put(257, "ustar  ");
    const auto add = [](unsigned sum, char byte) { return sum + static_cast<unsigned char>(byte); };
    put(148, fmt::format("{:07o}", std::accumulate(header.begin(), header.end(), 0U, add)));
    path_ = path;
    return std::string(std::exchange(padding_, -size % kBlockBytes), '\0') + header;
  }

  std::string path_;
  size_t padding_ = 0;
  std::string missing_;
};

}  // namespace

absl::StatusOr<std::string> ResponseJson(const Message& response) {
  const google::protobuf::FieldDescriptor* field = OnlyMessageField(*response.GetDescriptor());
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const Message& shown =
      field == nullptr ? response : response.GetReflection()->GetMessage(response, field);
  if (google::protobuf::util::MessageToJsonString(shown, &json, options).ok()) return json;
  return Error(reason::kDamagedFile, "the response cannot be written as JSON");
}

std::string ErrorJson(const absl::Status& status) {
  std::string body;
  JsonWriter json(body);
  json->StartObject();
  json.Text("error").Text(MessageOf(status)).Text("reason").Text(ReasonOf(status));
  json->EndObject();
  return body;
}

std::span<const std::string_view> ContentTypesOf(Encoding encoding) {
  static const auto& types =
      *new std::vector<std::vector<std::string_view>>{{"application/json"},
                                                      {"text/event-stream"},
                                                      {"application/x-ndjson", "text/csv"},
                                                      {"application/octet-stream"},
                                                      {"application/x-tar"}};
  return types[static_cast<size_t>(encoding)];
}

std::unique_ptr<BodyEncoder> BodyEncoder::For(Encoding encoding, std::string_view content_type) {
  if (encoding == Encoding::kEvents) return std::make_unique<EventsEncoder>();
  if (encoding == Encoding::kRows) return std::make_unique<RowsEncoder>(content_type == "text/csv");
  if (encoding == Encoding::kFile) return std::make_unique<FileEncoder>();
  return std::make_unique<ArchiveEncoder>();
}

}  // namespace fitd
