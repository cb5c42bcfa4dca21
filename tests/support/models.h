// Training and prediction from CSV text, and model files as bytes.
#pragma once

#include <zlib.h>

#include <cstring>

#include "engine/base/random.h"
#include "engine/evaluation/train.h"
#include "engine/learners/all_learners.h"
#include "engine/monitoring/drift.h"
#include "engine/search/select_model.h"
#include "engine/wire/inline_data.h"
#include "engine/wire/messages.h"
#include "engine/wire/predictions.h"
#include "tests/support/tables.h"

namespace fitd {

inline v1::Spec MakeSpec(const std::string& target, const std::string& learner = "") {
  v1::Spec spec;
  spec.add_targets(target);
  spec.set_learner(learner);
  return spec;
}

inline void SetOptions(v1::Spec& spec, const std::string& column, const ParamMap& options) {
  v1::ColumnOptions& out = *spec.add_columns();
  out.set_name(column);
  for (const auto& [name, value] : options) (*out.mutable_options())[name] = ToValue(value);
}

inline absl::StatusOr<TrainedModel> TrainOn(std::string_view csv, const v1::Spec& spec,
                                            std::optional<double> holdout = 0) {
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, Infer(csv));
  return Train(spec, holdout, dataset, SelectModel);
}

inline v1::Data FileData(std::string_view csv) {
  v1::Data data;
  data.mutable_file()->set_content(std::string(csv));
  return data;
}

inline absl::StatusOr<v1::PredictResponse> PredictOn(const Pipeline& pipeline, const v1::Data& data,
                                                     const std::vector<int>& outputs = {},
                                                     std::optional<double> interval = {},
                                                     SumAccumulator* traffic = nullptr) {
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table, DecodeData(data, pipeline.inputs, warnings));
  PredictOptions options{.interval = interval};
  for (const int output : outputs) options.outputs.push_back(ToOutput(output).value());
  FITD_ASSIGN_OR_RETURN(const Predictor predictor, Predictor::Create(pipeline, options));
  FITD_ASSIGN_OR_RETURN(PredictResult result, predictor.Predict(table, Rows::All(table.rows)));
  if (traffic != nullptr) CountForDrift(pipeline, table, Rows::All(table.rows), result, *traffic);
  v1::PredictResponse response;
  PutResult(std::move(result), response);
  return response;
}

// Empty if there is no such column.
inline std::vector<double> NumbersOf(const v1::PredictResponse& response, const std::string& name) {
  for (const v1::Column& column : response.table().columns()) {
    if (column.name() == name) return {column.numbers().begin(), column.numbers().end()};
  }
  return {};
}

inline Strings ReasonsOf(const google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  Strings reasons;
  for (const v1::Warning& warning : warnings) reasons.push_back(warning.reason());
  return reasons;
}

// Features x, z (with gaps) and colour, and three targets that depend on them: amount, flag, kind.
inline std::string SampleCsv(size_t rows, uint64_t seed = 0) {
  static constexpr const char* kColours[] = {"red", "green", "blue"};
  static constexpr const char* kKinds[] = {"low", "mid", "top"};
  Random random(seed);
  std::string csv = "x,z,colour,amount,flag,kind\n";
  for (size_t row = 0; row < rows; ++row) {
    const double x = random.Normal();
    const double z = random.Normal();
    const size_t colour = random.Below(3);
    const double amount = 2 * x - z + static_cast<double>(colour) + 0.5 * random.Normal();
    csv += fmt::format("{:.3f},{},{},{:.3f},{},{}\n", x,
                       random.Below(10) == 0 ? "" : fmt::format("{:.3f}", z), kColours[colour],
                       amount, amount > 2 ? "yes" : "no", kKinds[(amount > 0) + (amount > 2)]);
  }
  return csv;
}

// For SampleCsv(): each learner with each kind of target that it takes.
inline std::vector<v1::Spec> SampleSpecs() {
  std::vector<v1::Spec> specs;
  for (const LearnerSpec& learner : AllLearners()) {
    for (const Task task : learner.traits.tasks) {
      if (!IsSupervised(task) || learner.traits.reads != Reads::kTables) continue;
      // The amount can be negative.
      if (CreateLearner(learner.name, {})->learner->LossFor(task).is_deviance()) continue;
      for (const std::string& target :
           task == Task::kRegression ? Strings{"amount"} : Strings{"flag", "kind"}) {
        v1::Spec& spec = specs.emplace_back(MakeSpec(target, learner.name));
        for (const char* feature : {"x", "z", "colour"}) spec.add_features(feature);
      }
    }
  }
  return specs;
}

// Over `years`, claims are Poisson at the rate exp(-1 + 0.6 a - 0.4 b). The price is log-normal,
// and `rare` is "yes" with the log-odds 1.5 a - 3.
inline std::string PolicyCsv(size_t rows, uint64_t seed = 0) {
  Random random(seed);
  std::string csv = "a,b,years,region,day,claims,price,rare\n";
  for (size_t row = 0; row < rows; ++row) {
    const double a = random.Normal();
    const double b = random.Normal();
    const double years = 0.1 + 3 * random.Uniform();
    int claims = -1;
    for (double left = years * std::exp(-1 + 0.6 * a - 0.4 * b); left > 0; ++claims)
      left += std::log1p(-random.Uniform());
    const double price = std::exp(5 + 0.8 * a + 0.3 * random.Normal());
    const bool is_rare = random.Uniform() < 1 / (1 + std::exp(3 - 1.5 * a));
    csv +=
        fmt::format("{:.4f},{:.4f},{:.3f},{},{},{},{:.3f},{}\n", a, b, years,
                    row % 3 == 0 ? "north" : "south", row, claims, price, is_rare ? "yes" : "no");
  }
  return csv;
}

