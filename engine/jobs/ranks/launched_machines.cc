#include "engine/jobs/ranks/launched_machines.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "engine/base/wording.h"
#include "engine/jobs/ranks/rank_tasks.h"

namespace fitd {
namespace {

// Rank 0 reports each column that it reads and each round. A host that vanishes closes no
// connection, so only silence shows it.
constexpr int kMostSilentSeconds = 600;
constexpr size_t kMostQuotedBytes = 600;

std::optional<std::string> After(std::string_view word, const std::string& line) {
  return line.starts_with(word) ? std::optional(line.substr(word.size())) : std::nullopt;
}

std::string FromBase64(const std::string& text) {
  std::string bytes;
  absl::Base64Unescape(text, &bytes);
  return bytes;
}

// An outage that a rank meets is worth another attempt, as its death is.
absl::Status StatusOfRank(const std::string& bytes) {
  v1::Error error;
  error.ParseFromString(bytes);
  const auto code = static_cast<absl::StatusCode>(error.code());
  const bool may_pass = code == absl::StatusCode::kUnavailable || code == absl::StatusCode::kOk;
  return MakeError(may_pass ? reason::kMachineFailed : Reason{code, error.reason()},
                   error.message());
}

}  // namespace

absl::Status CheckForMachines(const v1::TrainRequest& request) {
  const v1::Spec& spec = request.spec();
  const std::string problem =
      !request.parent().empty() ? "cannot be combined with `parent`"
      : !spec.learner().empty() && spec.learner() != "gradient_boosting"
          ? fmt::format("is for gradient_boosting, not for {}", Quote(spec.learner()))
      : spec.has_search()     ? "is for one fit; a search spreads over idle workers without it"
      : !spec.steps().empty() ? "cannot be combined with `spec.steps`"
                              : "";
  return problem.empty() ? absl::OkStatus()
                         : Error(reason::kInvalidRequest, "`machines` {}", problem);
}

absl::StatusOr<std::unique_ptr<LaunchedMachines>> LaunchedMachines::Start(const JobSpec& order,
                                                                          size_t count) {
  const ObjectAddress& address = order.limits.objects;
  FITD_ASSIGN_OR_RETURN(auto objects, OpenObjectStore(address.location, address.s3));
  // Each attempt takes the next hosts, in case one of the last is down.
  FITD_ASSIGN_OR_RETURN(auto launcher,
                        Launcher::Start(order.limits.mpi, count, (order.attempt - 1) * count));
  return std::make_unique<LaunchedMachines>(order, count, std::move(objects), std::move(launcher));
}

absl::StatusOr<std::vector<ColumnSummary>> LaunchedMachines::Summarize(
    const Table& table, std::span<const RowIndex> rows) {
  FITD_ASSIGN_OR_RETURN(
      const std::string result,
      Run([&](TaskWriter& out) { WriteSummaryTask(table, rows, out); }, [](double) {}));
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(result));
  return ReadSummaries(in, table.columns.size());
}

absl::StatusOr<std::string> LaunchedMachines::Boost(
    std::span<const Field> fields, const EncodedRows& encoded, const TrainingData& data,
    absl::FunctionRef<void(ArchiveWriter)> save_plan, const FitContext& context) {
  for (const Field& field : fields) {
    if (field.type != ColumnType::kArray) continue;
    return Error(reason::kInvalidRequest,
                 "several machines cannot train on the arrays of {}; leave it out with "
                 "`spec.ignored_columns`, or leave out `machines`",
                 Quote(field.name));
  }
  FITD_ASSIGN_OR_RETURN(
      std::string result,
      Run([&](TaskWriter& out) { WriteBoostingTask(fields, encoded, data, save_plan, out); },
          context.on_progress));
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(result));
  FITD_ASSIGN_OR_RETURN(auto figures, in.Get<uint64_t>("usage", 4 * count_));
  usage_.resize(count_);
  for (v1::MachineUsage& usage : usage_) {
    usage.set_rows(std::max<uint32_t>(usage.rows(), figures[0]));
    usage.set_peak_memory_bytes(figures[1]);
    usage.set_read_bytes(figures[2]);
    usage.set_exchanged_bytes(figures[3]);
    figures = figures.subspan(4);
  }
  return result;
}

absl::Status LaunchedMachines::Conclude(v1::Job& job) const {
  job.mutable_machines()->Assign(usage_.begin(), usage_.end());
  return failure_;
}

absl::StatusOr<std::string> LaunchedMachines::Run(absl::FunctionRef<void(TaskWriter&)> write,
                                                  const std::function<void(double)>& progress) {
  FITD_RETURN_IF_ERROR(failure_);
  // A name is never used twice, since a network file system may still show the earlier object.
  const std::string scratch = fmt::format("{}-{}", order_.scratch_object, ++tasks_);
  const absl::Cleanup remove = [&] { objects_->Delete(scratch).IgnoreError(); };
  TaskWriter out(order_.dataset, scratch);
  write(out);
  const absl::StatusOr<ObjectRange> task = out.Finish(*objects_);
  if (!task.ok()) {
    return failure_ = absl::IsUnavailable(task.status())
                          ? MakeError(reason::kMachineFailed, MessageOf(task.status()))
                          : task.status();
  }
  const JobLimits& limits = order_.limits;
  launcher_->WriteLine(
      RankCommand{limits.objects, *task, limits.threads, limits.memory_bytes}.Encode());
  absl::StatusOr<std::string> result = AwaitResult(progress);
  failure_ = result.status();
  return result;
}

absl::StatusOr<std::string> LaunchedMachines::AwaitResult(
    const std::function<void(double)>& progress) {
  std::string result;
  std::string said;
  while (const std::optional<std::string> line = launcher_->ReadLine(kMostSilentSeconds)) {
    if (line->starts_with(kDoneWord)) return result;
    if (const auto error = After(kErrorWord, *line)) return StatusOfRank(FromBase64(*error));
    if (const auto piece = After(kResultWord, *line)) {
      result += FromBase64(*piece);
    } else if (double done = 0; absl::SimpleAtod(After(kProgressWord, *line).value_or(""), &done)) {
      progress(done);
    } else if (said.size() < kMostQuotedBytes && std::ranges::any_of(*line, absl::ascii_isalpha)) {
      said += " " + absl::CHexEscape(absl::StripAsciiWhitespace(line->substr(0, kMostQuotedBytes)));
    }
  }
  return Error(reason::kMachineFailed, "a machine died or could not be reached{}{}",
               said.empty() ? "" : "; the launcher says:", said);
}

}  // namespace fitd
