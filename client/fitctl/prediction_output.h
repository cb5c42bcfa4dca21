// Where `predict` puts its rows.
#pragma once

#include <memory>

#include "client/fitctl/output_files.h"
#include "fitd/v1/data.pb.h"

namespace fitd::fitctl {

// Its methods end the program on an error.
class PredictionOutput {
 public:
  // The file of --output, in the format that its name says; or else CSV on standard output.
  static std::unique_ptr<PredictionOutput> Open(const Arguments& arguments, OutputFiles& files);

  virtual ~PredictionOutput() = default;
  virtual void Add(const v1::Table& batch) = 0;
  // No file is saved or replaced before this.
  virtual void Finish() {}
};

}  // namespace fitd::fitctl
