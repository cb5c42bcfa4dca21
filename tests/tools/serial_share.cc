// serial_share FILE SPEC_AS_JSON [predict] trains on one thread, with its work cut up as for 32. It
// prints the share of the time outside all parallel loops, and how much faster 32 cores would be if
// handing out a task cost nothing and memory kept up.
#include <google/protobuf/util/json_util.h>

#include <fstream>
#include <sstream>

#include "engine/base/loop_runner.h"
#include "engine/evaluation/train.h"
#include "engine/search/select_model.h"
#include "engine/table/readers/file_reader.h"

namespace fitd {
namespace {

constexpr int kCores = 32;

struct Times {
  int depth = 0;
  double in_loops = 0;
  double saved = 0;  // By kCores.
} times;

// A loop takes as long as its even share of the work, or as its longest task if that is more.
void RunAndTime(size_t count, absl::FunctionRef<void(size_t)> body) {
  const double saved_before = times.saved;
  double work = 0;
  double longest = 0;
  ++times.depth;
  for (size_t i = 0; i < count; ++i) {
    times.saved = 0;
    const Stopwatch task;
    body(i);
    const double seconds = task.seconds();
    work += seconds;
    longest = std::max(longest, seconds - times.saved);
  }
  if (--times.depth == 0) times.in_loops += work;
  times.saved = saved_before + work - std::max(work / kCores, longest);
}

absl::Status Measure(const char* path, const char* json, bool predicts) {
  v1::Spec spec;
  if (!google::protobuf::util::JsonStringToMessage(json, &spec).ok())
    return Error(reason::kInvalidRequest, "the spec is malformed");
  const std::string bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  ReadOptions options;
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, InferFile(bytes, options));

  SetThreadCount(kCores);
  SetLoopRunner(RunAndTime);
  const Stopwatch job;
  FITD_ASSIGN_OR_RETURN(const TrainedModel model, Train(spec, 0.0, dataset, SelectModel));
  FITD_RETURN_IF_ERROR(WriteModelFile(model, [](std::string_view) { return absl::OkStatus(); }));
  if (predicts) {
    FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read(model.pipeline.inputs));
    FITD_RETURN_IF_ERROR(model.pipeline.Score(table, Rows::All(table.rows / 5)).status());
  }
  const double seconds = job.seconds();
  fmt::print("{:.2f} s on one core, {:.1f}% serial, at most {:.1f}x on {} cores\n", seconds,
             100 * (1 - times.in_loops / seconds), seconds / (seconds - times.saved), kCores);
  return absl::OkStatus();
}

}  // namespace
}  // namespace fitd

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const absl::Status status = fitd::Measure(argv[1], argv[2], argc > 3);
  if (!status.ok()) fmt::print(stderr, "{}\n", fitd::MessageOf(status));
  return status.ok() ? 0 : 1;
}
