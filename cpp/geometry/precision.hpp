// The precisions in which the engine runs, and the bounds on the rounding of the lower one.
// docs/mathematics.md derives the bounds.
#pragma once

#include <algorithm>
#include <limits>

#include "geometry/metric.hpp"
#include "spectrum/operator.hpp"

namespace sgot {

enum class Precision {
  kDouble,
  kSingle,
  kScreen,  // single, with every error pushed downward: no result exceeds the true distance
};

inline constexpr double kSingleRounding = std::numeric_limits<float>::epsilon() / 2;

// An inner product is summed in runs, which bounds the roundings that any term goes through. The
// rounding of like terms all goes one way, so results need short runs. The screen allows for long
// ones, which are quicker.
inline constexpr int kShortRun = 16, kLongestSum = 128;

// How far the complex inner product of two unit vectors can be off in the screen.
constexpr double product_error(int dim) {
  return 1.5 * (std::min(dim, kLongestSum) + dim / kLongestSum + 8) * kSingleRounding;
}

// The screen lowers every cost by this share. Half is for the cost formulas, and half for adding up
// as many costs as kLongestSum.
inline constexpr double kScreenSlack = 2 * kLongestSum * kSingleRounding;

// What decides whether single precision will do for some operators.
struct Extent {
  double radius = 0;
  bool has_subspaces = false;

  void add(const Operator& item) {
    radius = std::max(radius, item.radius);
    has_subspaces |= item.shape.has_subspaces;
  }
};

// Whether all that the metric computes lies well inside the range of float.
bool fits_single(const Metric& metric, const Extent& extent);

// Below this, a distance in single precision may have lost digits to underflow, or to the rounding
// of the eigenvalues.
double least_single_distance(const Metric& metric, Blend blend, double radius);

}  // namespace sgot
