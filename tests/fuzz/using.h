#pragma once

#include "engine/table/spelling.h"
#include "tests/fuzz/require.h"
#include "tests/support/models.h"

namespace fitd {

// Asks a pipeline for all that a caller can.
inline void RequireUsable(const Pipeline& pipeline) {
  // Trees score a few rows and many rows by different code.
  for (const size_t rows : {2, 40}) {
    const Table table = AwkwardRows(pipeline.inputs, rows);
    for (const Output output :
         {Output::kPrediction, Output::kEncoded, Output::kProbabilities, Output::kExplanation}) {
      if (output == Output::kExplanation && rows > 2) continue;
      const bool has_interval =
          output == Output::kProbabilities || (output == Output::kPrediction && rows == 2);
      const auto interval = has_interval ? std::optional(0.5) : std::nullopt;
      const auto predictor = Predictor::Create(pipeline, {{output}, interval});
      const auto result =
          predictor.ok() ? predictor->Predict(table, Rows::All(rows)) : predictor.status();
      if (!result.ok()) continue;
      for (const OutputColumn& column : result->table.columns) {
        Require(IsValidText(column.name), "an output's name is valid text");
        for (const double value : column.numbers)
          Require(output == Output::kEncoded || std::isfinite(value), "an output is finite");
      }
      if (output != Output::kPrediction || !pipeline.drift) continue;
      SumAccumulator traffic;
      CountForDrift(pipeline, table, Rows::All(rows), *result, traffic);
      Require(DetectDrift(*pipeline.drift, pipeline.inputs, traffic.Take()).rows() == rows,
              "every row is counted");
    }
  }
}

}  // namespace fitd
