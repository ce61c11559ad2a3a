#include "estimation/lagged_products.hpp"

namespace sgot {

template <class S>
LaggedProducts<S> LaggedProducts<S>::strided(int stride) const {
  LaggedProducts other(series_, job_);
  other.stride_ = stride, other.placement_ = placement_;
  return other;
}

template <class S>
void LaggedProducts<S>::recombine(const Matrix<S>& mixing) {
  // The blocks have the products of all channels, which for a few combinations is no saving.
  constexpr int kMostChannelsForEach = 2;
  std::optional<Placement<S>> placement = std::move(placement_);
  forget();
  if (placement && kMostChannelsForEach * mixing.rows() >= placement->gain.cols()) {
    placement->gain = times(mixing, placement->gain);
    placement->shift = times(mixing, placement->shift);
    placement_ = std::move(placement);
  }
}

template <class S>
void LaggedProducts<S>::extend(int count) {
  const int channels = series_.channels(), known = static_cast<int>(sums_.rows()) / channels;
  if (count <= known) return;
  const Lags lags{known, known + lags_at_same_cost<S>(count - known, channels), stride_};
  sums_.conservativeResize(lags.to * channels, channels);
  auto added = sums_.bottomRows((lags.to - known) * channels);
  added.setZero();
  std::vector<Piece> pieces;
  for (int trial = 0; trial < series_.trials(); ++trial) {
    pieces.push_back({series_.bounds[trial], series_.bounds[trial + 1], series_.bounds[trial + 1]});
  }
  if (placement_) {
    // The blocks that lie in the series together with all their partners.
    const Index size = placement_->blocks->block_length(), first = placement_->first,
                end = series_.samples();
    const Index from = divide_up(first, size) * size - first;
    const Index to = (first + end - Index{lags.to - 1} * stride_) / size * size - first;
    if (from < to) {
      added = shared_sums(from, to, lags);
      pieces = {{0, from, end}, {to, end, end}};
    }
  }
  added += lagged_sums(series_.values.data(), channels, pieces, lags, job_);
}

// With z = gain y - shift, the sum of z z^H is that of gain y y^H gain^H, less the terms of the
// shift.
template <class S>
Matrix<S> LaggedProducts<S>::shared_sums(Index from, Index to, Lags lags) {
  const auto& [blocks, first, gain, shift] = *placement_;
  const Index channels = series_.channels(), count = lags.to - lags.from;
  const Matrix<S> of_blocks = blocks->sums((first + from) / blocks->block_length(),
                                           (first + to) / blocks->block_length(), lags);
  Matrix<S> sums = transformed_lags(of_blocks, gain);
  const auto sum_of = [&](Index begin, Index end) {
    return sum_of_columns(series_.values.data() + begin * channels, channels, end - begin);
  };
  const Vector<S> earlier = total() - sum_of(0, from) - sum_of(to, series_.samples());
  const Vector<S> common = earlier + static_cast<double>(to - from) * shift;
  // Each lag's later samples are those of the lag before, moved on by a stride.
  Vector<S> later(count * channels);
  for (Index channel = 0; channel < channels; ++channel) {
    S sum = earlier[channel];
    for (Index lag = 0, moved = 0; lag < count; ++lag) {
      for (; moved < (lags.from + lag) * stride_; ++moved) {
        sum += series_.values(channel, to + moved) - series_.values(channel, from + moved);
      }
      later[lag * channels + channel] = sum;
    }
  }
  const Vector<S> shifts = shift.replicate(count, 1);
  for (Index j = 0; j < channels; ++j) {
    sums.col(j) -= Eigen::numext::conj(common[j]) * shifts + Eigen::numext::conj(shift[j]) * later;
  }
  return sums;
}

template <class S>
const Vector<S>& LaggedProducts<S>::total() {
  if (total_.size() == 0)
    total_ = sum_of_columns(series_.values.data(), series_.channels(), series_.samples());
  return total_;
}

template <class S>
Matrix<S> transformed_lags(const Matrix<S>& lags, const Matrix<S>& map) {
  const Index before = map.cols(), after = map.rows(), count = lags.rows() / before;
  if (before == after && map.isDiagonal(0)) {
    const Vector<S> factors = map.diagonal().replicate(count, 1);
    return factors.asDiagonal() * lags * map.diagonal().conjugate().asDiagonal();
  }
  const Matrix<S> right = times_adjoint(lags, map);
  const Matrix<S> both =
      times(map, Eigen::Map<const Matrix<S>>(right.data(), before, count * after));
  return Eigen::Map<const Matrix<S>>(both.data(), count * after, after);
}

// The matrix is nearly block Toeplitz: each block is its upper left neighbour, corrected for the
// two ends of each trial.
template <class S>
Matrix<S> LaggedProducts<S>::covariance(int span) {
  using Eigen::numext::conj;
  const int channels = series_.channels(), size = span * channels, rest = size - channels;
  Matrix<S> sum = Matrix<S>::Zero(size, size);
  Vector<S> mean = Vector<S>::Zero(size);
  sum.leftCols(channels) = sums(span);
  mean.head(channels) = total();
  const auto flat = [&](Index sample, Index count) {
    return Eigen::Map<const Vector<S>>(series_.values.data() + sample * channels, count);
  };

  for (int trial = 0; trial < series_.trials(); ++trial) {
    const Index begin = series_.bounds[trial], end = series_.bounds[trial + 1];
    const Index past_last = std::max(begin, end - span + 1);
    for (Index t = past_last; t < end; ++t) {
      const auto after = flat(t, (end - t) * channels);
      for (int j = 0; j < channels; ++j) sum.col(j).head(after.size()) -= conj(after[j]) * after;
      mean.head(channels) -= after.head(channels);
    }
    if (past_last == begin) continue;
    const auto head = flat(begin, rest), tail = flat(past_last, rest);
    mean.tail(rest) += tail - head;
    for (int j = 0; j < rest; ++j) {
      sum.col(channels + j).tail(rest - j) +=
          conj(tail[j]) * tail.tail(rest - j) - conj(head[j]) * head.tail(rest - j);
    }
  }
  for (int j = channels; j < size; ++j) {
    sum.col(j).tail(size - j) += sum.col(j - channels).segment(j - channels, size - j);
    mean[j] += mean[j - channels];
  }
  const double share = 1.0 / series_.places(span);
  mean *= share;
  for (int j = 0; j < size; ++j) {
    auto column = sum.col(j).tail(size - j);
    column = share * column - conj(mean[j]) * mean.tail(size - j);
  }
  sum.template triangularView<Eigen::StrictlyUpper>() = sum.adjoint();
  return sum;
}

#define SGOT_INSTANTIATE(S)         \
  template class LaggedProducts<S>; \
  template Matrix<S> transformed_lags(const Matrix<S>&, const Matrix<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