// The amount is an effect of the pair of user and item, of which neither has one alone; plus 3 for
// a senior title, of which hardly two are spelled alike; plus a / b and noise.
inline std::string VisitsCsv(size_t rows, uint64_t seed = 0) {
  static constexpr const char* kRanks[] = {"Senior", "Junior", "senior", "Trainee"};
  Random random(seed);
  std::string csv = "user,item,title,a,b,amount,noise\n";
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t user = random.Below(70);
    const uint64_t item = random.Below(4);
    const uint64_t rank = random.Below(4);
    const double a = 1 + random.Uniform();
    const double b = 1 + random.Uniform();
    const double amount =
        ((user + item) % 2 == 0 ? 1 : -1) + (rank % 2 == 0 ? 3 : 0) + a / b + 0.1 * random.Normal();
    csv += fmt::format("u{},i{},{}-{:x},{:.4f},{:.4f},{:.4f},{:.4f}\n", user, item, kRanks[rank],
                       random.Below(4096), a, b, amount, random.Normal());
  }
  return csv;
}

inline v1::Spec VisitsSpec(const std::string& target, const std::string& learner = "") {
  v1::Spec spec = MakeSpec(target, learner);
  for (const char* feature : {"user", "item", "title", "a", "b"}) spec.add_features(feature);
  SetOptions(spec, "*", {{"crosses", true}, {"char_ngrams", true}});
  return spec;
}

// For RichCsv(): every kind of encoder.
inline v1::Spec RichSpec(const std::string& learner) {
  v1::Spec spec = MakeSpec("y", learner);
  SetOptions(spec, "x", {{"impute", "regression"}, {"indicator", true}});
  SetOptions(spec, "age", {{"bins", 3.0}});
  SetOptions(spec, "grade", {{"order", "low|top"}});
  SetOptions(spec, "town", {{"encode", "target"}});
  SetOptions(spec, "note", {{"language", "english"}, {"ngrams", 2.0}, {"patterns", "^red"}});
  return spec;
}

inline std::string RichCsv() {
  static constexpr const char* kWords[] = {"red", "blue", "pink", "the", "running"};
  Random random(0);
  std::string csv = "x,age,grade,town,day,note,y\n";
  for (int row = 0; row < 100; ++row) {
    const auto word = [&] { return kWords[random.Below(std::size(kWords))]; };
    csv += fmt::format("{},{},{},town{},2025-{:02}-{:02},",
                       row % 7 == 0 ? "" : std::to_string(row % 13), row % 11,
                       row % 3 == 0 ? "low" : "top", row % 4, 1 + row % 12, 1 + row % 28);
    for (int i = 0; i < 4; ++i) csv += fmt::format("{} ", word());
    csv += random.Below(2) == 0 ? ",yes\n" : ",no\n";
  }
  return csv;
}

inline std::string BytesOf(const TrainedModel& model) {
  std::string bytes;
  WriteModelFile(model, [&](std::string_view piece) {
    bytes += piece;
    return absl::OkStatus();
  }).IgnoreError();
  return bytes;
}

inline constexpr size_t kModelHeaderBytes = 24;

// Makes the header agree with a changed body, by the layout in docs/compatibility/model-file.md.
inline void Reseal(std::string& file) {
  const uint64_t size = file.size() - kModelHeaderBytes;
  const uint32_t checksum =
      crc32_z(file[8] < 3 ? 0 : file[8],
              reinterpret_cast<const Bytef*>(file.data()) + kModelHeaderBytes, size);
  std::memcpy(&file[12], &checksum, sizeof(checksum));
  std::memcpy(&file[16], &size, sizeof(size));
}

// Rows for any `inputs`, with gaps, extreme numbers and unseen levels.
inline Table AwkwardRows(std::span<const Field> inputs, size_t rows) {
  static constexpr double kNumbers[] = {0, kMissing, -1.5, 2, 1e300, -1e-300, 0.25};
  static constexpr int32_t kCodes[] = {0, 1, kMissingCode, 2};
  static constexpr uint64_t kEnds[] = {3, 7, 11};
  std::vector<double> numbers;
  const auto codes = std::make_shared<std::vector<int32_t>>();
  for (size_t row = 0; row < rows; ++row) {
    numbers.push_back(kNumbers[row % std::size(kNumbers)]);
    codes->push_back(kCodes[row % std::size(kCodes)]);
  }
  const Column number = NumberColumn(std::move(numbers));
  const Column category{.type = ColumnType::kCategory,
                        .codes = *codes,
                        .categories = {"redbluepink", kEnds},
                        .storage = codes};
  ArrayBuilder builder;
  for (const char* text : {"[[1, 2], [3, 4]]", "[1e30]", "[]"}) builder.AddJson(text);
  const Column arrays = std::move(builder).Build(*codes);
  Table table{rows};
  for (const Field& input : inputs) {
    table.columns.push_back(input.type == ColumnType::kArray ? arrays
                            : HoldsNumbers(input.type)       ? number
                                                             : category);
  }
  return table;
}

}  // namespace fitd
