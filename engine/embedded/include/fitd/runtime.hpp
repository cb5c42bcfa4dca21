// The embedded runtime for C++20. runtime.h has the details.
#pragma once

#include <cmath>
#include <exception>
#include <functional>
#include <istream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "fitd/runtime.h"

namespace fitd::runtime {

// What every failure throws.
class Error : public std::runtime_error {
 public:
  Error(std::string reason, int code, const std::string& message)
      : std::runtime_error(message), reason_(std::move(reason)), code_(code) {}

  // Frees `error`, and throws it unless it is null.
  static void Check(fitd_error* error) {
    const std::unique_ptr<fitd_error, decltype(&fitd_error_free)> owned(error, fitd_error_free);
    if (owned)
      throw Error(fitd_error_reason(error), fitd_error_code(error), fitd_error_message(error));
  }

  const std::string& reason() const { return reason_; }
  int code() const { return code_; }

 private:
  std::string reason_;
  int code_;
};

inline fitd_cell Cell(double number) { return {number, nullptr, 0}; }
// It views `text`.
inline fitd_cell Cell(std::string_view text) {
  return {NAN, text.empty() ? "" : &text.front(), text.size()};
}
inline constexpr fitd_cell kMissingCell{NAN, nullptr, 0};

// A table of predictions. The views that it returns last as long as it does.
class Result {
 public:
  explicit Result(fitd_result* result) : result_(result) {}

  size_t rows() const { return fitd_result_row_count(get()); }
  std::vector<std::string_view> columns() const {
    std::vector<std::string_view> names;
    while (const char* name = fitd_result_column_name(get(), names.size()))
      names.emplace_back(name);
    return names;
  }
  std::span<const double> Numbers(std::string_view column) const {
    const double* numbers = fitd_result_numbers(get(), Find(column));
    if (numbers == nullptr) throw std::invalid_argument(std::string(column) + " holds texts");
    return {numbers, rows()};
  }
  std::string_view Text(std::string_view column, size_t row = 0) const {
    const char* text = fitd_result_text(get(), Find(column), row);
    if (text == nullptr)
      throw std::invalid_argument(std::string(column) + " has no text in that row");
    return text;
  }
  std::string_view details() const { return fitd_result_details(get()); }
  void ToArrow(ArrowSchema& schema, ArrowArray& batch) const {
    Error::Check(fitd_result_to_arrow(get(), &schema, &batch));
  }

  const fitd_result* get() const { return result_.get(); }

 private:
  struct Free {
    void operator()(fitd_result* result) const { fitd_result_free(result); }
  };

  size_t Find(std::string_view column) const {
    for (size_t i = 0; i < fitd_result_column_count(get()); ++i) {
      if (fitd_result_column_name(get(), i) == column) return i;
    }
    throw std::invalid_argument("the result has no column " + std::string(column));
  }

  std::unique_ptr<fitd_result, Free> result_;
};

// Copies share one model. Options need no `size` here.
class Model {
 public:
  struct Input {
    std::string_view name;
    std::string_view type;
  };

  static Model Open(const std::string& path) {
    fitd_model* model = nullptr;
    Error::Check(fitd_model_open(path.c_str(), &model));
    return Model(model);
  }
  static Model Load(std::span<const char> bytes) {
    fitd_model* model = nullptr;
    Error::Check(fitd_model_load(bytes.data(), bytes.size(), &model));
    return Model(model);
  }

  std::string_view task() const { return fitd_model_task(get()); }
  std::vector<Input> inputs() const {
    std::vector<Input> all;
    while (const char* name = fitd_model_input_name(get(), all.size()))
      all.push_back({name, fitd_model_input_type(get(), all.size())});
    return all;
  }
  std::vector<std::string_view> score_names() const {
    std::vector<std::string_view> names;
    while (const char* name = fitd_model_score_name(get(), names.size())) names.emplace_back(name);
    return names;
  }

  // Returns the position of the predicted label, or -1.
  int Score(std::span<const fitd_cell> row, std::span<double> scores) const {
    int32_t label = -1;
    Error::Check(
        fitd_score_row(get(), row.data(), row.size(), scores.data(), scores.size(), &label));
    return label;
  }

  Result Predict(std::span<const fitd_cell> row, fitd_options options = {}) const {
    fitd_result* result = nullptr;
    options.size = sizeof(options);
    Error::Check(fitd_predict_row(get(), &options, row.data(), row.size(), &result));
    return Result(result);
  }

  Result Predict(const ArrowSchema& schema, const ArrowArray& batch,
                 fitd_options options = {}) const {
    fitd_result* result = nullptr;
    options.size = sizeof(options);
    Error::Check(fitd_predict_arrow(get(), &options, &schema, &batch, &result));
    return Result(result);
  }

  void PredictFile(std::istream& file, const std::function<void(Result)>& take,
                   fitd_options options = {}) const {
    FileCall call{file, take, nullptr};
    options.size = sizeof(options);
    std::unique_ptr<fitd_error, decltype(&fitd_error_free)> error(
        fitd_predict_file(get(), &options, FileCall::Read, FileCall::Take, &call), fitd_error_free);
    if (call.thrown) std::rethrow_exception(call.thrown);
    Error::Check(error.release());
  }

  const fitd_model* get() const { return model_.get(); }

 private:
  // Carries exceptions around the C library.
  struct FileCall {
    template <typename Work>
    ptrdiff_t Run(Work work) {
      try {
        return work();
      } catch (...) {
        thrown = std::current_exception();
        return -1;
      }
    }
    static ptrdiff_t Read(void* context, char* buffer, size_t size) {
      FileCall& call = *static_cast<FileCall*>(context);
      return call.Run([&] {
        call.file.read(buffer, static_cast<std::streamsize>(size));
        if (call.file.fail() && !call.file.eof()) throw std::ios::failure("cannot read the file");
        return call.file.gcount();
      });
    }
    static int Take(void* context, fitd_result* result) {
      FileCall& call = *static_cast<FileCall*>(context);
      return static_cast<int>(call.Run([&] {
        call.take(Result(result));
        return 0;
      }));
    }

    std::istream& file;
    const std::function<void(Result)>& take;
    std::exception_ptr thrown;
  };

  explicit Model(fitd_model* model) : model_(model, fitd_model_free) {}

  std::shared_ptr<const fitd_model> model_;
};

}  // namespace fitd::runtime
