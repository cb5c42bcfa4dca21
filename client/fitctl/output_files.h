// The files that a command saves beside what it prints.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/fitctl/command.h"

namespace fitd::fitctl {

Parameter ReportFlag();
Parameter PredictionsFlag();
Parameter OutputFlag();

class OutputFiles {
 public:
  // Ends the program if a file that was asked for could not be saved, so that no work is lost.
  explicit OutputFiles(const Arguments& arguments);

  // Saves the file that `flag` names, whole or not at all. A failure waits for Announce(), so
  // that the command can still print its result.
  void Save(const std::string& flag, std::string_view content);
  // Says what was saved, and ends the program if anything was not.
  void Announce() const;

 private:
  std::map<std::string, std::string> paths_;  // By flag.
  std::vector<std::string> saved_;
  std::string failures_;
};

}  // namespace fitd::fitctl
