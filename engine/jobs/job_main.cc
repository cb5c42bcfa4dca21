#include "engine/jobs/job_main.h"

#include <fcntl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <hwy/targets.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>

#include "engine/base/parallel.h"
#include "engine/evaluation/train.h"
#include "engine/jobs/job_spec.h"
#include "engine/jobs/memory_limit.h"
#include "engine/jobs/process_task_distributor.h"
#include "engine/jobs/ranks/launched_machines.h"
#include "engine/jobs/retraining.h"
#include "engine/registry/datasets.h"
#include "engine/search/select_model.h"
#include "engine/wire/messages.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kProgressInterval = std::chrono::milliseconds(100);

void Report(const v1::Job& news) {
  google::protobuf::util::SerializeDelimitedToFileDescriptor(news, kReportDescriptor);
}

// Exits without destructors: the system takes the memory back far faster than they would.
[[noreturn]] void Finish(const v1::Job& result) {
  Report(result);
  _exit(0);
}

// A thread that wakes to answer a call must get a core at once, but the lowest priority would leave
// a job next to nothing beside any busy program. So it is only somewhat lower, and a batch thread
// never takes a core from another. From Linux 6.12 on, a long slice also lets any other take the
// job's.
void LowerPriority() {
  constexpr int kNice = 4;
  constexpr uint64_t kSliceNanoseconds = 10'000'000;
  // The kernel's struct sched_attr, which glibc declares only from 2.41 on.
  const struct {
    uint32_t size = 48;
    uint32_t policy = SCHED_BATCH;
    uint64_t flags = 0;
    int32_t nice = std::min(getpriority(PRIO_PROCESS, 0) + kNice, PRIO_MAX - 1);
    uint32_t priority = 0;
    uint64_t runtime = kSliceNanoseconds;
    uint64_t deadline = 0;
    uint64_t period = 0;
  } attributes;
  if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0)
    setpriority(PRIO_PROCESS, 0, attributes.nice);
}

// Before any thread starts, since each inherits its priority.
void YieldToServer() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  LowerPriority();
  // If the machine runs out of memory, the kernel is to end this process and not the server.
  if (const auto file = File::Open("/proc/self/oom_score_adj", O_WRONLY); file.ok()) {
    file->Write("1000").IgnoreError();
  }
}

// Meanwhile it does what every job would otherwise begin with.
void AwaitJob() {
  prctl(PR_SET_NAME, "fitd-spare");
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  ThreadCount();
  char signal = 0;
  if (TEMP_FAILURE_RETRY(read(kTaskDescriptor, &signal, 1)) != 1) _exit(0);
  prctl(PR_SET_NAME, "fitd-job");
}

void PutBestTrials(std::vector<v1::Trial> trials, const v1::SearchSummary& search, v1::Job& news) {
  constexpr size_t kMostShown = 50;
  const double sign = search.higher_is_better() ? -1 : 1;
  std::ranges::stable_sort(trials, {}, [&](const v1::Trial& trial) {
    return trial.has_score() ? sign * trial.score() : HUGE_VAL;
  });
  trials.resize(std::min(trials.size(), kMostShown));
  news.mutable_trials()->Assign(trials.begin(), trials.end());
  *news.mutable_search() = search;
}

WorkContext ContextFor(const JobSpec& order) {
  static ProcessTaskDistributor distributor(File(kTaskDescriptor, "the job's socket"),
                                            [part = order.part] {
                                              if (part == JobPart::kHelper) _exit(0);
                                            });
  // Each report is whole, since the server may skip some.
  static v1::Job news;
  WorkContext context{[next = Clock::time_point()](double done, std::string_view stage) mutable {
                        if (stage == news.stage() && Clock::now() < next) return;
                        next = Clock::now() + kProgressInterval;
                        news.set_progress(done);
                        news.set_stage(std::string(stage));
                        Report(news);
                      },
                      static_cast<double>(order.limits.memory_bytes),
                      order.part == JobPart::kAlone ? nullptr : &distributor};
  if (order.kind != v1::JOB_KIND_TRAIN) return context;
  context.show_trials = [](std::vector<v1::Trial> trials, const v1::SearchSummary& search) {
    PutBestTrials(std::move(trials), search, news);
    Report(news);
  };
  return context;
}

template <typename Request>
absl::StatusOr<Request> ParseRequest(const JobSpec& order) {
  Request request;
  if (request.ParseFromString(order.request)) return request;
  return Error(reason::kDamagedFile, "the job's stored request is damaged");
}

// These stay out of the model file, so that the same training gives the same bytes.
void AddCircumstances(const JobSpec& order, const v1::TrainRequest& request,
                      v1::ModelVersion& record) {
  *record.mutable_tags() = request.tags();
  record.set_note(request.note());
  const v1::Dataset& source = order.dataset.record();
  v1::Provenance& provenance = *record.mutable_provenance();
  provenance.set_retrained_from(order.retraining.source());
  IsTemporaryDataset(source.name()) ? provenance.set_file_name(source.file_name())
                                    : provenance.set_dataset_version(source.version());
}

