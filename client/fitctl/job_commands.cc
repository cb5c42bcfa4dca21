// train, cross-validate and jobs.
#include "client/fitctl/job_results.h"
#include "client/fitctl/output_files.h"
#include "client/fitctl/selection_flags.h"
#include "client/fitctl/session.h"
#include "client/fitctl/spec_flags.h"
#include "client/fitctl/text/wording.h"
#include "client/fitctl/version_flags.h"
#include "fitd/v1/job_service.pb.h"
#include "proto/csv_writer.h"

namespace fitd::fitctl {
namespace {

constexpr size_t kDefaultListedJobs = 50;

std::string KindText(const v1::Job& job) {
  return EnumText(v1::JobKind_Name(job.kind()), "JOB_KIND_");
}

// What a running job is at, how long one took, or why it failed.
std::string DetailText(const v1::Job& job) {
  if (job.has_error()) return job.error().message();
  if (job.state() == v1::JOB_STATE_RUNNING) {
    return fmt::format("{:.0f}% {}", 100 * job.progress(), job.stage());
  }
  if (job.state() == v1::JOB_STATE_QUEUED) return job.stage();
  if (!job.has_start_time() || !job.has_end_time()) return "";
  const double seconds =
      static_cast<double>(job.end_time().seconds() - job.start_time().seconds()) +
      (job.end_time().nanos() - job.start_time().nanos()) / 1e9;
  return fmt::format("took {:.2f} s", seconds);
}

// Starts the job for DATA. A file becomes a temporary dataset, which goes when the job ends.
template <typename Request>
v1::Job Start(const Arguments& arguments, Request request) {
  if (const auto dataset = NamedDataset(arguments)) {
    request.mutable_data()->set_dataset(*dataset);
    return Check(Server(arguments).StartJob(request));
  }
  const std::string uploaded = UploadTemporary(arguments, arguments.Text("DATA"));
  request.mutable_data()->set_dataset(uploaded);
  const client::Client& server = Server(arguments);
  absl::StatusOr<v1::Job> job = server.StartJob(request);
  // If this fails too, the server deletes the upload within the hour.
  if (!job.ok()) server.DeleteDataset(uploaded).IgnoreError();
  return Check(std::move(job));
}

// Starts the job, and unless told not to wait, shows and saves its result.
template <typename Request>
void Run(const Arguments& arguments, Request request) {
  *request.mutable_spec() = SpecFrom(arguments);
  OutputFiles files(arguments);
  const v1::Job started = Start(arguments, std::move(request));
  if (arguments.Has("--no-wait")) {
    if (!PrintedJson(arguments, started)) PrintStarted(started);
    return;
  }
  const v1::Job job = Follow(arguments, started.id());
  Check(client::ErrorOf(job));
  if (arguments.Has("--predictions")) {
    files.Save("--predictions", CsvWriter().Lines(job.cross_validation().predictions()));
  }
  SaveReport(arguments, job, files);
  const bool trained = job.has_model_version();
  const bool json = trained ? PrintedJson(arguments, job.model_version())
                            : PrintedJson(arguments, job.cross_validation());
  if (!json) PrintResult(job);
  if (!json && trained) Note("");
  WarnOfResult(job);
  files.Announce();
  if (!json && trained)
    Note("Next: fitctl predict " + client::ReferenceTo(job.model_version()) + " FILE");
}

void Train(const Arguments& arguments) {
  v1::TrainRequest request;
  request.set_model(arguments.Text("--model"));
  request.set_parent(arguments.Text("--from"));
  *request.mutable_tags() = TagsFrom(arguments);
  request.set_note(arguments.Text("--note"));
  request.set_machines(MachinesFrom(arguments));
  if (const auto holdout = arguments.Number("--holdout")) request.set_holdout_fraction(*holdout);
  Run(arguments, request);
}

void CrossValidate(const Arguments& arguments) {
  v1::CrossValidateRequest request;
  request.set_predictions(arguments.Has("--predictions"));
  Run(arguments, request);
}

void ListJobs(const Arguments& arguments) {
  const size_t limit = arguments.Whole("--limit").value_or(kDefaultListedJobs);
  std::vector<v1::Job> jobs = Check(Server(arguments).ListJobs(limit + 1));
  if (jobs.size() > limit) {
    jobs.pop_back();
    Note(fmt::format("These are the newest {}; --limit N lists more.", Count(limit, "job")));
  }
  if (PrintedJson(arguments, jobs, &v1::ListJobsResponse::add_jobs)) return;
  if (jobs.empty()) return Note("There are no jobs. Start one with: fitctl train");
  TextTable table({"id", "kind", "model", "created", "state", ""});
  for (const v1::Job& job : jobs) {
    table.AddRow({job.id(), KindText(job), job.model(), TimeText(job.create_time()), StateText(job),
                  DetailText(job)});
  }
  Print(table);
}

void PrintJob(const Arguments& arguments, const v1::Job& job) {
  if (PrintedJson(arguments, job)) return;
  Say(fmt::format("Job {}: {}", job.id(), StateText(job)));
  TextTable facts({"", ""});
  for (const auto& [name, value] :
       {std::pair<std::string, std::string>("kind", KindText(job)),
        {"model", job.model()},
        {"retrains", job.retraining().source()},
        {"if better, moves",
         job.retraining().alias().empty() ? "" : job.model() + "@" + job.retraining().alias()},
        {"dataset", job.dataset_version() == 0
                        ? job.dataset()
                        : fmt::format("{}:{}", job.dataset(), job.dataset_version())},
        {"created", TimeText(job.create_time())},
        {"started", TimeText(job.start_time())},
        {"ended", TimeText(job.end_time())},
        {"attempts", std::to_string(job.attempts())},
        {job.has_error() ? "error" : "progress", DetailText(job)}}) {
    if (!value.empty()) facts.AddRow({name, value});
  }
  Print(facts);
  if (job.state() == v1::JOB_STATE_SUCCEEDED) Say();
  PrintResult(job);
  WarnOfResult(job);
}

void DescribeJob(const Arguments& arguments) {
  PrintJob(arguments, Check(Server(arguments).GetJob(arguments.Text("ID"))));
}

void WatchJob(const Arguments& arguments) {
  OutputFiles files(arguments);
  const v1::Job job = Follow(arguments, arguments.Text("ID"));
  SaveReport(arguments, job, files);
  if (!PrintedJson(arguments, job)) PrintResult(job);
  WarnOfResult(job);
  files.Announce();
  Check(client::ErrorOf(job));
}

void CancelJob(const Arguments& arguments) {
  const v1::Job job = Check(Server(arguments).CancelJob(arguments.Text("ID")));
  if (PrintedJson(arguments, job)) return;
  Say(job.state() == v1::JOB_STATE_CANCELLED
          ? fmt::format("Job {} is cancelled.", job.id())
          : fmt::format("Job {} had already {}.", job.id(), StateText(job)));
}

void DeleteJob(const Arguments& arguments) {
  const std::string id = arguments.Text("ID");
  Check(Server(arguments).DeleteJob(id));
  if (!PrintedJson(arguments, v1::DeleteJobResponse())) Say(fmt::format("Deleted job {}.", id));
}

}  // namespace

Command TrainCommand() {
  return {
      "train",
      "Train a new version of a model, and score it on held-out rows",
      Join({{DataWord(), {"--model", "NAME", "The name to store it under", Occurs::kRequired}},
            SpecFlags(),
            DiagnosisFlags(),
            ColumnEffectFlags(),
            {{"--holdout", "FRACTION",
              "The fraction of rows to hold out for scoring; 0 for none (default: 0.2)"},
             {"--refit", "", "After scoring, fit the stored model again on all rows"},
             MachinesFlag(),
             {"--from", "MODEL",
              "Warm start: continue training from this version (sgd, naive_bayes and networks)"}},
            TagFlags(),
            {ReportFlag(), NoWaitFlag()},
            ReadFlags()}),
      {"fitctl train penguins.csv --model penguins --target species --report penguins.html",
       "fitctl train dataset:sales --model price --target price --ignore id,notes",
       "fitctl train churn.csv --model churn --target left --learner svm --param C=0.1",
       "fitctl train churn.csv --model churn --target left --learner auto --time-limit 60",
       "fitctl train sales.csv --model price --target price --learner ridge --space alpha=0.1..99"},
      Train};
}

Command CrossValidateCommand() {
  return {
      "cross-validate",
      "Cross-validate a training spec over k folds, without storing a model",
      Join({{DataWord()},
            SpecFlags(),
            {PredictionsFlag(), ReportFlag(), NoWaitFlag()},
            ReadFlags()}),
      {"fitctl cross-validate penguins.csv --target species --folds 10",
       "fitctl cross-validate penguins.csv --target species --fold-column year",
       "fitctl cross-validate visits.csv --target ill --group-column patient --predictions p.csv"},
      CrossValidate};
}

Command JobsCommand() {
  const Parameter id = Word("ID", "From `fitctl jobs list` or --no-wait");
  return {
      .name = "jobs",
      .summary = "Follow, cancel and delete trainings and cross-validations",
      .examples = {"fitctl jobs watch \"$(fitctl train big.csv --model m --target y --no-wait)\""},
      .subcommands = {{"list",
                       "List jobs, the newest first",
                       {{"--limit", "N", "At most this many (default: 50)"}},
                       {},
                       ListJobs},
                      {"describe", "Show a job's current state", {id}, {}, DescribeJob},
                      {"watch",
                       "Wait for a job and show its result; fails if the job does",
                       {id, ReportFlag()},
                       {},
                       WatchJob},
                      {"cancel", "Stop a job", {id}, {}, CancelJob},
                      {"delete",
                       "Delete the record of a job that has ended; its version stays",
                       {id},
                       {},
                       DeleteJob}}};
}

}  // namespace fitd::fitctl
