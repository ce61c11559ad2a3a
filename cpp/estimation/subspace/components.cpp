#include "estimation/subspace/components.hpp"

#include <cmath>

#include "estimation/hermitian.hpp"
#include "estimation/subspace/memory.hpp"
#include "support/runs.hpp"

namespace sgot {
namespace {

constexpr int kFewChannels = 8, kMostComponents = 64, kMostExactComponents = 128;
// A record affords a component for this many samples: with a horizon of 2 for the first few, and
// of about 5 for more. Features span the state already, and need a horizon of only 1.
constexpr Index kSamplesPerFirstComponent = 12, kSamplesPerComponent = 32, kSamplesPerFeature = 8;
constexpr int kMostFeatures = 32;
// In standard errors of a correlation.
constexpr double kSignificantCorrelation = 3.5;
constexpr int kPredictingValues = 24;

template <class S>
bool are_dependent(LaggedProducts<S>& products, int outputs) {
  const Series<S>& series = products.series();
  if (outputs == 1) return false;
  // The lags that `drop_noise` needs next come in the same pass.
  const int lags = 1 + kPredictingValues / outputs;
  const Matrix<S> covariance =
      products.sums(lags).topLeftCorner(outputs, outputs) / series.samples();
  const double least =
      square_root(covariance, series.least_variance()).diagonal().real().minCoeff();
  return least * least < 30 * series.least_variance();
}

// Without noise, a few more samples than channels are enough.
template <class S>
bool is_exact_state(LaggedProducts<S>& products) {
  const Series<S>& series = products.series();
  return series.places(2) >= series.channels() + 3 && find_memory(products, 1).exact_lags > 0;
}

// mixing values, for a small `mixing`. Eigen's product would spend most of its time packing them.
template <class S>
Matrix<S> mixed(const Matrix<S>& mixing, const Matrix<S>& values) {
  const Index rows = mixing.rows(), inner = mixing.cols(), samples = values.cols();
  Matrix<S> padded = Matrix<S>::Zero(round_up(static_cast<int>(rows)), inner);
  padded.topRows(rows) = mixing;
  // Whole runs reach into the next columns, which are written afterwards.
  Matrix<S> product(rows, samples + kLanes);
  const S *const weights = padded.data(), *sample = values.data();
  const Index step = padded.rows();
  S* out = product.data();
  for (Index t = 0; t < samples; ++t, sample += inner, out += rows) {
    for (Index i = 0; i < rows; i += kLanes) {
      Run<S> sum = Run<S>::Zero();
      for (Index k = 0; k < inner; ++k) sum += sample[k] * run_at(weights + k * step + i);
      run_at(out + i) = sum;
    }
  }
  product.conservativeResize(Eigen::NoChange, samples);
  return product;
}

template <class Row>
bool has_memory(const Row& values) {
  const Index size = values.size();
  for (Index lag = 1; lag <= std::min<Index>(2, size - 1); ++lag) {
    const double product = std::abs(values.head(size - lag).dot(values.tail(size - lag)));
    if (product * std::sqrt(size) > kSignificantCorrelation * values.squaredNorm()) return true;
  }
  return false;
}

}  // namespace

int most_features(Index places) {
  return static_cast<int>(std::clamp<Index>(places / kSamplesPerFeature, 1, kMostFeatures));
}

template <class S>
Matrix<S> project(Series<S>& series, LaggedProducts<S>& lagged, const Layout& layout, Job& job) {
  const Index samples = series.samples(), usable = series.places(3);
  const bool are_features = layout.carried > 0;
  Index most = std::max(std::min<Index>(kFewChannels, usable / kSamplesPerFirstComponent),
                        std::min<Index>(kMostComponents, usable / kSamplesPerComponent));
  if (are_features) most = most_features(usable);
  most = std::max<Index>(most, 1);
  series.outputs = layout.outputs;
  if (!are_features && layout.outputs <= kMostComponents) {
    const bool are_few = layout.outputs <= std::min<Index>(most, kFewChannels);
    const bool are_too_many = layout.outputs > most;
    if ((are_few || (are_too_many && is_exact_state(lagged))) &&
        !are_dependent(lagged, layout.outputs)) {
      return {};
    }
  }

  const auto data = series.values.topRows(layout.outputs);
  const bool is_wide = layout.outputs > samples;
  const Index size = std::min<Index>(layout.outputs, samples);
  Matrix<S> products = Matrix<S>::Zero(size, size);
  const Index chunk = std::max<Index>(256, (1 << 26) / (size * size));
  for (Index at = 0, end = std::max<Index>(layout.outputs, samples); at < end; at += chunk) {
    const Index count = std::min(chunk, end - at);

    if (is_wide) {
      add_square<S>(products, Matrix<S>(data.middleRows(at, count).adjoint()));
    } else {
      add_square<S>(products, data.middleCols(at, count));
    }
    job.checkpoint();
  }
  const HermitianEigen<S> principal(products);
  const double total = std::real(products.trace());
  const int examined = static_cast<int>(std::min<Index>(size, kMostExactComponents + 1));
  const Eigen::VectorXd energies =
      principal.values(Eigen::VectorXi::LinSpaced(examined, 0, examined - 1));
  const Index rank = (energies.array() > series.least_variance() * total).count();
  // Where many dimensions hold no noise at all, every one that is left holds a mode.
  const bool are_kernel_features = are_features && layout.outputs > 2 * kFewChannels;
  const bool is_exact = !are_kernel_features && rank < examined && 2 * rank < samples &&
                        rank <= kMostExactComponents &&
                        (rank == 0 || energies[rank - 1] > 1e4 * energies[rank]);
  Index count = is_exact ? rank : std::min(rank, most);
  if (are_kernel_features || (are_features && !is_exact && rank > kFewChannels)) {
    count = std::min(count, (energies.array() > kFaintestFeature * energies[0]).count());
  }
  count = std::max<Index>(count, 1);

  Matrix<S> directions = principal.leading_vectors(static_cast<int>(count));
  if (is_wide) {
    directions = times(data, directions);
    for (Index k = 0; k < count; ++k) directions.col(k).normalize();
  }
  if (total == 0) directions.setZero();
  // Scaled so that the components have about the variance of one channel, as the thresholds assume.
  const double scale = std::sqrt(static_cast<double>(layout.outputs));
  Matrix<S> components = adjoint_times(directions, data);
  components /= scale;
  while (!are_features && count > kFewChannels && !is_exact &&
         !has_memory(components.row(count - 1))) {
    --count;
  }

  Matrix<S> loadings(layout.outputs + layout.carried, count);
  loadings.topRows(layout.outputs) = scale * directions.leftCols(count);
  loadings.bottomRows(layout.carried) =
      times_adjoint(series.values.bottomRows(layout.carried), components.topRows(count));
  for (Index k = 0; k < count && energies[k] > 0; ++k) {
    loadings.col(k).tail(layout.carried) *= layout.outputs / energies[k];
  }
  Matrix<S> values(count + layout.inputs, samples);
  values << components.topRows(count), series.values.middleRows(layout.outputs, layout.inputs);
  series.values = std::move(values);
  series.outputs = static_cast<int>(count);
  lagged.forget();
  return loadings;
}

template <class S>
void drop_noise(Series<S>& series, LaggedProducts<S>& products, Matrix<S>& loadings) {
  const int outputs = series.outputs, lags = std::max(2, kPredictingValues / outputs);
  const double places = static_cast<double>(series.places(lags + 1)), regressors = lags * outputs;
  if (outputs == 1 || series.inputs() > 0 || places < 4 * regressors) return;
  const Memory<S> memory = find_memory(products, lags);
  if (memory.exact_lags > 0) return;

  // In units of the innovations, a combination that nothing predicts has a variance of about 1.
  const Matrix<S> whitener = memory.whitener(series).bottomRows(outputs);
  const Matrix<S> with_whitened = times(products.covariance(1), whitener);
  const HermitianEigen<S> principal(adjoint_times(whitener, with_whitened));
  const Eigen::VectorXd variances =
      principal.values(Eigen::VectorXi::LinSpaced(outputs, 0, outputs - 1));
  const double chance = std::pow(std::sqrt(regressors) + std::sqrt(outputs) + 1, 2) *
                        series.inflation() / (places - regressors);
  const int count = std::max<int>(1, (variances.array() > 1 + chance).count());
  // Beside a signal so strong, the eigenvalues of the noise are lost to rounding.
  if (count == outputs || variances[0] > 1e10) return;

  Matrix<S> directions = principal.leading_vectors(count);
  for (int k = 0; k < count; ++k) directions.col(k) /= std::sqrt(variances[k]);
  const Matrix<S> onto_kept = times(with_whitened, directions);
  loadings = loadings.size() == 0 ? onto_kept : times(loadings, onto_kept);
  const Matrix<S> mixing = times(whitener, directions).adjoint();
  series.values = mixed(mixing, series.values);
  series.outputs = count;
  products.recombine(mixing);
}

#define SGOT_INSTANTIATE(S)                                                        \
  template Matrix<S> project(Series<S>&, LaggedProducts<S>&, const Layout&, Job&); \
  template void drop_noise(Series<S>&, LaggedProducts<S>&, Matrix<S>&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
