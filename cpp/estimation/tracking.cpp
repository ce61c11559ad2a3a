#include "estimation/tracking.hpp"

#include <Eigen/Core>

namespace sgot {
namespace {

// An update cancels most digits where there is little noise. Adding more than its rounding keeps
// the uncertainty positive, without which the filter would diverge.
constexpr double kRounding = 1e-15;

}  // namespace

void track(const StateModel& model, const Complex* samples, Index count, Complex* predicted,
           Job& job) {
  using Eigen::Map, Eigen::MatrixXcd, Eigen::VectorXcd;
  const int size = model.states, slopes = model.slopes, levels = size - 2 * slopes;
  const Map<const VectorXcd> multipliers(model.multipliers, size);
  const MatrixXcd readers = Map<const MatrixXcd>(model.shapes, size, model.channels).conjugate();
  const MatrixXcd drive = Map<const MatrixXcd>(model.drive, size, size).transpose();
  const MatrixXcd turn = multipliers.lazyProduct(multipliers.adjoint());
  MatrixXcd uncertainty =
      Map<const Eigen::VectorXd>(model.priors, size).cast<Complex>().asDiagonal();
  MatrixXcd mirrored(size, size);
  VectorXcd state = VectorXcd::Zero(size), gain(size);
  for (Index t = 0; t < count; ++t) {
    // Independent noise lets the channels be taken one at a time, with nothing to invert.
    for (int channel = 0; channel < model.channels; ++channel) {
      const Complex value = samples[t * model.channels + channel];
      if (value != value) continue;
      const auto reader = readers.col(channel);
      gain = uncertainty.lazyProduct(reader);
      const double variance = std::abs(reader.dot(gain).real()) + model.noise[channel];
      state += (value - reader.dot(state)) / variance * gain;
      for (int j = 0; j < size; ++j) {
        const double before = uncertainty(j, j).real();
        uncertainty.col(j) -= std::conj(gain[j]) / variance * gain;
        uncertainty(j, j) += size * kRounding * before;
      }
    }
    state.array() *= multipliers.array();
    uncertainty.array() *= turn.array();
    state.segment(levels, slopes) += state.tail(slopes);
    uncertainty.middleRows(levels, slopes) += uncertainty.bottomRows(slopes);
    uncertainty.middleCols(levels, slopes) += uncertainty.rightCols(slopes);
    mirrored = uncertainty.adjoint();
    uncertainty = (uncertainty + mirrored) / 2 + drive;
    Map<VectorXcd>(predicted + t * size, size) = state;
    if (t % 64 == 0) job.checkpoint();
  }
}

}  // namespace sgot
