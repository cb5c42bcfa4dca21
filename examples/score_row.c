// score_row MODEL.fitd CELL... prints a model's prediction for one row, without a server.
// With no cells, it lists the inputs.
#include <fitd/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fitd_error* Score(const fitd_model* model, char** texts, size_t count) {
  const size_t score_count = fitd_model_score_count(model);
  fitd_cell* cells = calloc(count, sizeof(fitd_cell));
  double* scores = calloc(score_count, sizeof(double));
  if (cells == NULL || scores == NULL) exit(1);
  for (size_t i = 0; i < count; ++i)
    cells[i] = (fitd_cell){.text = texts[i], .text_size = strlen(texts[i])};

  int32_t label = -1;
  fitd_error* error = fitd_score_row(model, cells, count, scores, score_count, &label);
  if (label >= 0) printf("prediction: %s\n", fitd_model_score_name(model, (size_t)label));
  for (size_t i = 0; error == NULL && i < score_count; ++i)
    printf("%s: %g\n", fitd_model_score_name(model, i), scores[i]);
  free(cells);
  free(scores);
  return error;
}

int main(int argc, char** argv) {
  fitd_model* model = NULL;
  fitd_error* error = fitd_model_open(argc > 1 ? argv[1] : "", &model);
  if (error == NULL && argc > 2) error = Score(model, argv + 2, (size_t)argc - 2);
  for (size_t i = 0; argc == 2 && i < fitd_model_input_count(model); ++i)
    printf("%s (%s)\n", fitd_model_input_name(model, i), fitd_model_input_type(model, i));
  if (error != NULL)
    fprintf(stderr, "%s: %s\n", fitd_error_reason(error), fitd_error_message(error));
  const int status = error != NULL;
  fitd_error_free(error);
  fitd_model_free(model);
  return status;
}
