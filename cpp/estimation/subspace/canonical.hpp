// Canonical variate analysis (Larimore 1990): the state is what the past says about the future.
//
// The past serves only as an instrument for the step from one future to the next. Noise in the
// measurements, and the ridge, therefore leave the eigenvalues unbiased.
#pragma once

#include <optional>

#include "estimation/hermitian.hpp"
#include "estimation/lagged_products.hpp"
#include "estimation/subspace/modal_system.hpp"

namespace sgot {

template <class S>
class CanonicalAnalysis {
 public:
  // The past and the future have `horizon` samples each, and the future begins `gap` samples after
  // the past ends. A gap above 1 needs a horizon of 1.
  CanonicalAnalysis(LaggedProducts<S>& products, int horizon, int gap, double burstiness, Job& job);

  // The number of canonical correlations that are above chance.
  int order() const { return order_; }
  bool is_crowded() const;
  // If the past `is_state` itself, with no noise on it, the step is regressed on that directly.
  ModalSystem system(bool with_errors, bool is_state = false) const;

 private:
  void count_correlations(double burstiness);
  Eigen::VectorXcd standard_errors(const Eigen::VectorXcd& multipliers,
                                   const Eigen::MatrixXcd& readers, const std::vector<int>& read,
                                   const Eigen::MatrixXcd& instruments) const;

  const Series<S>& series_;
  Job& job_;
  int horizon_, gap_, past_, order_ = 0;
  std::vector<Index> taps_;  // of the joint vector v, which holds a past, a future and their steps
  std::vector<int> future_, forcing_;  // places in v
  Index places_;
  bool is_clear_cut_ = false;
  Matrix<S> joint_;      // the covariance of v
  Matrix<S> forced_;     // the regression of v on the inputs during the future
  Matrix<S> with_past_;  // the covariance of what that leaves of v with its past
  Matrix<S> past_root_, future_root_, whitened_;
  std::optional<HermitianEigen<S>> squared_correlations_;
};

}  // namespace sgot
