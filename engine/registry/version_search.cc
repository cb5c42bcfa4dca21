#include "engine/registry/version_search.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <set>

#include "engine/base/wording.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/registry/records.h"
#include "engine/registry/version_records.h"
#include "engine/table/spelling.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

using Settings = std::map<std::string, google::protobuf::Value>;

constexpr size_t kMaxTags = 50;
constexpr size_t kMaxTagBytes = 256;
constexpr size_t kMaxNoteBytes = 4096;
constexpr int kMaxCompared = 20;

// A model that is older than dataset versions was trained on the only one.
std::string DatasetOf(const v1::Provenance& provenance) {
  return VersionName(provenance.dataset(), std::max(provenance.dataset_version(), 1));
}

bool MatchesFilters(const v1::ModelVersion& version, const v1::ListVersionsRequest& request) {
  const auto has_tag = [&](const std::string& tag) {
    const size_t equals = tag.find('=');
    const auto own = version.tags().find(tag.substr(0, equals));
    return own != version.tags().end() &&
           (equals == std::string::npos || own->second == tag.substr(equals + 1));
  };
  const std::string& dataset = request.dataset();
  return std::ranges::all_of(request.tags(), has_tag) &&
         (request.learner().empty() || request.learner() == version.spec().learner()) &&
         (dataset.empty() || dataset == version.provenance().dataset() ||
          dataset == DatasetOf(version.provenance()));
}

absl::Status SortByMetric(const std::string& metric, std::vector<v1::ModelVersion>& versions) {
  std::set<std::string> known;
  for (const v1::ModelVersion& version : versions) {
    for (const auto& [name, value] : version.holdout().metrics()) known.insert(name);
  }
  if (!known.empty() && !known.contains(metric)) {
    return Error(reason::kInvalidRequest, "none of these versions has the metric {}; {}",
                 Quote(metric), Suggest(metric, std::vector(known.begin(), known.end())));
  }
  const double sign = IsHigherBetter(metric) ? -1 : 1;
  std::ranges::stable_sort(versions, {}, [&](const v1::ModelVersion& version) {
    const auto& metrics = version.holdout().metrics();
    return metrics.contains(metric) ? sign * metrics.at(metric) : HUGE_VAL;
  });
  return absl::OkStatus();
}

void Flatten(const std::string& key, const google::protobuf::Value& value, Settings& settings) {
  if (!value.has_struct_value()) settings[key] = value;
  for (const auto& [name, inner] : value.struct_value().fields())
    Flatten(key + "." + name, inner, settings);
}

absl::StatusOr<Settings> SettingsOf(const v1::ModelVersion& record) {
  namespace util = google::protobuf::util;
  v1::Spec spec = record.spec();
  spec.clear_params();
  util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  google::protobuf::Value all;
  if (!util::MessageToJsonString(spec, &json, options).ok() ||
      !util::JsonStringToMessage(json, &all).ok())
    return Error(reason::kDamagedFile, "the spec of {} is damaged", record.name());
  Settings settings(record.params().begin(), record.params().end());
  Flatten("spec", all, settings);
  const v1::Provenance& source = record.provenance();
  const std::string name =
      source.dataset().empty() ? source.file_name() : "dataset:" + DatasetOf(source);
  settings["data"].set_string_value(fmt::format("{}{}SHA-256 {}", name, name.empty() ? "" : ", ",
                                                source.data_hash().substr(0, 8)));
  return settings;
}

// Empty if the two were scored on the same rows. These settings decide the split.
std::string_view HowHoldoutsDiffer(const v1::ModelVersion& a, const v1::ModelVersion& b) {
  const auto same = [&](auto part) { return part(a) == part(b); };
  const auto split = [](const v1::ModelVersion& version) {
    const v1::Spec& spec = version.spec();
    const uint32_t duplicates = version.provenance().duplicate_rows();
    // Which rows are duplicates, and so stay together, depends on the features.
    return std::tuple(
        spec.seed(), spec.splitting().group_column(), spec.splitting().time_column(),
        spec.weight_column(), version.holdout().rows(), duplicates,
        std::vector(spec.features().begin(),
                    duplicates > 0 ? spec.features().end() : spec.features().begin()));
  };
  if (!a.has_holdout() || !b.has_holdout()) return "one has no holdout";
  if (a.provenance().data_hash() != b.provenance().data_hash()) return "their data differs";
  if (a.spec().task() != b.spec().task() ||
      !std::ranges::equal(a.spec().targets(), b.spec().targets()))
    return "their targets or tasks differ";
  return same(split) ? "" : "the same data was split differently";
}

}  // namespace

absl::Status CheckTags(const google::protobuf::Map<std::string, std::string>& tags,
                       const std::string& note) {
  if (tags.size() > kMaxTags)
    return Error(reason::kInvalidRequest, "a version has at most {} tags", kMaxTags);
  for (const auto& [key, value] : tags) {
    FITD_RETURN_IF_ERROR(CheckName(key, "tag"));
    if (value.size() > kMaxTagBytes || !IsValidText(value))
      return Error(reason::kInvalidRequest, "the tag {} must be text of at most {} bytes", key,
                   kMaxTagBytes);
  }
  if (note.size() <= kMaxNoteBytes && IsValidText(note)) return absl::OkStatus();
  return Error(reason::kInvalidRequest, "`note` must be text of at most {} bytes", kMaxNoteBytes);
}

