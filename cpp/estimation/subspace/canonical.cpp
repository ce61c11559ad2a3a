#include "estimation/subspace/canonical.hpp"

#include <cmath>
#include <numeric>

#include "estimation/modes.hpp"
#include "support/simd.hpp"

namespace sgot {
namespace {

constexpr double kCrowdedShare = 0.6;  // of the future's dimension
// However bursty a record, it counts as having this many places for each dimension, or else the
// response to one impact would have no modes.
constexpr double kLeastSurplus = 4;
constexpr double kSuspectGrowth = 0.05;  // over a horizon; a steady tone errs by less
constexpr double kClearCut = 2;
constexpr Index kStackPlaces = 256;

// What the largest correlation of white noise exceeds in under 1% of simulated records, on the
// scale of `evidence`. It tends to the 4 of Wachter's law for many channels. With few, the
// matrix of correlations is a Hankel one, whose norm varies more.
double chance_level(int channels, int horizon) {
  return 4.4 + (2.6 + 0.45 * std::log(horizon)) / std::sqrt(channels);
}

// Only the blocks that an analysis without inputs reads: the first column, and the diagonal.
template <class S>
Matrix<S> covariance_of_taps(const Series<S>& series, std::span<const Index> taps) {
  const Index channels = series.channels(), size = std::ssize(taps) * channels;
  Matrix<S> sum = Matrix<S>::Zero(size, size);
  Vector<S> mean = Vector<S>::Zero(size);
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index count = series.length(trial) - taps.back();
    if (count <= 0) continue;
    const auto at = [&](Index tap, Index length) {
      return series.values.middleCols(series.bounds[trial] + tap, length);
    };
    const Matrix<S> square = times_adjoint(at(0, count), at(0, count));
    for (Index k = 0, row = 0; k < std::ssize(taps); ++k, row += channels) {
      // A later tap has the samples of the first, but for a few at each end.
      const auto gained = at(count, taps[k]), lost = at(0, taps[k]);
      sum.block(row, row, channels, channels) +=
          square + times_adjoint(gained, gained) - times_adjoint(lost, lost);
      if (k > 0)
        sum.block(row, 0, channels, channels) += times_adjoint(at(taps[k], count), at(0, count));
      mean.segment(row, channels) += sum_of_columns(at(taps[k], count).data(), channels, count);
    }
  }
  const double places = static_cast<double>(series.places(taps.back() + 1));
  return (sum - times_adjoint(mean, mean) / places) / places;
}

}  // namespace

template <class S>
CanonicalAnalysis<S>::CanonicalAnalysis(LaggedProducts<S>& products, int horizon, int gap,
                                        double burstiness, Job& job)
    : series_(products.series()),
      job_(job),
      horizon_(horizon),
      gap_(gap),
      past_(horizon * series_.channels()) {
  const int channels = series_.channels();
  taps_ = gap == 1 ? consecutive(2 * horizon + 1) : std::vector<Index>{0, 1, gap, gap + 1};
  joint_ = gap == 1 ? products.covariance(2 * horizon + 1) : covariance_of_taps(series_, taps_);
  const int size = static_cast<int>(joint_.rows());
  for (int k = size - past_ - channels; k < size; ++k) {
    if (k % channels >= series_.outputs) {
      forcing_.push_back(k);
    } else if (k + channels < size) {
      future_.push_back(k);
    }
  }
  places_ = std::max<Index>(1, series_.places(taps_.back() + 1) - std::ssize(forcing_));

  const double ridge = series_.least_variance();
  with_past_ = joint_.leftCols(past_);
  Matrix<S> of_future = joint_(future_, future_);
  if (!forcing_.empty()) {
    const Matrix<S> with_forcing = joint_(forcing_, Eigen::all);
    forced_ = solve_with_root(square_root<S>(joint_(forcing_, forcing_), ridge), with_forcing);
    with_past_ -= adjoint_times(with_forcing, forced_.leftCols(past_));
    of_future -= adjoint_times(with_forcing(Eigen::all, future_), forced_(Eigen::all, future_));
  }
  past_root_ = square_root<S>(with_past_.topRows(past_), ridge);
  future_root_ = square_root(of_future, ridge);
  whitened_ = with_past_(future_, Eigen::all).adjoint();
  divide_by_root(past_root_, whitened_);
  whitened_.adjointInPlace();
  divide_by_root(future_root_, whitened_);
  Matrix<S> squared = Matrix<S>::Zero(whitened_.rows(), whitened_.rows());
  add_square<S>(squared, whitened_);
  squared_correlations_.emplace(squared);
  count_correlations(burstiness);
  job.checkpoint();
}

