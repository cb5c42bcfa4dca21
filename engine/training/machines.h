// Other machines, among which the rows of one fit are divided.
#pragma once

#include "engine/features/table_encoder.h"
#include "engine/learners/learner.h"

namespace fitd {

// Each result is the very one that this process would come to alone. One thread uses it.
class Machines {
 public:
  virtual ~Machines() = default;

  virtual size_t count() const = 0;

  // Summarize() of each column over `rows`, which is most of what fitting the encoders reads.
  virtual absl::StatusOr<std::vector<ColumnSummary>> Summarize(const Table& table,
                                                               std::span<const RowIndex> rows) = 0;

  // FitContext::run_on_ranks for `data`, whose features are `encoded` from the columns `fields`.
  virtual absl::StatusOr<std::string> Boost(std::span<const Field> fields,
                                            const EncodedRows& encoded, const TrainingData& data,
                                            absl::FunctionRef<void(ArchiveWriter)> save_plan,
                                            const FitContext& context) = 0;
};

}  // namespace fitd
