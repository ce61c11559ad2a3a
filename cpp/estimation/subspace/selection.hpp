// Which of the identified modes make up the spectrum, and with what masses.
#pragma once

#include <optional>

#include "estimation/subspace/modal_system.hpp"
#include "support/job.hpp"

namespace sgot {

// What kept modes out of a spectrum. Saved files hold these numbers.
enum class Limit { kNone = 0, kRank = 1, kWindow = 2, kHorizon = 3 };

struct Criteria {
  std::optional<int> rank;
  Index dim;                // of the state, which can hold no more modes than that
  double slowest, fastest;  // the band, in radians per sample
  Index samples;
  bool is_real;
  bool are_features;  // whose fast modes carry a nonlinear map's next step
};

// The system as each channel shows it, in units of that channel's deviation.
struct ChannelView {
  Eigen::MatrixXcd shapes;
  Eigen::VectorXd innovations;  // variances
  Eigen::VectorXd steps;        // of the decimals that the channels were rounded to
};

struct Selection {
  std::vector<int> modes;  // slowest to decay first
  std::vector<int> drifts;
  Eigen::VectorXd masses;
  int found;  // the number of modes before any limit
  Limit limit;
};

Selection select_modes(const ModalSystem& system, const ChannelView& view,
                       const Criteria& criteria);

}  // namespace sgot