template <class S>
void CanonicalAnalysis<S>::count_correlations(double burstiness) {
  const int size = static_cast<int>(future_.size());
  const double chance = chance_level(series_.outputs, horizon_) * series_.inflation();
  Eigen::VectorXd squares;
  double last = 0;
  for (; order_ < size; ++order_) {
    if (order_ % kLanes == 0) {
      const int count = std::min(kLanes, size - order_);
      squares = squared_correlations_->values(
          Eigen::VectorXi::LinSpaced(count, order_, order_ + count - 1));
    }
    const double dimension = std::pow(std::sqrt(past_ - order_) + std::sqrt(size - order_), 2) / 4;
    const double square = std::min(squares[order_ % kLanes], 1 - kEpsilon);
    const double surplus = (places_ - order_) / dimension - 1;
    const double effective = std::max(surplus / burstiness, std::min(surplus, kLeastSurplus));
    const double evidence = -std::log1p(-square) * effective;
    if (!(evidence > chance)) {
      // An oscillation has two nearly equal correlations, and one alone would fake a real mode.
      if (kIsReal<S> && order_ > 0 && evidence > 0.8 * last) --order_;
      return;
    }
    last = evidence;
    is_clear_cut_ = evidence > kClearCut * chance;
  }
}

template <class S>
bool CanonicalAnalysis<S>::is_crowded() const {
  return order_ > kCrowdedShare * future_.size();
}

template <class S>
ModalSystem CanonicalAnalysis<S>::system(bool with_errors, bool is_state) const {
  const int outputs = series_.outputs, channels = series_.channels();
  Matrix<S> innovation =
      future_root_.topLeftCorner(outputs, outputs).template triangularView<Eigen::Lower>();
  innovation = times_adjoint(innovation, innovation);
  ModalSystem empty(Route::kDriven, outputs, 0);
  empty.innovation = as_complex(innovation);
  empty.horizon = horizon_;
  if (order_ == 0) return empty;

  // readers^H future and instruments^H past are two views of the state, of unit covariance.
  Matrix<S> readers = squared_correlations_->leading_vectors(order_);
  Matrix<S> instruments = adjoint_times(whitened_, readers);
  for (int k = 0; k < order_; ++k) {
    const double correlation = instruments.col(k).norm();
    instruments.col(k) /= correlation, readers.col(k) /= correlation;
  }
  divide_by_adjoint_root(future_root_, readers);
  divide_by_adjoint_root(past_root_, instruments);
  std::vector<int> read = future_;
  if (is_state) readers = instruments, std::iota(read.begin(), read.end(), 0);
  const Matrix<S> with_state = times(with_past_, instruments);
  const Matrix<S> step =
      adjoint_times(readers, with_state.bottomRows(with_state.rows() - channels)(read, Eigen::all));
  const Matrix<S> observed = with_state.middleRows(future_[0], outputs);
  innovation -= times_adjoint(observed, observed);

  const Modes modes = modes_of_matrix(step, series_.resolution);
  const int order = static_cast<int>(modes.multipliers.size());
  if (order == 0) return empty;
  const auto in_modes = [&](const Matrix<S>& covariance) {
    return adjoint_times(modes.left, times(as_complex(covariance), modes.left));
  };
  const Matrix<S> now = times(joint_.topLeftCorner(past_ + channels, past_), instruments);
  const Matrix<S> variance_later = adjoint_times(
      instruments, times(joint_.block(channels, channels, past_, past_), instruments));
  const Matrix<S> lagged = adjoint_times(instruments, now.bottomRows(past_));
  const Matrix<S> variance = adjoint_times(instruments, now.topRows(past_));
  const Matrix<S> surprise = lagged - times(step, variance);
  const Eigen::MatrixXcd states = in_modes(variance);
  const Eigen::VectorXd sizes = states.diagonal().real().cwiseMax(1e-300).cwiseSqrt();

  ModalSystem found(Route::kDriven, outputs, order);
  found.exponents = exponents_of(modes.multipliers);
  found.drive =
      in_modes(variance_later - times_adjoint(surprise, step) - times_adjoint(step, lagged));
  // The state is that of the past's last sample. The future shows it a step later, unless a gap
  // lies between them.
  const bool is_current = gap_ > 1 || is_state;
  const Matrix<S> newest = now.middleRows(past_ - channels, outputs);
  found.shapes = times(as_complex(is_current ? newest : observed), modes.right);
  found.covariances = times(as_complex(newest), modes.left);
  for (int k = 0; k < order && !is_current; ++k) found.shapes.col(k) /= modes.multipliers[k];
  const Eigen::MatrixXcd shared = times_adjoint(found.shapes, found.covariances);
  found.remainder = as_complex(joint_.block(past_ - channels, past_ - channels, outputs, outputs)) -
                    shared - shared.adjoint() +
                    times_adjoint(times(found.shapes, states), found.shapes);
  for (int k = 0; k < order; ++k) {
    found.shapes.col(k) *= sizes[k];
    found.covariances.col(k) /= sizes[k];
    for (int j = 0; j < order; ++j) found.drive(j, k) /= sizes[j] * sizes[k];
  }
  // The past was fitted to these very samples.
  innovation *= places_ / std::max(0.5 * places_, 1.0 * places_ - past_);
  found.innovation = as_complex(innovation);
  found.horizon = horizon_;
  found.is_crowded = is_crowded(), found.is_clear_cut = is_clear_cut_;
  if (with_errors) {
    found.errors = standard_errors(modes.multipliers, times(as_complex(readers), modes.left), read,
                                   times(as_complex(instruments), modes.right));
  }
  if constexpr (kIsReal<S>) found.mirror_pairs();

  // A state that would grow fast, yet is no larger a step later, was made of chance correlations.
  const Eigen::VectorXd next = in_modes(variance_later).diagonal().real();
  return found.with_modes(found.modes_where([&](int mode) {
    const int k = mode - (half_of_pair<S>(found.exponents[mode]) < 0);
    const double growth = found.exponents[k].real();
    return growth < std::max(kSuspectGrowth / horizon_, 5.0 / places_) ||
           next[k] > sizes[k] * sizes[k] * std::exp(growth / 2);
  }));
}

