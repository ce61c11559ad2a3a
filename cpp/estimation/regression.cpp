#include "estimation/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <vector>

#include "estimation/moments.hpp"

namespace sgot {
namespace {

constexpr int kLargestDefaultRank = 8;
constexpr double kNoiseMargin = 3;
constexpr double kRidgePerResidual = 100;
constexpr double kLargestDefaultRidge = 0.01;
// Covariances are inverted only while their least eigenvalue is this share of their trace.
constexpr double kLeastTrustedShare = 1e-7;

// The singular values are in descending order.
int count_above(const Eigen::VectorXd& singular_values, double floor) {
  return static_cast<int>((singular_values.array() > floor).count());
}

int choose_rank(const Eigen::VectorXd& values, const RegressionSettings& settings) {
  const int resolved = count_above(values, settings.resolution * values[0]);
  if (settings.rank) return std::min(*settings.rank, resolved);
  const auto tail = static_cast<int>(settings.bandwidth * values.size()) - kLargestDefaultRank;
  const auto in_tail = [&](int k) { return values[kLargestDefaultRank + k]; };
  const double median = tail > 0 ? (in_tail((tail - 1) / 2) + in_tail(tail / 2)) / 2 : 0;
  const int signals = std::max(1, count_above(values, kNoiseMargin * median));
  return std::min({signals, resolved, kLargestDefaultRank});
}

// The fast route. It declines data that is nearly free of noise.
template <class S>
std::optional<LowRankOperator<S>> regress_on_covariances(const Embedding<S>& embedding,
                                                         const RegressionSettings& settings,
                                                         Job& job) {
  const Matrix<S> joint = joint_covariance(embedding, job);
  const Eigen::VectorXi now = embedding.state_entries(), next = now.array() + embedding.channels;
  Matrix<S> covariance = joint(now, now);
  const double trace = std::real(covariance.trace());
  const Eigen::VectorXd energies = hermitian_eigenvalues(covariance).cwiseMax(0);
  const Index observed = std::min(embedding.dim(), embedding.total_pairs());
  const int rank = choose_rank(energies.head(observed).cwiseSqrt(), settings);
  const double residual = energies.segment(rank, observed - rank).sum();
  const double ridge = settings.ridge
                           ? *settings.ridge * trace
                           : std::min(kRidgePerResidual * residual, kLargestDefaultRidge * trace);
  const double least_share = std::max(kLeastTrustedShare, std::pow(settings.resolution, 2));
  if (ridge + energies.tail(1)[0] <= least_share * trace) return std::nullopt;
  job.checkpoint();

  covariance.diagonal().array() += ridge;
  const Eigen::LLT<Eigen::Ref<Matrix<S>>> cholesky(covariance);
  Matrix<S> whitened = joint(now, next);
  cholesky.matrixL().solveInPlace(whitened);
  Matrix<S> explained = Matrix<S>::Zero(whitened.rows(), whitened.rows());
  explained.template selfadjointView<Eigen::Lower>().rankUpdate(whitened);
  job.checkpoint();
  Matrix<S> directions = leading_eigenvectors(std::move(explained), rank);
  Matrix<S> image = whitened.adjoint() * directions;
  cholesky.matrixU().solveInPlace(directions);
  return LowRankOperator<S>{std::move(image), std::move(directions), ridge};
}

// The accurate route.
template <class S>
LowRankOperator<S> regress_on_factor(const Embedding<S>& embedding,
                                     const RegressionSettings& settings, Job& job) {
  const Matrix<S> factor = joint_factor(embedding, job);
  const Eigen::VectorXi now = embedding.state_entries(), next = now.array() + embedding.channels;
  const Svd<S> states(factor(Eigen::seqN(0, factor.rows()), now));
  const int rank = choose_rank(states.values, settings);
  if (rank == 0) return {};
  // What lies beyond the rank is too faint here to need a ridge, and is dropped instead.
  const int kept =
      settings.ridge ? count_above(states.values, settings.resolution * states.values[0]) : rank;
  const double ridge = settings.ridge.value_or(0) * states.values.squaredNorm();
  const Eigen::ArrayXd values = states.values.head(kept);
  const Eigen::ArrayXd scales = (values.square() + ridge).rsqrt();
  Matrix<S> whitened = states.u.leftCols(kept).adjoint() * factor(Eigen::seqN(0, factor.rows()), next).eval();
  whitened.array().colwise() *= (values * scales).template cast<S>();
  Matrix<S> directions = Matrix<S>::Identity(kept, rank);
  if (kept > rank) directions = Svd<S>(whitened).u.leftCols(rank);
  Matrix<S> image = whitened.adjoint() * directions;
  directions.array().colwise() *= scales.template cast<S>();
  return {std::move(image), states.v_adjoint.topRows(kept).adjoint() * directions, ridge};
}

// With more channels than samples, regresses in an orthonormal basis of the samples.
template <class S>
LowRankOperator<S> regress_in_sample_space(const Embedding<S>& embedding,
                                           const RegressionSettings& settings, Job& job) {
  const Index samples = embedding.total_samples();
  const auto data = embedding.view(0, embedding.channels, samples);
  StackedQr<S> qr(samples, true);
  for (Index row = 0; row < data.rows(); row += qr.block_rows()) {
    const Index count = std::min<Index>(qr.block_rows(), data.rows() - row);
    qr.append(count, [&](auto rows) { rows = data.middleRows(row, count); });
    job.checkpoint();
  }
  Embedding<S> reduced = embedding;
  reduced.samples = qr.r().data();
  reduced.channels = static_cast<int>(samples);
  LowRankOperator<S> result = regress(reduced, settings, job);
  const Index rank = result.image.cols();
  for (Matrix<S>* factor : {&result.image, &result.weights}) {
    if (rank == 0) break;
    const Matrix<S> lifted = qr.q_times(factor->reshaped(samples, embedding.window * rank));
    *factor = lifted.reshaped(embedding.dim(), rank);
  }
  return result;
}

// With fewer states than dimensions, the states themselves are a small series of wide samples.
template <class S>
LowRankOperator<S> regress_on_states(const Embedding<S>& embedding,
                                     const RegressionSettings& settings, Job& job) {
  const int channels = embedding.channels;
  Matrix<S> states(embedding.dim(), embedding.total_states());
  std::vector<Index> bounds{0};
  for (int trial = 0; trial < embedding.trials(); ++trial) {
    const Index count = embedding.pairs(trial) + 1;
    for (Index tap = 0; tap < embedding.window; ++tap) {
      states.block(tap * channels, bounds.back(), channels, count) =
          embedding.view(embedding.bounds[trial] + tap * embedding.stride, channels, count);
    }
    bounds.push_back(bounds.back() + count);
  }
  return regress<S>({states.data(), bounds, static_cast<int>(states.rows()), 1, 1}, settings, job);
}

}  // namespace

template <class S>
LowRankOperator<S> regress(const Embedding<S>& embedding, const RegressionSettings& settings,
                           Job& job) {
  if (embedding.channels > embedding.total_samples()) {
    return regress_in_sample_space(embedding, settings, job);
  }
  if (embedding.dim() > embedding.total_states()) return regress_on_states(embedding, settings, job);
  auto fast = regress_on_covariances(embedding, settings, job);
  return fast ? std::move(*fast) : regress_on_factor(embedding, settings, job);
}

template LowRankOperator<double> regress(const Embedding<double>&, const RegressionSettings&, Job&);
template LowRankOperator<Complex> regress(const Embedding<Complex>&, const RegressionSettings&,
                                          Job&);

}  // namespace sgot
