// An identified system, in the coordinates of its modes.
#pragma once

#include <Eigen/Core>
#include <numbers>
#include <vector>

#include "spectrum/operator.hpp"
#include "support/linear_algebra.hpp"

namespace sgot {

// Saved files hold these numbers.
enum class Route { kRegression = 0, kDriven = 1, kFreeDecay = 2, kExact = 3 };

// Each mode has a state of unit mean square, which a sample multiplies by exp(exponent). In a real
// system, the lower half of a conjugate pair follows the upper.
struct ModalSystem {
  ModalSystem(Route found_by, Eigen::Index outputs, Eigen::Index order);

  Route route;
  Eigen::VectorXcd exponents;
  Eigen::MatrixXcd shapes;       // [output][mode]: what each state adds to the outputs
  Eigen::MatrixXcd covariances;  // [output][mode]: of the outputs with each state
  Eigen::MatrixXcd drive;        // the covariance of the noise that shakes the states
  Eigen::VectorXd peaks;         // the size of a free decay's state at the first sample, or else 1
  Eigen::VectorXcd errors;       // standard errors of the exponents' two parts; NaN if unknown
  Eigen::MatrixXcd innovation;   // the covariance of what the past does not predict
  Eigen::MatrixXcd remainder;    // the covariance of what the states leave of their own sample
  Eigen::VectorXcd offsets;      // where the outputs rest
  Eigen::Index horizon = 0;      // in samples
  bool is_clear_cut = false;     // its weakest correlation stands far above chance
  bool is_crowded = false;       // a longer horizon might have shown more modes

  int order() const { return static_cast<int>(exponents.size()); }
  double power(int mode) const { return shapes.col(mode).squaredNorm(); }
  // Of that power, after a sample. A mode that is gone by then has an ill-defined size.
  double lasting_share(int mode) const {
    return std::exp(2 * std::min(0.0, exponents[mode].real()));
  }

  ModalSystem with_modes(const std::vector<int>& modes) const;
  template <class Predicate>
  std::vector<int> modes_where(Predicate holds) const {
    std::vector<int> modes;
    for (int k = 0; k < order(); ++k) {
      if (holds(k)) modes.push_back(k);
    }
    return modes;
  }
  // Adds the modes of a system that is shaken independently.
  void append(const ModalSystem& other);
  // Describes the same system in steps of this many samples.
  void take_steps_of(double samples);
  // Makes the two halves of each pair exact conjugates, so that no rule can part them.
  void mirror_pairs();
};

// 1 or -1 for the upper or lower half of a real system's pair, and otherwise 0.
template <class S>
int half_of_pair(Complex exponent) {
  if (!kIsReal<S> || exponent.imag() == 0 || std::abs(exponent.imag()) == std::numbers::pi)
    return 0;
  return exponent.imag() > 0 ? 1 : -1;
}

// a b, at half the cost if `a` is real.
Eigen::MatrixXcd times_complex(const Eigen::MatrixXd& a, const Eigen::MatrixXcd& b);
Eigen::MatrixXcd times_complex(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b);

// Whether a record of this length cannot tell the mode from a trend.
bool is_drift(Complex exponent, Route route, Eigen::Index samples);

// The mean of |exp(exponent t)|^2 over the first `length` samples.
double mean_square(Complex exponent, Eigen::Index length);

}  // namespace sgot
