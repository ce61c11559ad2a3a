// How far back a series must be known in order to predict it.
#pragma once

#include "estimation/lagged_products.hpp"

namespace sgot {

template <class S>
struct Memory {
  int lags;
  double variance;   // the least that any output's prediction leaves
  int exact_lags;    // the fewest that predict the outputs to within rounding; 0 if none do
  bool has_tail;     // the further lags, none of which earns its place, do help together
  Matrix<S> root{};  // of the covariance of all the lags, newest first, and the next sample
  std::vector<double> misfits{};  // by the number of lags: the log determinant of what they leave

  // Sets `lags` and `has_tail` from the misfits.
  void choose_lags(const Series<S>& series, double burstiness);
  // Its adjoint turns all the lags and the next sample into the innovations of that sample.
  Matrix<S> whitener(const Series<S>& series) const;
};

// The order of the best autoregression of at most `most` lags, by Schwarz's criterion.
template <class S>
Memory<S> find_memory(LaggedProducts<S>& products, int most, double burstiness = 1);

// How many times fewer samples the series is worth because its noise comes in bursts; at least 1.
template <class S>
double measure_burstiness(const Series<S>& series, const Matrix<S>& whitener);

}  // namespace sgot
