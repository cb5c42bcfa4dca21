#include "client/fitctl/job_results.h"

#include "client/fitctl/report/printed_reports.h"
#include "client/fitctl/report/service_reports.h"
#include "client/fitctl/report_page.h"
#include "client/fitctl/session.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

std::vector<std::string> HowToFollow(const std::string& id) {
  return {"Watch it with:  fitctl jobs watch " + id, "Cancel it with: fitctl jobs cancel " + id};
}

}  // namespace

Parameter NoWaitFlag() { return {"--no-wait", "", "Print the job's id instead of its result"}; }

void PrintStarted(const v1::Job& job) {
  Say(job.id());
  for (const std::string& line : HowToFollow(job.id())) Note(line);
}

std::string StateText(const v1::Job& job) {
  return EnumText(v1::JobState_Name(job.state()), "JOB_STATE_");
}

v1::Job Follow(const Arguments& arguments, const std::string& id) {
  std::vector<std::string> advice = HowToFollow(id);
  advice.insert(advice.begin(), fmt::format("Job {} stays on the server.", id));
  NoteOnInterrupt(advice);
  absl::StatusOr<v1::Job> ended = Server(arguments).WatchJob(id, [](const v1::Job& job) {
    ShowProgress(job.stage().empty() ? StateText(job) : job.stage(), job.progress());
  });
  if (absl::IsNotFound(ended.status())) advice.clear();
  return Check(std::move(ended), advice);
}

void WarnOfResult(const v1::Job& job) {
  WarnOf(job.model_version().warnings());
  WarnOf(job.model_version().holdout().warnings());
  WarnOf(job.cross_validation().warnings());
}

void PrintResult(const v1::Job& job) {
  if (job.erased()) {
    if (job.has_model_version())
      Say(fmt::format("It trained {}, which has been deleted.",
                      client::ReferenceTo(job.model_version())));
    if (!job.has_cross_validation()) return;
    Say("Its dataset has been deleted, so only the mean scores are left:");
    TextTable scores({"", ">"});
    for (const auto& [name, value] : Sorted(job.cross_validation().metrics()))
      scores.AddRow({name, Figure(value)});
    return Print(scores);
  }
  if (job.has_cross_validation()) PrintCrossValidation(job.cross_validation());
  if (job.has_model_version()) PrintVersion(job.model_version(), Detail::kSummary);
  if (job.has_model_version() && job.has_retraining()) {
    Say();
    PrintRetraining(job);
  }
}

void SaveReport(const Arguments& arguments, const v1::Job& job, OutputFiles& files) {
  if (!arguments.Has("--report")) return;
  if (job.erased() && job.state() == v1::JOB_STATE_SUCCEEDED)
    Fail("the job's result was erased with its version or dataset, so there is no report");
  if (job.has_cross_validation()) files.Save("--report", ReportPage(job.cross_validation()));
  if (job.has_model_version()) files.Save("--report", ReportPage(job.model_version()));
}

}  // namespace fitd::fitctl
