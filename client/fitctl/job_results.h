// Waiting for a job and showing its result, for the commands that start or watch one.
#pragma once

#include <string>

#include "client/fitctl/command.h"
#include "client/fitctl/output_files.h"
#include "fitd/v1/job.pb.h"

namespace fitd::fitctl {

Parameter NoWaitFlag();
// What --no-wait prints: the id, and on standard error how to use it.
void PrintStarted(const v1::Job& job);

std::string StateText(const v1::Job& job);
// Shows the job's progress, and returns it once it has ended.
v1::Job Follow(const Arguments& arguments, const std::string& id);

void PrintResult(const v1::Job& job);
void WarnOfResult(const v1::Job& job);
// Only if --report was given.
void SaveReport(const Arguments& arguments, const v1::Job& job, OutputFiles& files);

}  // namespace fitd::fitctl
