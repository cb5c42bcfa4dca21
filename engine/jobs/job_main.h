#pragma once

namespace fitd {

// The whole life of a job's process. A program that runs a JobQueue must call it when its only
// argument is kRunJobFlag.
[[noreturn]] void RunJobProcess();

}  // namespace fitd
