#include "client/fitctl/report/diagnosis_tables.h"

#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {

std::string VerdictText(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_NO_BETTER_THAN_BASELINE) return "no better than the baseline";
  if (verdict == v1::VERDICT_UNKNOWN || verdict == v1::VERDICT_UNSPECIFIED) return "cannot tell";
  return EnumText(v1::Verdict_Name(verdict), "VERDICT_");
}

TextTable CurveTable(const v1::ErrorCurve& curve, const std::string& unseen) {
  TextTable table({">" + curve.key(), ">training", ">" + unseen});
  for (const v1::ErrorPoint& point : curve.points()) {
    table.AddRow({ShortValueText(point.value()), Figure(point.training_error()),
                  Figure(point.held_out_error())});
  }
  return table;
}

TextTable BiasVarianceTable(const v1::BiasVariance& parts) {
  const double total = parts.bias_and_noise() + parts.variance();
  TextTable table({"", ">", ">"});
  for (const auto& [name, part] :
       {std::pair("bias and noise", parts.bias_and_noise()), {"variance", parts.variance()}}) {
    table.AddRow({name, Figure(part), total > 0 ? Percent(part / total) : ""});
  }
  return table;
}

TextTable PermutationTable(const v1::Diagnosis& diagnosis) {
  TextTable table({"column", ">rise", ">std deviation"});
  for (const v1::ColumnImportance& importance : diagnosis.permutation_importances()) {
    table.AddRow(
        {importance.column(), Figure(importance.increase()), Figure(importance.std_deviation())});
  }
  return table;
}

}  // namespace fitd::fitctl