absl::StatusOr<v1::ListVersionsResponse> ListVersions(Transaction& transaction,
                                                      const v1::ListVersionsRequest& request,
                                                      const std::string& prefix) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  if (!request.model().empty() && request.page_token().empty()) {
    FITD_RETURN_IF_ERROR(CheckName(request.model(), "model"));
    FITD_RETURN_IF_ERROR(FindVersion(transaction, {request.model()}).status());
  }
  // A sorted list goes on at a position, and any other after a version.
  const bool is_sorted = !request.sort_by().empty();
  FITD_ASSIGN_OR_RETURN(const int64_t position,
                        PagePosition(is_sorted ? request.page_token() : "", 0));
  Reference after{request.model()};
  if (!is_sorted && !request.page_token().empty()) {
    const absl::StatusOr<Reference> token = Reference::Parse(request.page_token());
    FITD_RETURN_IF_ERROR(InContext("page_token", token.status()));
    after = *token;
  }
  const bool needs_all = is_sorted || !request.tags().empty() || !request.learner().empty() ||
                         !request.dataset().empty();
  FITD_ASSIGN_OR_RETURN(
      std::vector<v1::ModelVersion> versions,
      FindSummaries(
          transaction,
          "(name, version) > (?1, ?2) AND ?3 IN ('', name) AND substr(name, 1, "
          "length(?4)) = ?4 AND (?5 = 0 OR version = (SELECT max(version) FROM versions "
          "own WHERE own.name = versions.name) OR EXISTS (SELECT 1 FROM aliases WHERE "
          "aliases.name = versions.name AND versions.version IN (aliases.version, "
          "candidate)))",
          {after.name, after.version, request.model(), prefix, int64_t{request.current()}},
          needs_all ? INT32_MAX : size + 1));
  std::erase_if(versions, [&](const auto& version) { return !MatchesFilters(version, request); });
  if (is_sorted) FITD_RETURN_IF_ERROR(SortByMetric(request.sort_by(), versions));

  v1::ListVersionsResponse page;
  const int64_t begin = std::clamp<int64_t>(position, 0, std::ssize(versions));
  const int64_t end = std::min(begin + size, std::ssize(versions));
  if (end < std::ssize(versions)) {
    const v1::ModelVersion& last = versions[end - 1];
    page.set_next_page_token(is_sorted ? std::to_string(end)
                                       : VersionName(last.name(), last.version()));
  }
  for (int64_t i = begin; i < end; ++i) {
    FITD_RETURN_IF_ERROR(AddAliases(transaction, versions[i]));
    *page.add_model_versions() = std::move(versions[i]);
  }
  return page;
}

absl::StatusOr<v1::CompareVersionsResponse> CompareVersions(
    Transaction& transaction, const v1::CompareVersionsRequest& request) {
  if (request.models_size() < 2 || request.models_size() > kMaxCompared)
    return Error(reason::kInvalidRequest, "name from 2 to {} versions to compare", kMaxCompared);
  v1::CompareVersionsResponse response;
  std::vector<v1::ModelVersion> records;
  std::vector<Settings> settings;
  std::set<std::string> keys;
  for (const std::string& model : request.models()) {
    FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(model));
    FITD_ASSIGN_OR_RETURN(records.emplace_back(), FindRecord(transaction, reference));
    const v1::ModelVersion& record = records.back();
    v1::ModelVersion& brief = *response.add_model_versions() = Summarize(record);
    brief.set_model_id(record.model_id());
    *brief.mutable_aliases() = record.aliases();
    FITD_ASSIGN_OR_RETURN(settings.emplace_back(), SettingsOf(record));
    for (const auto& [key, value] : settings.back()) keys.insert(key);

    const std::string_view cause = records.size() > 1 ? HowHoldoutsDiffer(records[0], record) : "";
    if (cause.empty()) continue;
    v1::Warning& warning = *response.add_warnings();
    warning.set_reason("HOLDOUTS_DIFFER");
    warning.set_message(fmt::format(
        "{} and {} were not scored on the same rows, since {}; to compare them, evaluate both on "
        "rows that neither was trained on",
        VersionName(records[0].name(), records[0].version()),
        VersionName(record.name(), record.version()), cause));
  }
  response.set_same_holdout(response.warnings().empty());
  for (const std::string& key : keys) {
    v1::Difference difference;
    difference.set_key(key);
    std::set<std::string> distinct;
    for (Settings& own : settings) {
      if (!own.contains(key)) own[key].set_null_value({});
      distinct.insert(SerializeInOrder(*difference.add_values() = own[key]));
    }
    if (distinct.size() > 1) *response.add_differences() = std::move(difference);
  }
  return response;
}

}  // namespace fitd
