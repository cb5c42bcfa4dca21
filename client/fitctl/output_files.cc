#include "client/fitctl/output_files.h"

#include <fmt/core.h>

#include <filesystem>

#include "client/fitctl/text/terminal.h"
#include "fitd/files.h"

namespace fitd::fitctl {
namespace {

// Either may be yet to be made.
bool SameFile(const std::string& a, const std::string& b) {
  std::error_code unknown;
  const auto resolved = [&unknown](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
  };
  return !resolved(a).empty() && resolved(a) == resolved(b);
}

}  // namespace

Parameter ReportFlag() {
  return {"--report", "FILE.html", "Also save the result as an HTML report with plots"};
}

Parameter PredictionsFlag() {
  return {"--predictions", "FILE.csv", "Save each row's out-of-fold prediction"};
}

Parameter OutputFlag() {
  return {"--output", "FILE", "Save the predictions as a .csv, .parquet, .arrow or .feather file"};
}

OutputFiles::OutputFiles(const Arguments& arguments) {
  std::vector<std::string> taken = {"DATA", "--spec"};
  for (const std::string& flag : {ReportFlag().name, PredictionsFlag().name, OutputFlag().name}) {
    if (!arguments.Has(flag)) continue;
    const std::string path = arguments.Text(flag);
    if (path.empty() || path.starts_with('-')) {
      FailUsage(fmt::format("{} needs the name of a file, not \"{}\"", flag, path));
    }
    if (arguments.Has("--no-wait")) {
      FailUsage(fmt::format("{} needs the job's result; leave out --no-wait", flag));
    }
    for (const std::string& other : taken) {
      if (!arguments.Has(other) || !SameFile(path, arguments.Text(other))) continue;
      FailUsage(fmt::format("{} would replace \"{}\", which is also {}; name another file", flag,
                            path, other));
    }
    if (const absl::Status status = client::CheckWritable(path); !status.ok()) {
      Fail(std::string(status.message()));
    }
    taken.push_back(flag);
    paths_[flag] = path;
  }
}

void OutputFiles::Save(const std::string& flag, std::string_view content) {
  const std::string& path = paths_.at(flag);
  if (const absl::Status status = client::SaveFile(path, content); !status.ok()) {
    failures_ += (failures_.empty() ? "" : "; ") + std::string(status.message());
  } else {
    saved_.push_back(fmt::format("Saved the {} as {}", flag.substr(2), path));
  }
}

void OutputFiles::Announce() const {
  for (const std::string& line : saved_) Note(line);
  if (!failures_.empty()) Fail(failures_);
}

}  // namespace fitd::fitctl
