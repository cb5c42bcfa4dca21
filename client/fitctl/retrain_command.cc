// models retrain.
#include "client/fitctl/job_results.h"
#include "client/fitctl/report_page.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"
#include "client/fitctl/version_flags.h"

namespace fitd::fitctl {
namespace {

v1::RetrainResponse StartRetraining(const Arguments& arguments) {
  v1::RetrainRequest request;
  request.set_model(arguments.Text("MODEL"));
  request.set_promote_if_better(arguments.Has("--promote-if-better"));
  *request.mutable_tags() = TagsFrom(arguments);
  request.set_note(arguments.Text("--note"));
  request.set_machines(MachinesFrom(arguments));
  const std::optional<std::string> named = NamedDataset(arguments);
  const std::string dataset = named ? *named : UploadTemporary(arguments, arguments.Text("DATA"));
  request.mutable_data()->set_dataset(dataset);
  absl::StatusOr<v1::RetrainResponse> response = Server(arguments).StartRetraining(request);
  // Only a new job takes the upload. If this fails, the server deletes it within the hour.
  const bool unused = !response.ok() || response->has_up_to_date() ||
                      response->job().state() == v1::JOB_STATE_SUCCEEDED;
  if (!named && unused) Server(arguments).DeleteDataset(dataset).IgnoreError();
  return Check(std::move(response));
}

void ReportUpToDate(const Arguments& arguments, const v1::RetrainResponse& response,
                    OutputFiles& files) {
  const std::string version = client::ReferenceTo(response.up_to_date());
  if (arguments.Has("--report"))
    files.Save("--report", ReportPage(Check(Server(arguments).GetVersion(version))));
  if (!PrintedJson(arguments, response)) {
    // With --no-wait, the output is a job's id or nothing.
    (arguments.Has("--no-wait") ? Note : Say)(fmt::format(
        "{} is up to date: it was trained on these rows. Nothing was trained.", version));
  }
  files.Announce();
}

void Retrain(const Arguments& arguments) {
  OutputFiles files(arguments);
  v1::RetrainResponse response = StartRetraining(arguments);
  if (response.has_up_to_date()) return ReportUpToDate(arguments, response, files);
  v1::Job& job = *response.mutable_job();
  if (job.state() == v1::JOB_STATE_SUCCEEDED) {
    Note(fmt::format(
        "note: job {} already retrained it on these rows, at {}; nothing is trained again",
        job.id(), TimeText(job.end_time())));
  }
  if (arguments.Has("--no-wait")) {
    if (!PrintedJson(arguments, response)) PrintStarted(job);
    return;
  }
  job = Follow(arguments, job.id());
  Check(client::ErrorOf(job));
  SaveReport(arguments, job, files);
  if (!PrintedJson(arguments, response)) PrintResult(job);
  WarnOfResult(job);
  files.Announce();
}

}  // namespace

Command RetrainCommand() {
  return {"retrain",
          "Train a version's spec again on other rows; repeating the command trains nothing twice",
          Join({{ModelWord(),
                 DataWord(),
                 {"--promote-if-better", "",
                  "Move MODEL's alias to the new version if that is clearly better on rows that "
                  "neither was trained on"}},
                TagFlags(),
                {MachinesFlag(), ReportFlag(), NoWaitFlag()},
                ReadFlags()}),
          {"fitctl models retrain churn@prod dataset:customers --promote-if-better"},
          Retrain};
}

}  // namespace fitd::fitctl
