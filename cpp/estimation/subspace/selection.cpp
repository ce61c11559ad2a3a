#include "estimation/subspace/selection.hpp"

#include <algorithm>
#include <cmath>

namespace sgot {
namespace {

// A mode that keeps less than a tenth from one sample to the next is the colour of the noise.
constexpr double kFastestDecay = 2.3;
constexpr double kLargestBend = 3;  // in radians over the record
// A mode has its full mass from this many times the noise's variance up, or from this share of the
// strongest mode's if that is less.
constexpr double kClearPower = 100, kFaintShare = 0.1;

// The rounding of a clean periodic signal is periodic too, with harmonics below the last decimal.
bool is_rounding(const ChannelView& view, int mode, double peak) {
  return (2 * peak * view.shapes.col(mode).cwiseAbs().array() <= view.steps.array()).all() &&
         (view.innovations.array() <= 4 * view.steps.array().square() + 1e-9).all();
}

// The strongest modes that fit, without parting a pair unless that leaves nothing.
std::vector<int> strongest(std::vector<int> modes, Index most, const ModalSystem& system,
                           const ChannelView& view, bool is_real) {
  const auto weakness = [&](int k) {
    return -view.shapes.col(k).squaredNorm() * system.lasting_share(k);
  };
  std::ranges::stable_sort(modes, {}, weakness);
  const auto is_parted = [&](Index count) {
    return is_real && half_of_pair<double>(system.exponents[modes[count - 1]]) > 0;
  };
  if (is_parted(most)) most += most == 1 ? 1 : -1;
  modes.resize(most);
  return modes;
}

}  // namespace

Selection select_modes(const ModalSystem& system, const ChannelView& view,
                       const Criteria& criteria) {
  Selection chosen;
  const auto is_slow = (system.exponents.array().abs() * criteria.samples < kLargestBend).eval();
  for (int k = 0; k < system.order(); ++k) {
    const Complex exponent = system.exponents[k];
    const double frequency = std::abs(exponent.imag());
    // A curved drift takes several slow terms, where a slow decay is one.
    const bool is_bend = system.route == Route::kFreeDecay && is_slow[k] && is_slow.count() > 1;
    if (is_bend || is_drift(exponent, system.route, criteria.samples)) {
      chosen.drifts.push_back(k);
    } else if ((system.route == Route::kExact || criteria.are_features ||
                -exponent.real() < kFastestDecay) &&
               frequency >= criteria.slowest && frequency <= criteria.fastest &&
               !is_rounding(view, k, system.peaks[k] * std::sqrt(system.lasting_share(k)))) {
      chosen.modes.push_back(k);
    }
  }
  chosen.found = static_cast<int>(chosen.modes.size());
  chosen.limit = system.is_crowded ? Limit::kHorizon : Limit::kNone;
  const Index most = std::min<Index>(criteria.rank.value_or(chosen.found), criteria.dim);
  if (most < chosen.found) {
    chosen.modes = strongest(chosen.modes, most, system, view, criteria.is_real);
    chosen.limit = most == criteria.rank ? Limit::kRank : Limit::kWindow;
  }
  std::ranges::sort(chosen.modes, {},
                    [&](int k) { return std::pair(-system.exponents[k].real(), k); });

  // Equal masses are those of the theorem. A mode near the noise comes and goes between two records
  // of one system, so its mass fades. A free decay is seen through all its samples together.
  double full = 0;
  for (const int k : chosen.modes) {
    full = std::max(full, kFaintShare * view.shapes.col(k).squaredNorm());
  }
  full = std::min(full, kClearPower * view.innovations.sum() /
                            (system.route == Route::kDriven ? 1 : criteria.samples));
  chosen.masses.resize(std::ssize(chosen.modes));
  for (Index k = 0; k < chosen.masses.size(); ++k) {
    const double power = view.shapes.col(chosen.modes[k]).squaredNorm();
    chosen.masses[k] = system.route != Route::kExact && power < full ? std::sqrt(power / full) : 1;
  }
  return chosen;
}

}  // namespace sgot
