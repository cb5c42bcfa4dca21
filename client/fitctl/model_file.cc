#include "client/fitctl/model_file.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <filesystem>
#include <thread>

#include "client/fitctl/text/terminal.h"
#include "fitd/runtime.h"

namespace fitd::fitctl {
namespace {

// The library is loaded only here, since it would slow the start of every other command.
void* RuntimeSymbol(const char* name) {
  static void* const library = [] {
    constexpr char kName[] = "libfitd_runtime.so.1";
    std::error_code unknown;
    const std::filesystem::path prefix =
        std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
    for (const char* folder : {"lib", FITD_LIBRARY_FOLDER}) {
      if (std::filesystem::exists(prefix / folder / kName, unknown))
        return dlopen((prefix / folder / kName).c_str(), RTLD_LAZY);
    }
    return dlopen(kName, RTLD_LAZY);
  }();
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr)
    Fail(fmt::format("scoring a model file needs the embedded runtime: {}", dlerror()));
  return symbol;
}

#define FITD_RUNTIME(function) reinterpret_cast<decltype(&(function))>(RuntimeSymbol(#function))

absl::Status ToStatus(fitd_error* error) {
  if (error == nullptr) return absl::OkStatus();
  absl::Status status = client::MakeError(
      static_cast<absl::StatusCode>(FITD_RUNTIME(fitd_error_code)(error)),
      FITD_RUNTIME(fitd_error_reason)(error), FITD_RUNTIME(fitd_error_message)(error));
  FITD_RUNTIME(fitd_error_free)(error);
  return status;
}

v1::PredictResponse ToResponse(const fitd_result* result) {
  v1::PredictResponse response;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;  // The library may be of a later release.
  if (!google::protobuf::util::JsonStringToMessage(FITD_RUNTIME(fitd_result_details)(result),
                                                   &response, options)
           .ok())
    Fail("the embedded runtime gave malformed details");
  const size_t rows = FITD_RUNTIME(fitd_result_row_count)(result);
  const auto text_at = FITD_RUNTIME(fitd_result_text);
  for (size_t i = 0; i < FITD_RUNTIME(fitd_result_column_count)(result); ++i) {
    v1::Column& column = *response.mutable_table()->add_columns();
    column.set_name(FITD_RUNTIME(fitd_result_column_name)(result, i));
    if (const double* numbers = FITD_RUNTIME(fitd_result_numbers)(result, i)) {
      column.mutable_numbers()->Add(numbers, numbers + rows);
    } else {
      for (size_t row = 0; row < rows; ++row) column.add_strings(text_at(result, i, row));
    }
  }
  return response;
}

// The two callbacks of fitd_predict_file().
struct FileScoring {
  static ptrdiff_t Read(void* context, char* buffer, size_t size) {
    FileScoring& own = *static_cast<FileScoring*>(context);
    while (own.unread.empty() && own.has_more) {
      const absl::StatusOr<bool> more = own.file.Read(own.piece);
      own.status = more.status();
      if (!more.ok()) return -1;
      own.has_more = *more;
      own.unread = own.piece;
    }
    const size_t count = own.unread.copy(buffer, size);
    own.unread.remove_prefix(count);
    return static_cast<ptrdiff_t>(count);
  }

  static int Take(void* context, fitd_result* result) {
    FileScoring& own = *static_cast<FileScoring*>(context);
    v1::PredictResponse response = ToResponse(result);
    FITD_RUNTIME(fitd_result_free)(result);
    response.set_model(own.path);
    own.status = own.sink(client::Predictions(std::move(response)));
    return own.status.ok() ? 0 : -1;
  }

  const std::string& path;
  client::Source file;
  const client::PredictionSink& sink;
  std::string piece;
  std::string_view unread;
  bool has_more = true;
  absl::Status status;
};

}  // namespace

bool NamesModelFile(const std::string& model) {
  std::error_code absent;
  return model.find('/') != std::string::npos ||
         (model.ends_with(".fitd") && std::filesystem::exists(model, absent));
}

absl::Status PredictWithModelFile(const std::string& path, client::Source file,
                                  const client::PredictionSink& sink,
                                  const client::PredictOptions& options,
                                  const v1::ReadOptions& read_options) {
  if (!file.status().ok()) return file.status();
  std::vector<const char*> kept;
  for (const std::string& name : options.keep_columns) kept.push_back(name.c_str());
  const uint32_t footer_lines = read_options.footer_lines();
  fitd_options own{.size = sizeof(own),
                   .threads = static_cast<int32_t>(std::thread::hardware_concurrency()),
                   .interval = options.interval.value_or(0),
                   .keep_columns = kept.data(),
                   .keep_column_count = kept.size(),
                   .continue_on_error = options.on_error == v1::ON_ERROR_CONTINUE,
                   .header = !read_options.has_header() ? 0
                             : read_options.header()    ? 1
                                                        : -1,
                   .separator = read_options.separator().c_str(),
                   .decimal_mark = read_options.decimal_mark().c_str(),
                   .encoding = read_options.encoding().c_str(),
                   .date_order = read_options.date_order().c_str(),
                   .footer_lines = read_options.has_footer_lines() ? &footer_lines : nullptr};
  if (options.interval == 0) FailUsage("--interval takes a coverage between 0 and 1, such as 0.9");
  for (const v1::Output output : options.outputs)
    own.outputs |= 1U << (output - v1::OUTPUT_PREDICTION);

  fitd_model* model = nullptr;
  if (absl::Status opened = ToStatus(FITD_RUNTIME(fitd_model_open)(path.c_str(), &model));
      !opened.ok())
    return opened;
  FileScoring scoring{path, std::move(file), sink};
  const absl::Status status = ToStatus(
      FITD_RUNTIME(fitd_predict_file)(model, &own, FileScoring::Read, FileScoring::Take, &scoring));
  FITD_RUNTIME(fitd_model_free)(model);
  return scoring.status.ok() ? status : scoring.status;
}

}  // namespace fitd::fitctl
