#include "estimation/regression/scree.hpp"

#include <algorithm>
#include <cmath>

namespace sgot {
namespace {

constexpr int kLargestDefaultRank = 8;
constexpr double kNoiseMargin = 3;
constexpr double kCleanResidual = 1e-9;
constexpr double kRidgePerResidual = 100;
constexpr double kLargestRidgeShare = 0.01;
// With fewer values than this, a decaying spectrum is easily taken for a floor of noise.
constexpr int kEnoughForFloor = 32;

}  // namespace

Scree::Scree(int observed, int last, double energy, const RegressionSettings& settings,
             const LookUp& look_up)
    : settings_(settings),
      observed_(observed),
      most_(std::min(observed, settings.rank.value_or(kLargestDefaultRank))),
      energy_(energy) {
  const int tail = static_cast<int>(settings.bandwidth * observed) - kLargestDefaultRank;
  Eigen::VectorXi places = Eigen::VectorXi::Constant(most_ + 4, last);
  for (int k = 0; k <= std::min(most_, last); ++k) places[k] = k;
  if (tail > 0) {
    places.tail(2) << kLargestDefaultRank + (tail - 1) / 2, kLargestDefaultRank + tail / 2;
  }
  values_ = look_up(places);
  noise_ = tail > 0 ? values_.tail(2).mean() : 0;
}

double Scree::residual(int rank) const {
  return std::max(0.0, energy_ - values_.head(rank).squaredNorm());
}

bool Scree::is_clean(int rank) const {
  return !settings_.ridge && residual(rank) <= kCleanResidual * energy_;
}

int Scree::rank() const {
  const int resolved = count_above(rounding());
  if (settings_.rank) return resolved;
  return std::min(resolved, std::max(1, count_above(kNoiseMargin * noise_)));
}

double Scree::ridge() const {
  if (settings_.ridge) return *settings_.ridge * energy_;
  const int kept = rank();
  const double strong = std::min(kRidgePerResidual * residual(kept), kLargestRidgeShare * energy_);
  if (noise_ == 0 || strong == 0) return strong;
  // Where the modes leave only noise, the ridge must not swamp the weakest of them, as one sized
  // by a large offset would. The change is gradual, so that similar series get similar fits.
  const double weakest = values_[kept - 1];
  const double gentle = std::min(strong, kLargestRidgeShare * weakest * weakest / settings_.stride);
  const double margin = observed_ >= kEnoughForFloor ? kNoiseMargin : 2;
  const double unexplained = std::clamp(3 * values_[kept] / (margin * noise_) - 2, 0.0, 1.0);
  return gentle * std::pow(strong / gentle, unexplained);
}

}  // namespace sgot
