// How an identified system shows in the channels that were recorded.
#pragma once

#include "estimation/cleaning/cleaning.hpp"
#include "estimation/findings.hpp"
#include "estimation/lagged_products.hpp"
#include "estimation/subspace/selection.hpp"

namespace sgot {

// Some of a record's channels, and how they follow from the series that was identified.
struct Channels {
  bool are_real;
  Eigen::VectorXcd offsets;
  Eigen::VectorXd deviations, steps;  // as in Cleaned
  Eigen::MatrixXcd loadings;          // on the series' components; empty if it holds these channels
  Eigen::VectorXd outside;            // the variance that the components leave of each

  // `count` of the outputs and carried channels, from `first` on.
  template <class S>
  static Channels of(const Cleaned<S>& cleaned, LaggedProducts<S>& products,
                     const Matrix<S>& loadings, int first, int count);

  ChannelView view(const ModalSystem& system) const;
  Findings describe(const ModalSystem& system, const Selection& chosen) const;
};

}  // namespace sgot
