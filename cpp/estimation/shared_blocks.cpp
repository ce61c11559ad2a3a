#include "estimation/shared_blocks.hpp"

namespace sgot {
namespace {

// A window's sums lose the square of its distance from the blocks' level, in its own deviations.
constexpr double kFarthestLevel = 8;
constexpr double kLargestGain = 1e30;  // no product overflows or underflows within this

}  // namespace

template <class S>
std::optional<Placement<S>> SharedBlocks<S>::place(const Record<S>& window,
                                                   const Cleaned<S>& cleaned) {
  if (cleaned.missing + cleaned.spikes > 0 || cleaned.series.samples() != window.bounds.back() ||
      (cleaned.deviations.array() == 0).any()) {
    return std::nullopt;
  }
  const auto gain = [&] { return deviations_.array() / cleaned.deviations.array(); };
  const auto shift = [&] {
    return (cleaned.offsets - offsets_).array() / cleaned.deviations.array();
  };
  if (offsets_.size() == 0 || !(shift().abs() < kFarthestLevel).all() ||
      !(gain().max(gain().inverse()) < kLargestGain).all()) {
    offsets_ = cleaned.offsets, deviations_ = cleaned.deviations;
    sums_.clear();
  }
  return Placement<S>{this, (window.samples - samples_) / window.channels,
                      gain().template cast<S>().matrix().asDiagonal(), shift()};
}

template <class S>
Matrix<S> SharedBlocks<S>::sums(Index begin, Index end, Lags lags) {
  const Index channels = offsets_.size();
  std::vector<Matrix<S>>& known = sums_[lags.stride];
  if (std::ssize(known) < end) known.resize(end, Matrix<S>(0, channels));
  Matrix<S> total = Matrix<S>::Zero((lags.to - lags.from) * channels, channels);
  for (Index block = begin; block < end; ++block) {
    const int had = static_cast<int>(known[block].rows() / channels);
    if (had < lags.to) extend(known[block], block, {had, lags.to, lags.stride});
    total += known[block].middleRows(lags.from * channels, total.rows());
  }
  return total;
}

template <class S>
void SharedBlocks<S>::extend(Matrix<S>& known, Index block, Lags lags) const {
  const int channels = static_cast<int>(offsets_.size());
  const Piece piece{0, block_length_, block_length_ + Index{lags.to - 1} * lags.stride};
  const S* const raw = samples_ + block * block_length_ * channels;
  Matrix<S> values(channels, piece.end);
  for (int channel = 0; channel < channels; ++channel) {
    const S offset = offsets_[channel];
    const double scale = 1 / deviations_[channel];
    for (Index k = channel; k < values.size(); k += channels) values(k) = (raw[k] - offset) * scale;
  }
  known.conservativeResize(lags.to * channels, channels);
  known.bottomRows((lags.to - lags.from) * channels) =
      lagged_sums(values.data(), channels, {&piece, 1}, lags, job_);
}

template class SharedBlocks<double>;
template class SharedBlocks<std::complex<double>>;

}  // namespace sgot