// An eigenvalue's error is the mean of its state's surprise times its instrument. Those terms
// depend on each other over about a horizon. Sums of them under smooth, overlapping tapers that are
// several times as long give the variance without a model of that.
template <class S>
Eigen::VectorXcd CanonicalAnalysis<S>::standard_errors(const Eigen::VectorXcd& multipliers,
                                                       const Eigen::MatrixXcd& readers,
                                                       const std::vector<int>& read,
                                                       const Eigen::MatrixXcd& instruments) const {
  const Index order = multipliers.size(), count = series_.places(taps_.back() + 1);
  Eigen::MatrixXcd filters = Eigen::MatrixXcd::Zero(joint_.rows(), 2 * order);
  filters.topRightCorner(past_, order) = instruments;
  for (Index k = 0; k < order; ++k) {
    for (Index i = 0; i < readers.rows(); ++i) {
      // Relative to the multiplier, which makes it the error of the logarithm.
      filters(read[i] + series_.channels(), k) += readers(i, k) / std::conj(multipliers[k]);
      filters(read[i], k) -= readers(i, k);
    }
  }
  if (!forcing_.empty()) filters(forcing_, Eigen::all) -= times(as_complex(forced_), filters);
  Eigen::MatrixXcd filtered(2 * order, count);
  Index done = 0;
  series_.for_each_stack(taps_, kStackPlaces, [&](const Matrix<S>& stack) {
    filtered.middleCols(done, stack.cols()) = adjoint_times(filters, as_complex(stack));
    done += stack.cols();
    job_.checkpoint();
  });
  filtered.colwise() -= (sum_of_columns(filtered.data(), 2 * order, count) / count).eval();
  const Eigen::MatrixXcd terms =
      filtered.topRows(order).cwiseProduct(filtered.bottomRows(order).conjugate());

  const Index length =
      std::max<Index>(1, std::min(count / 4, std::max(6 * (taps_.back() + 1), count / 100)));
  const Index hop = std::max<Index>(1, length / 4);
  const Eigen::VectorXcd taper =
      (Eigen::ArrayXd::LinSpaced(length, 0.5, length - 0.5) * (std::numbers::pi / length))
          .sin()
          .template cast<Complex>();
  Eigen::ArrayXd real = Eigen::ArrayXd::Zero(order), imaginary = real;
  double tapers = 0;
  for (Index first = 0; first + length <= count; first += hop, ++tapers) {
    const Eigen::VectorXcd sums = times(terms.middleCols(first, length), taper);
    real += sums.real().array().square(), imaginary += sums.imag().array().square();
  }
  // Widened as Student's t is, since few tapers leave the variance itself uncertain.
  const double freedom = std::max(1.0, 1.5 * (static_cast<double>(count) / length - 1));
  const double scale = series_.blur() * std::pow(1 + 1.4 / freedom, 2) * (1 + 1.2 / freedom) /
                       (tapers * taper.squaredNorm() * std::max<Index>(1, places_ - past_));
  Eigen::VectorXcd errors(order);
  errors.real() = (scale * real).sqrt(), errors.imag() = (scale * imaginary).sqrt();
  return errors;
}

template class CanonicalAnalysis<double>;
template class CanonicalAnalysis<Complex>;

}  // namespace sgot
