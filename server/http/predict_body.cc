#include "server/http/predict_body.h"

#include "engine/base/wording.h"
#include "engine/table/readers/json_rows.h"

namespace fitd {
namespace {

namespace json = simdjson::ondemand;

absl::Status Malformed(std::string_view cause) {
  return Error(
      reason::kInvalidRequest,
      R"(the body must be JSON like {{"rows": [{{"age": 31}}]}}, since files go to :batchPredict: {})",
      cause);
}

absl::Status Check(simdjson::error_code error) {
  return error == simdjson::SUCCESS ? absl::OkStatus() : Malformed(simdjson::error_message(error));
}

absl::StatusOr<Output> OutputNamed(std::string_view name) {
  const auto* found = std::ranges::find(kOutputNames, name);
  if (found != std::end(kOutputNames)) return static_cast<Output>(found - kOutputNames);
  const std::vector<std::string> valid(std::begin(kOutputNames), std::end(kOutputNames));
  return Error(reason::kInvalidRequest, "there is no output {}; {}", Quote(name),
               Suggest(name, valid));
}

// Indexing a copy is left to the thread that reads it.
class CopiedBody final : public TableSource {
 public:
  explicit CopiedBody(std::string text) : text_(std::move(text)) {}

  absl::StatusOr<Table> Read(std::span<const Field> fields, RowPolicy policy,
                             std::vector<Warning>& warnings) const override {
    return PredictBody(text_).Read(fields, policy, warnings);
  }
  size_t bytes() const override { return text_.size(); }
  std::shared_ptr<const TableSource> Copy() const override {
    return std::make_shared<CopiedBody>(text_);
  }

 private:
  std::string text_;
};

}  // namespace

PredictBody::PredictBody(std::string text) : text_(std::move(text)), status_(ReadOptions()) {}

absl::Status PredictBody::ReadOptions() {
  text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
  json::object members;
  FITD_RETURN_IF_ERROR(
      Check(parser_.iterate(text_.data(), text_.size(), text_.capacity()).get(document_)));
  FITD_RETURN_IF_ERROR(Check(document_.get(members)));
  for (auto member : members) {
    std::string_view name;
    json::value value;
    FITD_RETURN_IF_ERROR(Check(member.unescaped_key().get(name)));
    FITD_RETURN_IF_ERROR(Check(member.value().get(value)));
    FITD_RETURN_IF_ERROR(ReadOption(name, value));
  }
  if (document_.current_location().error() != simdjson::OUT_OF_BOUNDS)
    return Malformed("more follows the object");
  return has_rows_ ? absl::OkStatus() : Malformed(R"(it has no "rows")");
}

absl::Status PredictBody::ReadOption(std::string_view name, json::value value) {
  if (name == "rows" && !std::exchange(has_rows_, true)) return absl::OkStatus();
  if (name == "interval") return Check(value.get(options_.interval.emplace()));
  if (name == "skip_drift") return Check(value.get(skips_drift_));
  std::string_view text;
  if (name == "routing_key") {
    FITD_RETURN_IF_ERROR(Check(value.get(text)));
    routing_key_ = text;
    return absl::OkStatus();
  }
  if (name == "on_error") {
    FITD_RETURN_IF_ERROR(Check(value.get(text)));
    options_.continues_on_error = text == "continue" || text == "ON_ERROR_CONTINUE";
    if (options_.continues_on_error || text == "stop" || text == "ON_ERROR_STOP")
      return absl::OkStatus();
    return Error(reason::kInvalidRequest, R"("on_error" must be "stop" or "continue", not {})",
                 Quote(text));
  }
  if (name != "outputs" && name != "keep_columns") {
    return Malformed(Quote(name) + R"( has no place beside "rows", "outputs", "interval", )"
                                   R"("keep_columns", "on_error", "routing_key" and "skip_drift")");
  }
  json::array list;
  FITD_RETURN_IF_ERROR(Check(value.get(list)));
  for (auto element : list) {
    FITD_RETURN_IF_ERROR(Check(element.get(text)));
    if (name == "keep_columns") {
      options_.keep_columns.emplace_back(text);
    } else {
      FITD_ASSIGN_OR_RETURN(options_.outputs.emplace_back(), OutputNamed(text));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Table> PredictBody::Read(std::span<const Field> fields, RowPolicy policy,
                                        std::vector<Warning>& /*warnings*/) const {
  FITD_RETURN_IF_ERROR(status_);
  document_.rewind();
  json::array rows;
  for (auto member : document_.get_object()) {
    std::string_view name;
    FITD_RETURN_IF_ERROR(Check(member.unescaped_key().get(name)));
    if (name != "rows") continue;
    FITD_RETURN_IF_ERROR(Check(member.value().get(rows)));
    break;
  }
  return ReadJsonArray(rows, text_.size(), fields, policy);
}

std::shared_ptr<const TableSource> PredictBody::Copy() const {
  return std::make_shared<CopiedBody>(text_);
}

}  // namespace fitd
