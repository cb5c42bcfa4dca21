#pragma once

#include "engine/pipeline/drift.h"
#include "engine/table/spelling.h"
#include "tests/fuzz/require.h"
#include "tests/support/models.h"

namespace fitd {

// Asks a pipeline for all that a caller can.
inline void RequireUsable(const Pipeline& pipeline) {
  // Trees score a few rows and many rows by different code.
  for (const size_t rows : {2, 40}) {
    const Table table = AwkwardRows(pipeline.inputs, rows);
    for (const int output : {v1::OUTPUT_PREDICTION, v1::OUTPUT_ENCODED, v1::OUTPUT_PROBABILITIES,
                             v1::OUTPUT_EXPLANATION}) {
      if (output == v1::OUTPUT_EXPLANATION && rows > 2) continue;
      const auto interval = output == v1::OUTPUT_PROBABILITIES ? std::optional(0.5) : std::nullopt;
      auto predictor = Predictor::Create(pipeline, {{&output, 1}, interval});
      v1::PredictResponse response;
      SumAccumulator traffic;
      if (!predictor.ok() ||
          !predictor->Predict(table, Rows::All(rows), response, {}, &traffic).ok())
        continue;
      for (const v1::Column& column : response.table().columns()) {
        Require(IsValidText(column.name()), "an answer's names are valid text");
        for (const double value : column.numbers())
          Require(output == v1::OUTPUT_ENCODED || std::isfinite(value), "an answer is finite");
      }
      if (output != v1::OUTPUT_PREDICTION || !pipeline.drift) continue;
      Require(pipeline.drift->Detect(pipeline.inputs, traffic.Take()).rows() == rows,
              "every row is counted");
    }
  }
}

}  // namespace fitd
