#include "client/fitctl/text/field_spelling.h"

#include <algorithm>
#include <map>
#include <vector>

namespace fitd::fitctl {
namespace {

using google::protobuf::FieldDescriptor;

// `reference` is a field or a call, or a field with "=" and a value. Empty if fitctl has no name
// for it.
std::string SpellingOf(std::string_view reference) {
  static const auto& spellings = *new std::map<std::string_view, std::string>{
      {"AppendDataset", "`fitctl datasets append`"},
      {"CrossValidate", "cross-validate"},
      {"EnableLog", "`fitctl logs enable`"},
      {"GetVersion", "`fitctl models describe`"},
      {"PruneDataset", "`fitctl datasets prune`"},
      {"RecordOutcomes", "`fitctl logs outcomes`"},
      {"SetAlias", "`fitctl models promote`"},
      {"Train", "train"},
      {"days", "--days"},
      {"delete_rows", "--delete"},
      {"experiment", "--canary or --shadow"},
      {"holdout_fraction", "--holdout"},
      {"if_better_live", "--if-better-live"},
      {"if_better_on", "--if-better-on"},
      {"inspection.partial_dependence", "--partial-dependence"},
      {"inspection.segment_columns", "--by"},
      {"keep", "--keep"},
      {"keys", "--key"},
      {"labels", "--labels"},
      {"missing", "--missing"},
      {"new_version", "--new-version"},
      {"note", "--note"},
      {"machines", "--machines"},
      {"on_error", "--on-error"},
      {"on_error=ON_ERROR_CONTINUE", "--on-error continue"},
      {"options.date_order", "--date-order"},
      {"options.decimal_mark", "--decimal-mark"},
      {"options.encoding", "--encoding"},
      {"options.footer_lines", "--footer-lines"},
      {"options.header", "--header"},
      {"options.header=false", "--header no"},
      {"options.header=true", "--header yes"},
      {"options.separator", "--separator"},
      {"parent", "--from"},
      {"period_hours", "--period-hours"},
      {"promote_if_better", "--promote-if-better"},
      {"reference", "--reference"},
      {"remove", "--remove"},
      {"replace", "--replace"},
      {"rounds", "--rounds"},
      {"settings.fraction", "--fraction"},
      {"settings.inputs", "--inputs"},
      {"settings.keep_days", "--keep-days"},
      {"settings.key", "--key"},
      {"sort_by", "--sort"},
      {"sparse", "--sparse"},
      {"spec.columns", "--column"},
      {"spec.decision.calibrate", "--calibrate"},
      {"spec.decision.false_negative_cost", "--cost-fn"},
      {"spec.decision.false_positive_cost", "--cost-fp"},
      {"spec.decision.min_precision", "--min-precision"},
      {"spec.decision.min_recall", "--min-recall"},
      {"spec.decision.threshold", "--threshold"},
      {"spec.decision.top_percent", "--top-percent"},
      {"spec.diagnosis.learning_curve", "--learning-curve"},
      {"spec.diagnosis.permutation_importance", "--permutation-importance"},
      {"spec.exposure_column", "--exposure-column"},
      {"spec.features", "--features"},
      {"spec.ignored_columns", "--ignore"},
      {"spec.learner", "--learner"},
      {"spec.params", "--param"},
      {"spec.positive_label", "--positive"},
      {"spec.refit", "--refit"},
      {"spec.search.method", "--search"},
      {"spec.search.method=SEARCH_METHOD_BAYES", "--search bayes"},
      {"spec.search.metric", "--metric"},
      {"spec.search.space", "--space"},
      {"spec.search.time_limit", "--time-limit"},
      {"spec.search.trials", "--trials"},
      {"spec.splitting.fold_column", "--fold-column"},
      {"spec.splitting.folds", "--folds"},
      {"spec.splitting.group_column", "--group-column"},
      {"spec.splitting.leave_one_out", "--folds loo"},
      {"spec.splitting.repeats", "--repeats"},
      {"spec.splitting.time_column", "--time-column"},
      {"spec.splitting.validation_fraction", "--validation"},
      {"spec.steps", "--step"},
      {"spec.target_transform", "--target-transform"},
      {"spec.targets", "--target"},
      {"spec.task", "--task"},
      {"spec.weight_column", "--weight-column"},
      {"tags", "--tag"},
      {"target", "--target"},
  };
  if (const auto whole = spellings.find(reference); whole != spellings.end()) return whole->second;
  const size_t equals = reference.find('=');
  const auto field = spellings.find(reference.substr(0, equals));
  return field == spellings.end() ? ""
                                  : field->second + " " + std::string(reference.substr(equals + 1));
}

bool HoldsSentences(const FieldDescriptor& field) {
  constexpr std::string_view kNames[] = {"message", "error", "advice", "summary", "help"};
  return field.type() == FieldDescriptor::TYPE_STRING &&
         std::ranges::count(kNames, field.name()) > 0;
}

}  // namespace

std::string WithFlags(std::string_view text) {
  std::string spelled;
  for (size_t open = 0; (open = text.find_first_of("`\"")) != std::string_view::npos;) {
    size_t close = open + 1;
    while (close < text.size() && text[close] != text[open]) close += text[close] == '\\' ? 2 : 1;
    if (close >= text.size()) break;
    const std::string flag =
        text[open] == '`' ? SpellingOf(text.substr(open + 1, close - open - 1)) : "";
    spelled.append(text.substr(0, flag.empty() ? close + 1 : open)).append(flag);
    text.remove_prefix(close + 1);
  }
  return spelled.append(text);
}

void SpellAsFlags(google::protobuf::Message& reply) {
  const google::protobuf::Reflection& reflection = *reply.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(reply, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_message = field->type() == FieldDescriptor::TYPE_MESSAGE;
    if (field->is_map() || (!is_message && !HoldsSentences(*field))) continue;
    if (!field->is_repeated()) {
      is_message
          ? SpellAsFlags(*reflection.MutableMessage(&reply, field))
          : reflection.SetString(&reply, field, WithFlags(reflection.GetString(reply, field)));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(reply, field); ++i) {
      is_message ? SpellAsFlags(*reflection.MutableRepeatedMessage(&reply, field, i))
                 : reflection.SetRepeatedString(
                       &reply, field, i, WithFlags(reflection.GetRepeatedString(reply, field, i)));
    }
  }
}

}  // namespace fitd::fitctl
