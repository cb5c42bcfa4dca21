#pragma once

#include <string>
#include <utility>

namespace fitd {

// Something to try when a model overfits or underfits. A diagnosis offers it only if it would
// change the model at hand.
struct Remedy {
  enum class Kind { kRaise, kLower, kRunLonger, kSet, kAddStep, kOther };

  static Remedy Raise(std::string param) { return {Kind::kRaise, std::move(param)}; }
  static Remedy Lower(std::string param) { return {Kind::kLower, std::move(param)}; }
  // Raise a limit on the iterations, which helps only if training reached it.
  static Remedy RunLonger(std::string param) { return {Kind::kRunLonger, std::move(param)}; }
  static Remedy Set(std::string param, std::string choice) {
    return {Kind::kSet, std::move(param), std::move(choice)};
  }
  static Remedy AddStep(std::string step) { return {Kind::kAddStep, std::move(step)}; }
  // Advice that no hyperparameter can have followed already, as in "use ridge".
  static Remedy Other(std::string text) { return {Kind::kOther, std::move(text)}; }

  Kind kind;
  std::string subject;
  std::string choice;
};

}  // namespace fitd