absl::Status RunTraining(const JobSpec& order, Dataset& dataset, v1::Job& result) {
  FITD_ASSIGN_OR_RETURN(const auto request, ParseRequest<v1::TrainRequest>(order));
  std::optional<double> holdout;
  if (request.has_holdout_fraction()) holdout = request.holdout_fraction();
  std::optional<TrainedModel> earlier;
  if (!order.earlier_model.empty()) {
    FITD_ASSIGN_OR_RETURN(earlier, ReadModelFile(order.earlier_model));
  }
  const TrainedModel* parent = earlier && !request.parent().empty() ? &*earlier : nullptr;
  if (earlier && parent == nullptr) KeepFormats(earlier->pipeline.inputs, dataset);
  const auto gate = [&](const Pipeline& pipeline, std::span<const RowIndex> held_out) {
    if (!earlier || order.retraining.alias().empty()) return;
    const auto found = CompareRetrained(pipeline, held_out, *earlier, order.dataset, dataset);
    v1::Retraining& retraining = *result.mutable_retraining();
    found.ok() ? void(*retraining.mutable_comparison() = *found)
               : void(*retraining.mutable_refusal() = ToMessage(found.status()));
  };
  WorkContext context = ContextFor(order);
  std::unique_ptr<LaunchedMachines> machines;
  if (request.machines() > 0) {
    FITD_ASSIGN_OR_RETURN(machines, LaunchedMachines::Start(order, request.machines()));
    context.machines = machines.get();
    context.distributor = nullptr;
  }
  FITD_ASSIGN_OR_RETURN(TrainedModel model, Train(request.spec(), holdout, dataset, SelectModel,
                                                  context, parent, gate));
  if (machines) FITD_RETURN_IF_ERROR(machines->Conclude(result));
  const v1::Dataset& source = order.dataset.record();
  model.record.set_parent(request.parent());
  if (parent != nullptr && model.record.has_holdout() &&
      parent->record.provenance().data_hash() == source.data_hash()) {
    const Warning warning{"HOLDOUT_SEEN_BEFORE",
                          "the parent version was trained on these same rows, so unless its seed "
                          "and holdout were the same, the scores are optimistic"};
    AddWarnings({&warning, 1}, *model.record.mutable_warnings());
  }
  v1::Provenance& provenance = *model.record.mutable_provenance();
  if (!IsTemporaryDataset(source.name())) provenance.set_dataset(source.name());
  provenance.set_data_hash(source.data_hash());
  FITD_ASSIGN_OR_RETURN(const File file, File::Open(order.model_path, O_WRONLY));
  FITD_RETURN_IF_ERROR(
      WriteModelFile(model, [&](std::string_view piece) { return file.Write(piece); }));
  AddCircumstances(order, request, model.record);
  *result.mutable_model_version() = std::move(model.record);
  return absl::OkStatus();
}

absl::Status RunCrossValidation(const JobSpec& order, const Dataset& dataset, v1::Job& result) {
  FITD_ASSIGN_OR_RETURN(const auto request, ParseRequest<v1::CrossValidateRequest>(order));
  FITD_ASSIGN_OR_RETURN(v1::CrossValidation scores,
                        CrossValidate(request.spec(), dataset, SelectModel, ContextFor(order),
                                      request.predictions()));
  *result.mutable_cross_validation() = std::move(scores);
  return absl::OkStatus();
}

// Returns only on failure.
absl::Status Run() {
  YieldToServer();
  AwaitJob();
  FITD_ASSIGN_OR_RETURN(const auto bytes, MappedFile::Map(File(kSpecDescriptor, "the job's spec")));
  FITD_ASSIGN_OR_RETURN(JobSpec order, JobSpec::Decode(bytes->bytes()));
  // It may have died before the signal for that was asked for.
  if (getppid() != order.parent_process) _exit(1);
  SetThreadCount(order.limits.threads);
  SpillToDisk(order.limits.spill_folder,
              SpillBudgetOf(order.limits.memory_bytes, order.dataset.record().rows()));
  FITD_ASSIGN_OR_RETURN(Dataset dataset, OpenDataset(order.dataset));
  v1::Job result;
  FITD_RETURN_IF_ERROR(order.kind == v1::JOB_KIND_TRAIN
                           ? RunTraining(order, dataset, result)
                           : RunCrossValidation(order, dataset, result));
  Finish(result);
}

}  // namespace

void RunJobProcess() {
  absl::Status failure;
  try {
    failure = Run();
  } catch (const SpillFailure& spilling) {
    failure = spilling.status;
  } catch (const std::bad_alloc&) {
    failure = Error(reason::kOutOfMemory, "the job ran out of memory; use fewer rows or columns");
  }
  v1::Job result;
  *result.mutable_error() = ToMessage(failure);
  Finish(result);
}

}  // namespace fitd
