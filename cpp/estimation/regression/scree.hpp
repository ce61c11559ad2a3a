// The default rank and ridge, from a few singular values of the states.
#pragma once

#include <Eigen/Core>
#include <functional>

#include "estimation/regression/regression.hpp"

namespace sgot {

class Scree {
 public:
  // Gives the singular values at places counted from the largest.
  using LookUp = std::function<Eigen::VectorXd(const Eigen::VectorXi& places)>;

  // `observed` values can differ from zero, `last` is the last place, and `energy` is the sum of
  // all squares.
  Scree(int observed, int last, double energy, const RegressionSettings& settings,
        const LookUp& look_up);

  // As many values as the rank may be.
  auto leading() const { return values_.head(most_); }
  double least() const { return values_[most_ + 1]; }
  double rounding() const { return settings_.resolution * values_[0]; }
  int count_above(double floor) const {
    return static_cast<int>((leading().array() > floor).count());
  }

  int rank() const;
  double ridge() const;
  // Whether what lies beyond this rank is too faint for a default ridge, and is dropped instead.
  bool is_clean(int rank) const;

 private:
  double residual(int rank) const;

  const RegressionSettings& settings_;
  int observed_, most_;
  double energy_, noise_;
  Eigen::VectorXd values_;  // the leading ones, the next, the least, and two around the noise
};

}  // namespace sgot
