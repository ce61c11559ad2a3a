#include "estimation/subspace/modal_system.hpp"

#include <cmath>

#include "support/dense.hpp"

namespace sgot {

ModalSystem::ModalSystem(Route found_by, Eigen::Index outputs, Eigen::Index order)
    : route(found_by),
      exponents(order),
      shapes(outputs, order),
      covariances(Eigen::MatrixXcd::Zero(outputs, order)),
      drive(Eigen::MatrixXcd::Zero(order, order)),
      peaks(Eigen::VectorXd::Ones(order)),
      errors(Eigen::VectorXcd::Constant(order, Complex(NAN, NAN))),
      innovation(Eigen::MatrixXcd::Zero(outputs, outputs)),
      remainder(innovation),
      offsets(Eigen::VectorXcd::Zero(outputs)) {}

ModalSystem ModalSystem::with_modes(const std::vector<int>& modes) const {
  ModalSystem chosen(route, shapes.rows(), std::ssize(modes));
  for (int k = 0; k < chosen.order(); ++k) {
    const int from = modes[k];
    chosen.exponents[k] = exponents[from], chosen.errors[k] = errors[from];
    chosen.shapes.col(k) = shapes.col(from), chosen.covariances.col(k) = covariances.col(from);
    chosen.peaks[k] = peaks[from];
    for (int j = 0; j < chosen.order(); ++j) chosen.drive(j, k) = drive(modes[j], from);
  }
  chosen.innovation = innovation, chosen.remainder = remainder, chosen.offsets = offsets;
  chosen.horizon = horizon, chosen.is_crowded = is_crowded, chosen.is_clear_cut = is_clear_cut;
  return chosen;
}

void ModalSystem::append(const ModalSystem& other) {
  const int added = other.order(), total = order() + added;
  const auto extend = [&](auto& ours, const auto& theirs) {
    ours.conservativeResize(total);
    ours.tail(added) = theirs;
  };
  extend(exponents, other.exponents), extend(peaks, other.peaks), extend(errors, other.errors);
  shapes.conservativeResize(Eigen::NoChange, total);
  covariances.conservativeResize(Eigen::NoChange, total);
  drive.conservativeResizeLike(Eigen::MatrixXcd::Zero(total, total));
  shapes.rightCols(added) = other.shapes;
  covariances.rightCols(added) = other.covariances;
  drive.bottomRightCorner(added, added) = other.drive;
}

void ModalSystem::take_steps_of(double samples) {
  for (int k = 0; k < order(); ++k) {
    for (int j = 0; j < order(); ++j) {
      // The shaking of each sample adds up, and meanwhile decays.
      const Complex rate = exponents[j] + std::conj(exponents[k]), change = std::exp(rate) - 1.0;
      drive(j, k) *= std::abs(change) < 1e-8 ? samples : (std::exp(samples * rate) - 1.0) / change;
    }
  }
  exponents *= samples, errors *= samples;
}

void ModalSystem::mirror_pairs() {
  for (int k = 0; k + 1 < order(); ++k) {
    if (half_of_pair<double>(exponents[k]) != 1) continue;
    exponents[k + 1] = std::conj(exponents[k]);
    shapes.col(k + 1) = shapes.col(k).conjugate();
    covariances.col(k + 1) = covariances.col(k).conjugate();
    peaks[k + 1] = peaks[k], errors[k + 1] = errors[k];
  }
}

Eigen::MatrixXcd times_complex(const Eigen::MatrixXd& a, const Eigen::MatrixXcd& b) {
  Eigen::MatrixXd parts(b.rows(), 2 * b.cols());
  parts.leftCols(b.cols()) = b.real(), parts.rightCols(b.cols()) = b.imag();
  parts = times(a, parts);
  Eigen::MatrixXcd product(a.rows(), b.cols());
  product.real() = parts.leftCols(b.cols()), product.imag() = parts.rightCols(b.cols());
  return product;
}

Eigen::MatrixXcd times_complex(const Eigen::MatrixXcd& a, const Eigen::MatrixXcd& b) {
  return times(a, b);
}

bool is_drift(Complex exponent, Route route, Eigen::Index samples) {
  // In e-foldings over the record. Noise that drives a system makes a trend's rate uncertain.
  return std::abs(exponent) * samples < (route == Route::kDriven ? 2 : 0.03);
}

double mean_square(Complex exponent, Eigen::Index length) {
  const double rate = 2 * exponent.real();
  return rate == 0 ? 1 : std::expm1(rate * length) / std::expm1(rate) / length;
}

}  // namespace sgot
