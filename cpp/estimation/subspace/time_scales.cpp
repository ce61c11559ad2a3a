#include "estimation/subspace/time_scales.hpp"

#include <algorithm>
#include <cmath>

namespace sgot {
namespace {

// The line between slow and fast lies in this range, in radians for each block. Above it, the means
// let through too much of the fast modes.
constexpr double kLowestCut = 0.6, kHighestCut = 1.6;

// What the mean of a block keeps of a mode's value at the block's first sample.
Complex block_gain(Complex exponent, int block) {
  Complex sum = 0;
  for (int t = 0; t < block; ++t) sum += std::exp(exponent * static_cast<double>(t));
  return sum / static_cast<double>(block);
}

// The middle of the widest gap between the modes, so that both fits put each on the same side.
double choose_cut(const ModalSystem& fine, const ModalSystem& coarse, int block) {
  std::vector<double> speeds{kLowestCut, kHighestCut};
  for (const Complex exponent : fine.exponents) speeds.push_back(std::abs(exponent) * block);
  for (const Complex exponent : coarse.exponents) speeds.push_back(std::abs(exponent));
  std::erase_if(speeds, [](double speed) { return speed < kLowestCut || speed > kHighestCut; });
  std::ranges::sort(speeds);
  std::size_t widest = 1;
  for (std::size_t k = 2; k < speeds.size(); ++k) {
    if (speeds[k] / speeds[k - 1] > speeds[widest] / speeds[widest - 1]) widest = k;
  }
  return std::sqrt(speeds[widest] * speeds[widest - 1]) / block;
}

}  // namespace

template <class S>
Series<S> block_means(const Series<S>& series, int block) {
  Series<S> means{{}, {0}, series.outputs, series.resolution, series.filled};
  const int channels = series.channels();
  means.values.resize(channels, series.samples() / block);
  S* out = means.values.data();
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index count = series.length(trial) / block;
    const S* in = series.values.data() + series.bounds[trial] * channels;
    for (Index k = 0; k < count; ++k, in += block * channels) {
      for (int channel = 0; channel < channels; ++channel) {
        S sum = 0;
        for (int t = 0; t < block; ++t) sum += in[t * channels + channel];
        *out++ = sum / static_cast<double>(block);
      }
    }
    if (count > 0) means.bounds.push_back(means.bounds.back() + count);
  }
  means.values.conservativeResize(Eigen::NoChange, means.bounds.back());
  return means;
}

template <class S>
Series<S> interpolated(const Series<S>& series, double step) {
  Series<S> result{{}, {0}, series.outputs, series.resolution, series.filled};
  for (int trial = 0; trial < series.trials(); ++trial) {
    result.bounds.push_back(result.bounds.back() + 1 +
                            static_cast<Index>((series.length(trial) - 1) / step));
  }
  result.values.resize(series.channels(), result.bounds.back());
  for (int trial = 0; trial < series.trials(); ++trial) {
    for (Index k = 0; k < result.length(trial); ++k) {
      const Index t = static_cast<Index>(k * step);
      const double x = k * step - t;
      const auto at = [&](Index offset) {
        return series.values.col(series.bounds[trial] +
                                 std::clamp<Index>(t + offset, 0, series.length(trial) - 1));
      };
      result.values.col(result.bounds[trial] + k) =
          (x + 1) * (x - 2) / 2 * ((x - 1) * at(0) - x * at(1)) +
          x * (x - 1) / 6 * ((x + 1) * at(2) - (x - 2) * at(-1));
    }
  }
  return result;
}

bool merge_time_scales(ModalSystem& fine, ModalSystem coarse, int block, bool prefers_coarse) {
  const double cut = choose_cut(fine, coarse, block);
  const std::vector<int> fast =
      fine.modes_where([&](int k) { return std::abs(fine.exponents[k]) >= cut; });
  const auto is_alias = [&](int k) {
    return std::ranges::any_of(fast, [&](int j) {
      const Complex folded = std::exp(fine.exponents[j] * static_cast<double>(block));
      const double leaked = fine.power(j) * std::norm(block_gain(fine.exponents[j], block));
      const double apart = std::abs(std::exp(coarse.exponents[k]) - folded);
      // The broader an alias, the less well its place is known.
      return apart < 2 * std::abs(1 - std::abs(folded)) + 0.02 && coarse.power(k) < 8 * leaked;
    });
  };
  const std::vector<int> slow = coarse.modes_where(
      [&](int k) { return std::abs(coarse.exponents[k]) < cut * block && !is_alias(k); });
  const Index replaced = fine.order() - std::ssize(fast);
  if (slow.empty() || (std::ssize(slow) <= replaced && !prefers_coarse)) return false;

  coarse = coarse.with_modes(slow);
  coarse.exponents /= block, coarse.errors /= block, coarse.drive /= block;
  for (int k = 0; k < coarse.order(); ++k) {
    // The mean square is that over the block's samples, and the peak that of its first.
    const double kept = std::abs(block_gain(coarse.exponents[k], block));
    const double within = std::sqrt(mean_square(coarse.exponents[k], block));
    coarse.shapes.col(k) *= within / kept;
    if (coarse.route == Route::kExact) coarse.peaks[k] /= within;
  }
  fine = fine.with_modes(fast);
  fine.append(coarse);
  fine.horizon = std::max(fine.horizon, coarse.horizon * block);
  fine.offsets = coarse.offsets;
  if (coarse.route != fine.route) fine.route = Route::kDriven, fine.peaks.setOnes();
  return true;
}

#define SGOT_INSTANTIATE(S)                              \
  template Series<S> block_means(const Series<S>&, int); \
  template Series<S> interpolated(const Series<S>&, double);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
