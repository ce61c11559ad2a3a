// What a fit knows beyond its spectrum: for the table of modes, the report and forecasts.
#pragma once

#include <vector>

#include "estimation/subspace/modal_system.hpp"
#include "estimation/subspace/selection.hpp"

namespace sgot {

struct Findings {
  Route route = Route::kRegression;
  int found = 0;  // modes, before any limit
  Index horizon = 0;
  Limit limit = Limit::kNone;
  double unexplained = NAN;  // as a share of the variance
  Index missing = 0, spikes = 0;

  // Of the spectrum's modes. There are none if it holds only a placeholder.
  Eigen::VectorXcd errors{};
  Eigen::VectorXd peaks{};
  // Of the recorded channels. Noise is a variance in units of the deviation's square.
  Eigen::VectorXcd offsets{};
  Eigen::VectorXd deviations{}, noise{};
  // Of the spectrum's modes and then of the drifts, as in ModalSystem.
  Eigen::MatrixXcd shapes{}, drive{};

  // In the layout that docs/file-formats.md specifies.
  std::vector<double> flatten() const;
};

}  // namespace sgot
