// libfitd_runtime: scores a fitd model file in your own process, exactly as the server does.
//
// A function that can fail returns an error, or NULL if all went well. None aborts or throws. Any
// number of threads may use one model or result at once. All texts are UTF-8; those that the
// library returns end in NUL, and last as long as the object that they came from.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "fitd/arrow_c_data.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
// NOLINTBEGIN(modernize-use-using): this is C.

typedef struct fitd_error fitd_error;
typedef struct fitd_model fitd_model;
typedef struct fitd_result fitd_result;

// The library's release, such as "1.0.0".
const char* fitd_version(void);

// The server's name for the fault, such as "UNKNOWN_COLUMN". Programs may rely on it.
const char* fitd_error_reason(const fitd_error* error);
// Its gRPC status code.
int fitd_error_code(const fitd_error* error);
const char* fitd_error_message(const fitd_error* error);
// This and the other functions that free take NULL too.
void fitd_error_free(fitd_error* error);

// These two load what `fitctl models export` wrote. The model keeps neither the file nor the bytes.
fitd_error* fitd_model_open(const char* path, fitd_model** model);
fitd_error* fitd_model_load(const void* bytes, size_t size, fitd_model** model);
void fitd_model_free(fitd_model* model);

// "classification", "regression", "clustering", "projection", "density", "outliers" or "policy".
const char* fitd_model_task(const fitd_model* model);
// The columns that it reads. Past the last, a name or a type is NULL.
size_t fitd_model_input_count(const fitd_model* model);
const char* fitd_model_input_name(const fitd_model* model, size_t input);
// "number", "category", "text", "datetime" or "array".
const char* fitd_model_input_type(const fitd_model* model, size_t input);
// What fitd_score_row() gives a score for: each label, target or action, or each output column of
// an unsupervised model.
size_t fitd_model_score_count(const fitd_model* model);
const char* fitd_model_score_name(const fitd_model* model, size_t score);

// A text that is read as in a file; or, if `text` is NULL, a number. NaN and the empty text are
// missing values.
typedef struct fitd_cell {
  double number;
  const char* text;
  size_t text_size;
} fitd_cell;

// The fastest way to predict one row, which has a cell for each input, in order. It writes
// fitd_model_score_count() scores: a classifier's probabilities, or a regressor's predictions.
// `label`, unless it is NULL, gets the position of the predicted label, or -1 if there are none.
fitd_error* fitd_score_row(const fitd_model* model, const fitd_cell* cells, size_t cell_count,
                           double* scores, size_t score_count, int32_t* label);

// The outputs, as the API's Output describes them.
enum {
  FITD_PREDICTION = 1 << 0,
  FITD_PROBABILITIES = 1 << 1,
  FITD_ENCODED = 1 << 2,
  FITD_COMPONENTS = 1 << 3,
  FITD_NEIGHBORS = 1 << 4,
  FITD_RECONSTRUCTION = 1 << 5,
  FITD_EXPLANATION = 1 << 6
};

// Zero, or NULL, is the default of every field but `size`, and a NULL pointer to options has all
// defaults. Later releases add fields at the end.
typedef struct fitd_options {
  size_t size;       // Must be sizeof(fitd_options).
  uint32_t outputs;  // A sum of the above. The default is FITD_PREDICTION.
  int32_t threads;   // The most that may work on the call. By default only the caller's does.
  double interval;   // The coverage of a prediction interval or set to add, such as 0.9.
  const char* const* keep_columns;  // Input columns to repeat as text, before the predictions.
  size_t keep_column_count;
  int32_t continue_on_error;  // If not 0, malformed rows get a message in the column "error".

  // How to read a file, as in the API's ReadOptions.
  int32_t header;  // 1 if a CSV file names its columns, and -1 if it does not.
  const char* separator;
  const char* decimal_mark;
  const char* encoding;
  const char* date_order;
  const uint32_t* footer_lines;
} fitd_options;

// Predicts one row, with any outputs.
fitd_error* fitd_predict_row(const fitd_model* model, const fitd_options* options,
                             const fitd_cell* cells, size_t cell_count, fitd_result** result);

// Predicts a record batch: an array of structs, in which the model finds its inputs by name. The
// caller still owns both structures afterwards.
fitd_error* fitd_predict_arrow(const fitd_model* model, const fitd_options* options,
                               const struct ArrowSchema* schema, const struct ArrowArray* batch,
                               fitd_result** result);

// Predicts a file of any size and of any format that the server reads. `read` fills `buffer` with
// up to `size` bytes, and returns their number, or 0 at the end. `take` gets the results in order,
// at least one, and must free each. If either returns a negative number, the call ends as
// CANCELLED.
fitd_error* fitd_predict_file(const fitd_model* model, const fitd_options* options,
                              ptrdiff_t (*read)(void* context, char* buffer, size_t size),
                              int (*take)(void* context, fitd_result* result), void* context);

// A result is a table with the columns that `fitctl predict` prints.
size_t fitd_result_row_count(const fitd_result* result);
size_t fitd_result_column_count(const fitd_result* result);
// These three are NULL out of range, and the last two for a column of the other kind.
const char* fitd_result_column_name(const fitd_result* result, size_t column);
const double* fitd_result_numbers(const fitd_result* result, size_t column);
const char* fitd_result_text(const fitd_result* result, size_t column, size_t row);
// A JSON object with the `inputs`, `warnings` and `explanation` of the API's PredictResponse.
const char* fitd_result_details(const fitd_result* result);
// The table as a record batch, which may outlive the result. The caller releases both structures.
fitd_error* fitd_result_to_arrow(const fitd_result* result, struct ArrowSchema* schema,
                                 struct ArrowArray* batch);
void fitd_result_free(fitd_result* result);

// NOLINTEND(modernize-use-using)
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
