// The second moments of a series, from one pass over it for each new range of lags.
#pragma once

#include "estimation/series.hpp"

namespace sgot {

template <class S>
class LaggedProducts {
 public:
  // Lags count in steps of `stride` samples.
  LaggedProducts(const Series<S>& series, Job& job, int stride = 1)
      : series_(series), job_(job), stride_(stride), sums_(0, series.channels()) {}

  const Series<S>& series() const { return series_; }

  // For when the series has changed.
  void forget() { sums_.resize(0, series_.channels()), total_.resize(0); }

  // Block k of the rows is the sum of y[t + k] y[t]^H over all t, for k below `lags`.
  auto sums(int lags) {
    extend(lags);
    return sums_.topRows(lags * series_.channels());
  }

  // The covariance of `span` consecutive samples, oldest first, for a stride of 1. Each entry is
  // taken about its own mean, which removes an offset exactly however short the record is.
  Matrix<S> covariance(int span);

 private:
  void extend(int lags);

  const Series<S>& series_;
  Job& job_;
  int stride_;
  Matrix<S> sums_;
  Vector<S> total_;  // of all samples; empty until it is needed
};

}  // namespace sgot
