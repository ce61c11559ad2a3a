#include "estimation/subspace/exact.hpp"

#include <cmath>
#include <random>

#include "estimation/modes.hpp"

namespace sgot {
namespace {

// Singular values of noise lie within the first factor of each other, and a mode stands the second
// above them. Those of a smooth driven system fall steadily, and meet neither test.
constexpr double kNoiseSpread = 10, kLeastGap = 30;
constexpr double kLargestNoise = 1e-4;
constexpr Index kStacksPerValue = 6;

// Without noise, a few places say all that more would: the first of each trial, for the modes that
// are soon gone, and others scattered over the record.
template <class S>
std::vector<Index> choose_places(const Series<S>& series, int span) {
  const Index size = span * series.channels(), total = series.places(span);
  const Index early = divide_up(2 * size, series.trials());
  const double spacing = std::max(1.0, 1.0 * total / (kStacksPerValue * size));
  std::vector<Index> places;
  std::minstd_rand random;  // even steps could fall in with a period
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index first = series.bounds[trial], last = series.bounds[trial + 1] - span;
    for (Index at = first; at <= last;) {
      places.push_back(at);
      at += at < first + early ? 1 : 1 + random() % static_cast<Index>(2 * spacing - 1);
    }
  }
  return places;
}

// An R whose R^H R is the centred sum of squares of `span` consecutive samples.
template <class S>
Matrix<S> centred_factor(const Series<S>& series, int span) {
  const Index size = span * series.channels();
  const std::vector<Index> places = choose_places(series, span);
  Matrix<S> rows(std::ssize(places), 1 + size);
  rows.col(0).setOnes();
  for (Index k = 0; k < rows.rows(); ++k) {
    rows.row(k).tail(size) =
        Eigen::Map<const Vector<S>>(&series.values(0, places[k]), size).adjoint();
  }
  const Matrix<S> factor = Qr<S>(std::move(rows)).r();
  return factor.bottomRightCorner(factor.rows() - 1, size);
}

// The states at the start of each trial follow from its first step, which has no offset in it.
template <class S>
void measure_modes(const Series<S>& series, const Eigen::MatrixXcd& readers, ModalSystem& system) {
  const int channels = series.channels(), order = system.order();
  const Eigen::ArrayXcd changes = system.exponents.array().exp() - 1.0;
  Eigen::VectorXd power = Eigen::VectorXd::Zero(order), first = power;
  double trials = 0;
  for (int trial = 0; trial < series.trials(); ++trial) {
    const Index length = series.length(trial);
    if (length * channels < readers.rows() + channels) continue;
    const S* const start = &series.values(0, series.bounds[trial]);
    const Eigen::Map<const Vector<S>> now(start, readers.rows()),
        next(start + channels, readers.rows());
    const Eigen::VectorXcd steps = adjoint_times(readers, as_complex(next - now));
    system.offsets += now.head(channels).template cast<Complex>();
    for (int k = 0; k < order; ++k) {
      const bool is_still = is_drift(system.exponents[k], Route::kExact, series.samples());
      const Complex state = is_still ? 1 : steps[k] / changes[k];
      first[k] += std::norm(state);
      power[k] += std::norm(state) * mean_square(system.exponents[k], length) * length;
      if (!is_still) system.offsets -= state * system.shapes.col(k);
    }
    ++trials;
  }
  system.offsets /= trials;
  for (int k = 0; k < order; ++k) {
    const double size = std::sqrt(power[k] / series.samples());
    if (!(size > 0 && size < INFINITY)) continue;
    system.shapes.col(k) *= size;
    system.peaks[k] = std::sqrt(first[k] / trials) / size;
  }
}

}  // namespace

template <class S>
std::optional<ModalSystem> identify_exactly(const Series<S>& series, int lags) {
  const int channels = series.channels(), state = lags * channels;
  const Svd<S> svd(centred_factor(series, lags + 1));
  const Eigen::VectorXd& values = svd.values;
  const double noise = std::max(series.resolution * values[0], kNoiseSpread * values.minCoeff());
  const int rank = static_cast<int>((values.array() > noise).count());
  if (rank == 0 || rank > state || values[rank - 1] < kLeastGap * values[rank] ||
      values[rank] > kLargestNoise * values[0]) {
    return std::nullopt;
  }
  const Matrix<S> basis = svd.v_adjoint.topRows(rank).adjoint();
  const Matrix<S> now = basis.topRows(state);
  const Matrix<S> root = square_root<S>(adjoint_times(now, now), 0);
  if (root.diagonal().real().minCoeff() < kLargestNoise) return std::nullopt;
  const Matrix<S> inverse = solve_with_root<S>(root, now.adjoint());
  const Matrix<S> step = times(inverse, basis.bottomRows(state));
  const Modes modes = modes_of_matrix(step, series.resolution);

  ModalSystem found(Route::kExact, channels, modes.multipliers.size());
  found.horizon = lags;
  if (found.order() == 0) return std::nullopt;
  found.exponents = exponents_of(modes.multipliers);
  found.errors.setZero();
  found.shapes = times(as_complex(basis.topRows(channels)), modes.right);
  measure_modes(series, adjoint_times(as_complex(inverse), modes.left), found);
  found.covariances = found.shapes;
  if constexpr (kIsReal<S>) found.mirror_pairs();
  // A glitch in the record spans a few dimensions, but no motion from the start excites them.
  return found.with_modes(found.modes_where(
      [&](int k) { return std::sqrt(found.power(k)) * found.peaks[k] > series.resolution; }));
}

#define SGOT_INSTANTIATE(S) \
  template std::optional<ModalSystem> identify_exactly(const Series<S>&, int);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
