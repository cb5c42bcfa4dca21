#include "client/fitctl/prediction_output.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "client/fitctl/text/terminal.h"
#include "client/fitctl/text/unicode.h"
#include "proto/arrow_pipe.h"
#include "proto/csv_writer.h"

namespace fitd::fitctl {
namespace {

class PrintedCsv final : public PredictionOutput {
 public:
  void Add(const v1::Table& batch) override { Write(csv_.Lines(batch)); }

 private:
  CsvWriter csv_{OutputIsTerminal() ? Printable : nullptr};
};

// The rows gather in a file without a name, so that however the program ends, it leaves no part of
// them.
class Draft {
 public:
  Draft(std::filesystem::path path, OutputFiles& files) : path_(std::move(path)), files_(files) {
    std::string name = path_.string() + ".XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    Require(descriptor_ >= 0);
    unlink(name.c_str());
  }

  int descriptor() const { return descriptor_; }

  void Require(bool has_worked) const {
    if (!has_worked)
      Fail(fmt::format("cannot write \"{}\": {}", path_.string(),
                       std::generic_category().message(errno)));
  }

  void Save() const {
    const auto size = static_cast<size_t>(lseek(descriptor_, 0, SEEK_END));
    const void* bytes = size == 0 ? "" : mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
    Require(bytes != MAP_FAILED);
    files_.Save(OutputFlag().name, {static_cast<const char*>(bytes), size});
  }

 private:
  std::filesystem::path path_;
  OutputFiles& files_;
  int descriptor_;
};

class CsvFile final : public PredictionOutput {
 public:
  explicit CsvFile(Draft draft) : draft_(std::move(draft)) {}

  void Add(const v1::Table& batch) override {
    for (std::string_view rest = csv_.Lines(batch); !rest.empty();) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(write(draft_.descriptor(), rest.begin(), rest.size()));
      draft_.Require(count >= 0);
      rest.remove_prefix(count);
    }
  }
  void Finish() override { draft_.Save(); }

 private:
  Draft draft_;
  CsvWriter csv_;
};

class ArrowFile final : public PredictionOutput {
 public:
  ArrowFile(Draft draft, std::string format)
      : draft_(std::move(draft)),
        helper_(std::move(format), draft_.descriptor()),
        channel_(helper_.socket()) {
    if (helper_.start_error() == ENOENT) {
      Fail(
          fmt::format("Parquet and Arrow files are written by {}, which this machine lacks; save "
                      "the predictions as CSV, or {}",
                      arrow_pipe::kProgram, arrow_pipe::kHowToInstall));
    }
    errno = helper_.start_error();
    draft_.Require(errno == 0);
  }

  void Add(const v1::Table& batch) override {
    if (batch.columns().empty()) return;
    const int rows = batch.columns(0).strings_size() + batch.columns(0).numbers_size();
    if (!has_schema_) schema_ = batch;
    if (rows == 0) return;
    SendSchema();
    channel_.Send(arrow_pipe::kBatch);
    channel_.Send(rows);
    for (const v1::Column& column : batch.columns()) {
      column.strings().empty()
          ? channel_.SendArray<double>(
                {column.numbers().data(), static_cast<size_t>(column.numbers_size())})
          : SendStrings(column);
    }
    if (!channel_.ok()) Finish();
  }

  void Finish() override {
    SendSchema();
    channel_.Send(arrow_pipe::kEnd);
    if (helper_.Wait() != 0)
      Fail(fmt::format("{} could not write the predictions", arrow_pipe::kProgram));
    draft_.Save();
  }

 private:
  // Only a batch with rows shows which columns have strings.
  void SendSchema() {
    if (std::exchange(has_schema_, true)) return;
    channel_.Send(schema_.columns_size());
    for (const v1::Column& column : schema_.columns()) {
      channel_.SendText(column.name());
      channel_.Send(column.strings().empty() ? 1 : 0);
    }
  }

  void SendStrings(const v1::Column& column) {
    std::string text;
    std::vector<uint64_t> ends;
    for (const std::string& cell : column.strings()) ends.push_back(text.append(cell).size());
    channel_.SendArray<uint64_t>(ends);
    channel_.SendText(text);
  }

  Draft draft_;
  arrow_pipe::Helper helper_;
  arrow_pipe::Channel channel_;
  v1::Table schema_;
  bool has_schema_ = false;
};

}  // namespace

std::unique_ptr<PredictionOutput> PredictionOutput::Open(const Arguments& arguments,
                                                         OutputFiles& files) {
  if (!arguments.Has(OutputFlag().name)) return std::make_unique<PrintedCsv>();
  if (arguments.Has("--json")) FailUsage("--json prints the predictions; leave out --output");
  const std::filesystem::path path = arguments.Text(OutputFlag().name);
  const std::string ending = absl::AsciiStrToLower(path.extension().string());
  if (ending == ".csv") return std::make_unique<CsvFile>(Draft(path, files));
  if (ending == ".parquet") return std::make_unique<ArrowFile>(Draft(path, files), "parquet");
  if (ending == ".arrow" || ending == ".feather")
    return std::make_unique<ArrowFile>(Draft(path, files), "arrow");
  FailUsage("the name of --output must end in .csv, .parquet, .arrow or .feather");
}

}  // namespace fitd::fitctl
