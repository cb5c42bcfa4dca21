#pragma once

#include "engine/jobs/job_spec.h"
#include "engine/jobs/ranks/shared_arrays.h"
#include "engine/training/machines.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// Refuses a request that several machines could not train, as far as that shows without its rows.
absl::Status CheckForMachines(const v1::TrainRequest& request);

// The ranks of one attempt at a job, as its process sees them. It views the job's spec.
class LaunchedMachines final : public Machines {
 public:
  static absl::StatusOr<std::unique_ptr<LaunchedMachines>> Start(const JobSpec& order,
                                                                 size_t count);

  size_t count() const override { return count_; }
  absl::StatusOr<std::vector<ColumnSummary>> Summarize(const Table& table,
                                                       std::span<const RowIndex> rows) override;
  absl::StatusOr<std::string> Boost(std::span<const Field> fields, const EncodedRows& encoded,
                                    const TrainingData& data,
                                    absl::FunctionRef<void(ArchiveWriter)> save_plan,
                                    const FitContext& context) override;

  // Fails if any task has, even one that training went on without. Else adds what each rank used.
  absl::Status Conclude(v1::Job& job) const;

  LaunchedMachines(const JobSpec& order, size_t count, std::unique_ptr<ObjectStore> objects,
                   std::unique_ptr<Launcher> launcher)
      : order_(order),
        count_(count),
        objects_(std::move(objects)),
        launcher_(std::move(launcher)) {}

 private:
  absl::StatusOr<std::string> Run(absl::FunctionRef<void(TaskWriter&)> write,
                                  const std::function<void(double)>& progress);
  absl::StatusOr<std::string> AwaitResult(const std::function<void(double)>& progress);

  const JobSpec& order_;
  size_t count_;
  std::unique_ptr<ObjectStore> objects_;
  std::unique_ptr<Launcher> launcher_;
  int tasks_ = 0;
  absl::Status failure_;
  std::vector<v1::MachineUsage> usage_;
};

}  // namespace fitd
