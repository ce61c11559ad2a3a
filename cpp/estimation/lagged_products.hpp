// The second moments of a series, from one pass over it for each new range of lags.
#pragma once

#include "estimation/series.hpp"
#include "estimation/shared_blocks.hpp"

namespace sgot {

template <class S>
class LaggedProducts {
 public:
  // With a placement, most of the products come from its blocks.
  LaggedProducts(const Series<S>& series, Job& job, std::optional<Placement<S>> placement = {})
      : series_(series), job_(job), placement_(std::move(placement)), sums_(0, series.channels()) {}

  const Series<S>& series() const { return series_; }

  // Those whose lags count in steps of `stride` samples.
  LaggedProducts strided(int stride) const;

  // For when the series has changed: in any way, or into `mixing` times what it was.
  void forget() { sums_.resize(0, series_.channels()), total_.resize(0), placement_.reset(); }
  void recombine(const Matrix<S>& mixing);

  // Block k of the rows is the sum of y[t + k] y[t]^H over all t, for k below `lags`.
  auto sums(int lags) {
    extend(lags);
    return sums_.topRows(lags * series_.channels());
  }

  // The covariance of `span` consecutive samples, oldest first, for a stride of 1. Each entry is
  // taken about its own mean, which removes an offset exactly however short the record is.
  Matrix<S> covariance(int span);

 private:
  void extend(int count);
  Matrix<S> shared_sums(Index from, Index to, Lags lags);
  const Vector<S>& total();

  const Series<S>& series_;
  Job& job_;
  int stride_ = 1;
  std::optional<Placement<S>> placement_;
  Matrix<S> sums_;
  Vector<S> total_;  // of all samples; empty until it is needed
};

// The lagged products of `map` times the samples, from those of the samples.
template <class S>
Matrix<S> transformed_lags(const Matrix<S>& lags, const Matrix<S>& map);

}  // namespace sgot
