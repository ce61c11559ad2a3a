#include "estimation/features/fourier.hpp"

#include <numbers>

namespace sgot {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
// Further out, in units, single precision has lost the angle anyway. Here it cannot overflow.
constexpr double kFarthestState = 1e8;
// The sine's Taylor series then reaches the rounding of single precision, over a quarter turn.
constexpr int kHighestPower = 11;

Singles cosine_of_turns(Singles turns) {
  const Singles angle =
      static_cast<float>(kTurn) * (0.25f - xsimd::abs(turns - xsimd::nearbyint(turns)));
  const Singles square = angle * angle;
  double coefficient = -1;
  for (int power = 2; power <= kHighestPower; ++power) coefficient /= power;
  Singles sum(static_cast<float>(coefficient));
  for (int power = kHighestPower; power > 1; power -= 2) {
    coefficient *= -power * (power - 1);
    sum = xsimd::fma(sum, square, Singles(static_cast<float>(coefficient)));
  }
  return angle * sum;
}

void write_states(const double* __restrict values, const double* __restrict gains,
                  const double* __restrict levels, int count, float* __restrict out) {
  for (int k = 0; k < count; ++k) {
    const double state = levels[k] + gains[k] * values[k];
    out[k] = static_cast<float>(std::abs(state) < kFarthestState ? state : kFarthestState);
  }
}

}  // namespace

FourierFeatures::FourierFeatures(const FourierMap& map)
    : map_(map), turns_(SingleRows::Zero(map.dim() + 1, round_up(map.count(), kSinglePadding))) {
  const Eigen::Map<const Eigen::ArrayXXd> frequencies(map.frequencies.data(), count(), map.dim());
  unit_ = 1 / std::max(frequencies.abs().maxCoeff(), 1e-300);
  for (int k = 0; k < map.dim(); ++k) {
    turns_.row(k).head(count()) = (frequencies.col(k) * (unit_ / kTurn)).cast<float>();
  }
  for (int k = 0; k < count(); ++k)
    turns_(map.dim(), k) = static_cast<float>(map.phases[k] / kTurn);
}

void FourierFeatures::evaluate(const Cleaned<double>& record, std::span<const Index> firsts,
                               float* out) const {
  const int channels = record.series.channels(), dim = map_.dim();
  Eigen::ArrayXd gains(dim), levels(dim);
  for (int k = 0; k < dim; ++k) {
    const int channel = k % channels;
    gains[k] = record.deviations[channel] / map_.scales[channel] / unit_;
    levels[k] = (record.offsets[channel] / map_.scales[channel] - map_.centre[k]) / unit_;
  }
  const int run = map_.stride == 1 ? dim : channels;  // of values that follow each other
  // The last column meets the phases.
  SingleRows states =
      SingleRows::Ones(round_up(static_cast<int>(firsts.size()), kSinglePadding), dim + 1);
  for (Index row = 0; row < std::ssize(firsts); ++row) {
    const double* values = &record.series.values(0, firsts[row]);
    for (int at = 0; at < dim; at += run) {
      write_states(values + Index{at} * map_.stride, &gains[at], &levels[at], run,
                   &states(row, at));
    }
  }
  multiply_singles(SingleView::of_rows(states, 0, states.rows()), turns_.data(), width(), out);
  for (float* const end = out + states.rows() * width(); out < end; out += Singles::size) {
    cosine_of_turns(Singles::load_unaligned(out)).store_unaligned(out);
  }
}

}  // namespace sgot
