#include "engine/table/readers/json_rows.h"

#include <utility>

#include "engine/base/cancellation.h"
#include "engine/base/mapped_memory.h"
#include "engine/base/wording.h"
#include "engine/table/arrays.h"
#include "engine/table/readers/csv_layout.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kEvictionBytes = size_t{4} << 20;

JsonCell ReadCell(simdjson::ondemand::value value) {
  const std::string_view token = Trim(value.raw_json_token());
  if (token.starts_with('"')) return {JsonCell::kWord, Trim(value.get_string())};
  if (token.starts_with('{')) return {JsonCell::kObject};
  if (token.starts_with('[')) {
    const std::string_view list = Trim(value.get_array().value().raw_json().value());
    return {LooksLikeArray(list) ? JsonCell::kList : JsonCell::kNested, list};
  }
  if (token == "true" || token == "false") return {JsonCell::kWord, token};
  // Python writes the last three.
  if (token == "null" || token == "NaN") return {JsonCell::kNull};
  if (token == "Infinity" || token == "-Infinity") return {JsonCell::kWord, token};
  if (token.empty() || token.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
  return {JsonCell::kNumber, token};
}

}  // namespace

inline absl::StatusOr<size_t> JsonRows::NumberOf(std::string_view name, size_t guess) {
  size_t number = guess;
  if (guess >= names_.size() || names_[guess] != name) {
    number = numbers_.try_emplace(std::string(name), names_.size()).first->second;
  }
  if (number == names_.size()) {
    if (!IsValidText(name)) return InvalidTextError(place(), name);
    if (number == kMaxColumns)
      return Error(reason::kLimitExceeded, "the table has more than {} columns", kMaxColumns);
    names_.emplace_back(name);
    last_object_.push_back(0);
  }
  if (std::exchange(last_object_[number], objects_) != objects_) return number;
  return Error(reason::kMalformedFile, "{}: the object has {} twice; remove one", place(),
               Quote(name));
}

// A program writes a whole array on one line.
std::string JsonRows::place() const {
  if (is_in_document_) return fmt::format("row {}", objects_);
  const size_t line = splitter_.line();
  if (!splitter_.is_array()) return fmt::format("line {}", line);
  return line == 1 ? fmt::format("row {}", objects_)
                   : fmt::format("row {} on line {}", objects_, line);
}

absl::Status JsonRows::VisitCells(simdjson::ondemand::object object, Visit visit,
                                  const std::string& prefix, int depth) {
  if (depth == 1) guess_ = 0;
  std::string path;
  for (simdjson::ondemand::field field : object) {
    std::string_view key = Trim(field.unescaped_key());
    if (depth > 1) key = path.assign(prefix).append(key);
    const JsonCell cell = ReadCell(field.value());
    if (cell.kind == JsonCell::kObject && depth < kMaxJsonDepth && descends_(key)) {
      FITD_RETURN_IF_ERROR(
          VisitCells(field.value().get_object(), visit, std::string(key) + '.', depth + 1));
      continue;
    }
    FITD_ASSIGN_OR_RETURN(const size_t name, NumberOf(key, guess_));
    FITD_RETURN_IF_ERROR(visit(name, cell));
    guess_ = name + 1;
  }
  return absl::OkStatus();
}

absl::Status JsonRows::VisitElement(simdjson::simdjson_result<simdjson::ondemand::value> element,
                                    Visit visit) {
  is_in_document_ = true;
  if (++objects_ % 4096 == 0) ThrowIfCancelled();
  try {
    return VisitCells(element.get_object(), visit);
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::INCORRECT_TYPE)
      return Error(reason::kMalformedFile, "{}: each row must be an object", place());
    return Error(reason::kMalformedFile,
                 "{} is not valid JSON; look for a missing or extra comma, colon or double quote",
                 place());
  }
}

absl::StatusOr<bool> JsonRows::Next(std::string_view& text, bool last, Visit visit) {
  FITD_ASSIGN_OR_RETURN(const std::string_view object, splitter_.Next(text, last));
  if (object.empty()) return false;
  padded_.assign(object).append(simdjson::SIMDJSON_PADDING, ' ');
  ++objects_;
  if (last && (resident_bytes_ += object.size()) > kEvictionBytes) {
    Evict(std::string_view(text.begin() - resident_bytes_, text.begin()));
    resident_bytes_ = 0;
    ThrowIfCancelled();
  }
  try {
    simdjson::ondemand::document document =
        parser_.iterate(padded_.data(), object.size(), padded_.size());
    FITD_RETURN_IF_ERROR(VisitCells(document.get_object(), visit));
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::UTF8_ERROR) return InvalidTextError(place(), object);
    return Error(
        reason::kMalformedFile,
        "{}: {} is not valid JSON; look for a missing or extra comma, colon or double quote",
        place(), Quote(object));
  }
  return true;
}

}  // namespace fitd
