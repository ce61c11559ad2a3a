// The modes' eigenvectors over the window, which is what spectra are compared by.
#pragma once

#include "estimation/lagged_products.hpp"
#include "estimation/modes.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

struct Window {
  int taps, stride;
};

// Over the window, each sample is the outputs' `shapes` times a power of the multiplier.
Eigen::MatrixXcd right_vectors(const Eigen::VectorXcd& exponents, const Eigen::MatrixXcd& shapes,
                               const Window& window);

// A left vector reads its mode's state off a window. For a free decay it is the dual of the right
// vectors, which no noise biases. For a driven mode it is the regression of the state on the
// window, with `ridge` times the window's energy added to its variances.
//
// `units` turns the series' outputs into the channels in which angles are measured. If they are
// components, `loadings` first turns them into standardised channels.
template <class S>
Modes eigenvectors(const ModalSystem& system, LaggedProducts<S>& products,
                   const Matrix<S>& loadings, const Eigen::VectorXd& units, const Window& window,
                   double ridge);

// Takes from each trial the straight line that fits it best.
template <class S>
void remove_trends(Series<S>& series);

}  // namespace sgot
