// Uploads the penguins, trains a model on them, and asks it about a new bird.
#include <iostream>

#include "fitd/client.h"

namespace fc = fitd::client;

template <typename T>
T OrExit(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::cerr << result.status().message() << '\n';
  std::exit(1);
}

int main(int argc, char** argv) {
  const fc::Client fitd;  // FITD_SERVER, or 127.0.0.1:50051.
  OrExit(fitd.UploadDataset("penguins", fc::Source::File(argc > 1 ? argv[1] : "penguins.csv")));
  const auto model =
      OrExit(fitd.Train("penguins", fc::DatasetData("penguins"), fc::MakeSpec("species")));
  std::cout << "held-out accuracy: " << model.holdout().metrics().at("accuracy") << '\n';

  fc::RowBuilder birds;
  birds.Add({{"island", "Biscoe"},
             {"bill_length_mm", 48.9},
             {"bill_depth_mm", 15.2},
             {"flipper_length_mm", 219},
             {"body_mass_g", 5300},
             {"sex", fc::kGap},
             {"year", 2009}});
  const fc::Predictions answers = OrExit(fitd.Predict("penguins", birds.Build()));
  std::cout << answers.model() << " says " << answers.labels()[0] << '\n';
}
