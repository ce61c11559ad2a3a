// Least squares on a sum of exponentials, an offset and perhaps a ramp.
//
// The amplitudes are solved for exactly, and a Gauss-Newton step is given for the exponents
// (variable projection; Golub and Pereyra 1973, Kaufman 1975). The products of the exponentials
// with each other are geometric sums, so only those with the data take a pass over it.
#pragma once

#include <optional>

#include "estimation/series.hpp"
#include "spectrum/operator.hpp"

namespace sgot {

struct Terms {
  Eigen::VectorXcd exponents;  // for real data, with both halves of each pair
  bool has_ramp = false;

  int modes() const { return static_cast<int>(exponents.size()); }
  int count() const { return modes() + 1 + has_ramp; }
};

struct ExponentialFit {
  Terms terms;
  // For each stretch, [term][channel]: the modes, then the offset, then the slope.
  std::vector<Eigen::MatrixXcd> amplitudes;
  Eigen::MatrixXcd precision;  // the inverse of `noise`
  Eigen::MatrixXcd noise;      // the covariance of the residuals
  double misfit;               // the logarithm of its determinant, for each channel
  double freedom;              // of the residuals, in all channels
  Eigen::VectorXd evidence;    // for each term: the chi-square that leaving it out would add
  Eigen::VectorXcd step;
  Eigen::MatrixXcd uncertainty;  // the covariance of the exponents
  double gain;                   // the chi-square that the step is expected to remove
};

struct Stretch {
  Index first, length;
};

// Each stretch has its own amplitudes, and counts time from its own start.
template <class S>
class ExponentialProblem {
 public:
  ExponentialProblem(const Series<S>& series, std::vector<Stretch> stretches, Job& job);

  const std::vector<Stretch>& stretches() const { return stretches_; }
  Index longest() const { return longest_; }
  Index samples() const { return samples_; }

  // The step leaves the exponents that are not `movable` alone. Gives nothing if terms are
  // dependent, or grow past all bounds.
  std::optional<ExponentialFit> solve(const Terms& terms, const std::vector<bool>& movable) const;
  Series<S> residuals(const ExponentialFit& fit) const;

 private:
  const Series<S>& series_;
  std::vector<Stretch> stretches_;
  Index longest_ = 0, samples_ = 0;
  Matrix<S> squares_;
};

}  // namespace sgot
