// Many channels, or dependent ones, are identified through a few combinations of them.
#pragma once

#include "estimation/lagged_products.hpp"

namespace sgot {

// The order of a record's channels.
struct Layout {
  int outputs;  // those that the modes are found in
  int inputs;   // measured forcing
  int carried;  // with features as the outputs, the channels that they were made from
};

// Fainter components of features are rare events, whose chance correlations are far from Gaussian.
inline constexpr double kFaintestFeature = 1e-5;

// The components of its features that a record with this many places for three samples affords.
int most_features(Index places);

// Replaces the outputs by their leading principal components where that is needed, and drops the
// carried channels. Returns how the outputs, and below them the carried channels, follow from the
// components; nothing if the outputs were left as they are.
template <class S>
Matrix<S> project(Series<S>& series, LaggedProducts<S>& lagged, const Layout& layout, Job& job);

// Drops the combinations of the outputs that hold only white noise, and updates `loadings` to
// match. Each would shorten the horizon, which is what tells modes of one shape apart.
template <class S>
void drop_noise(Series<S>& series, LaggedProducts<S>& products, Matrix<S>& loadings);

}  // namespace sgot
