#include "engine/learners/all_learners.h"

#include "engine/base/wording.h"

namespace fitd {

#define FITD_LEARNER(function) LearnerSpec function();
#include "engine/learners/learners.def"
#undef FITD_LEARNER

std::span<const LearnerSpec> AllLearners() {
  static const auto& learners = *new std::vector<LearnerSpec>{
#define FITD_LEARNER(function) function(),
#include "engine/learners/learners.def"
#undef FITD_LEARNER
  };
  return learners;
}

absl::StatusOr<const LearnerSpec*> FindLearner(std::string_view name) {
  std::vector<std::string> names;
  for (const LearnerSpec& learner : AllLearners()) {
    if (learner.name == name) return &learner;
    names.push_back(learner.name);
  }
  return Error(reason::kUnknownLearner, "there is no learner {}; {}", Quote(name),
               Suggest(name, names));
}

}  // namespace fitd
