#include "estimation/regression/regression.hpp"

#include <algorithm>
#include <vector>

#include "estimation/hermitian.hpp"
#include "estimation/regression/moments.hpp"
#include "estimation/regression/scree.hpp"
#include "support/dense.hpp"

namespace sgot {
namespace {

// Covariances are inverted only while their least eigenvalue is this share of their trace.
constexpr double kLeastTrustedShare = 1e-7;
// A direction that explains less than this share is blurred by the rounding of the covariances.
constexpr double kLeastExplainedShare = 1e-10;

// The fast route, for data that is noisy, or clean and well conditioned.
template <class S>
std::optional<LowRankOperator<S>> regress_on_covariances(const Embedding<S>& embedding,
                                                         const RegressionSettings& settings,
                                                         Job& job) {
  const Matrix<S> with_joint = embedding.state_rows(joint_covariance(embedding, job));
  Matrix<S> covariance = embedding.state_columns(with_joint, false);
  Matrix<S> lagged = embedding.state_columns(with_joint, true);
  const double trace = std::real(covariance.trace());
  if (!(trace > 0)) return std::nullopt;
  const HermitianEigen<S> principal(covariance);
  const int dim = static_cast<int>(embedding.dim());
  const auto look_up = [&](const auto& places) {
    return principal.values(places).cwiseSqrt().eval();
  };
  const Scree scree(static_cast<int>(std::min<Index>(dim, embedding.total_pairs())), dim - 1, trace,
                    settings, look_up);
  const double floor = std::max(std::sqrt(kLeastTrustedShare * trace), scree.rounding());
  job.checkpoint();

  if (const int rank = scree.count_above(floor); scree.is_clean(rank)) {
    // Covariances cannot show whether a fainter mode deserves a place that is still free.
    Matrix<S> directions = principal.leading_vectors(rank);
    if (rank < scree.leading().size() &&
        distance_from_span(embedding, directions, job) > scree.rounding()) {
      return std::nullopt;
    }
    directions *= scree.leading().head(rank).cwiseInverse().asDiagonal();
    Matrix<S> image = adjoint_times(lagged, directions);
    return LowRankOperator<S>{std::move(image), std::move(directions), 0};
  }

  const int rank = scree.rank();
  if (rank == 0) return std::nullopt;
  const double ridge = scree.ridge();
  if (ridge + scree.least() * scree.least() <= floor * floor) return std::nullopt;
  covariance.diagonal().array() += ridge;
  factorise(covariance);
  divide_by_root(covariance, lagged);
  Matrix<S> explained = Matrix<S>::Zero(dim, dim);
  add_square<S>(explained, lagged);
  job.checkpoint();
  Matrix<S> directions = HermitianEigen<S>(explained).leading_vectors(rank);
  Matrix<S> image = adjoint_times(lagged, directions);
  if (image.col(rank - 1).squaredNorm() < kLeastExplainedShare * std::real(explained.trace())) {
    return std::nullopt;
  }
  divide_by_adjoint_root(covariance, directions);
  return LowRankOperator<S>{std::move(image), std::move(directions), ridge};
}

// The accurate route.
template <class S>
LowRankOperator<S> regress_on_factor(const Embedding<S>& embedding,
                                     const RegressionSettings& settings, Job& job) {
  const Matrix<S> factor = joint_factor(embedding, job);
  const Svd<S> states(embedding.state_columns(factor, false));
  const int observed = static_cast<int>(states.values.size());
  const auto look_up = [&](const auto& places) { return states.values(places).eval(); };
  const Scree scree(observed, observed - 1, states.values.squaredNorm(), settings, look_up);
  const int rank = scree.rank();
  if (rank == 0) return {};
  const bool is_clean = scree.is_clean(rank);
  const Index kept = is_clean ? rank : (states.values.array() > scree.rounding()).count();
  const double ridge = is_clean ? 0 : scree.ridge();
  const Eigen::ArrayXd values = states.values.head(kept);
  const Eigen::ArrayXd scales = (values.square() + ridge).rsqrt();
  Matrix<S> whitened =
      adjoint_times(states.u.leftCols(kept), embedding.state_columns(factor, true));
  whitened.array().colwise() *= (values * scales).template cast<S>();
  Matrix<S> directions = Matrix<S>::Identity(kept, rank);
  if (kept > rank) directions = Svd<S>(whitened).u.leftCols(rank);
  Matrix<S> image = adjoint_times(whitened, directions);
  directions.array().colwise() *= scales.template cast<S>();
  return {std::move(image), adjoint_times(states.v_adjoint.topRows(kept), directions), ridge};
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
  Matrix<S> states(embedding.dim(), embedding.total_states());
  std::vector<Index> bounds{0};
  for (int trial = 0; trial < embedding.trials(); ++trial) {
    const Index count = embedding.pairs(trial) + 1;
    embedding.write_states(embedding.bounds[trial], states.middleCols(bounds.back(), count));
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
  if (embedding.dim() > embedding.total_states())
    return regress_on_states(embedding, settings, job);
  auto fast = regress_on_covariances(embedding, settings, job);
  return fast ? std::move(*fast) : regress_on_factor(embedding, settings, job);
}

template LowRankOperator<double> regress(const Embedding<double>&, const RegressionSettings&, Job&);
template LowRankOperator<Complex> regress(const Embedding<Complex>&, const RegressionSettings&,
                                          Job&);

}  // namespace sgot
