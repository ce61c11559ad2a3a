#include "estimation/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <vector>

#include "estimation/hermitian.hpp"
#include "estimation/moments.hpp"

namespace sgot {
namespace {

constexpr int kLargestDefaultRank = 8;
constexpr double kNoiseMargin = 3;
constexpr double kRidgePerResidual = 100;
constexpr double kLargestDefaultRidge = 0.01;
// Covariances are inverted only while their least eigenvalue is this share of their trace.
constexpr double kLeastTrustedShare = 1e-7;

int count_above(const Eigen::VectorXd& values, double floor) {
  return static_cast<int>((values.array() > floor).count());
}

// The few singular values of the states that decide the rank and the ridge.
class Scree {
 public:
  // look_up(places) gives the singular values at places counted from the largest.
  template <class LookUp>
  Scree(int observed, int last, const RegressionSettings& settings, LookUp look_up)
      : settings_(settings) {
    const int most = std::min(observed, settings.rank.value_or(kLargestDefaultRank));
    const int tail = static_cast<int>(settings.bandwidth * observed) - kLargestDefaultRank;
    Eigen::VectorXi places = Eigen::VectorXi::Constant(most + 3, last);
    places.head(most).setLinSpaced(0, most - 1);
    if (tail > 0) {
      places.tail(2) << kLargestDefaultRank + (tail - 1) / 2, kLargestDefaultRank + tail / 2;
    }
    const Eigen::VectorXd values = look_up(places);
    leading = values.head(most);
    least = values[most];
    noise_ = tail > 0 ? values.tail(2).mean() : 0;
  }

  int rank() const {
    const int resolved = count_above(leading, settings_.resolution * leading[0]);
    if (settings_.rank) return resolved;
    return std::min(resolved, std::max(1, count_above(leading, kNoiseMargin * noise_)));
  }

  Eigen::VectorXd leading;  // as many as the rank may be
  double least;

 private:
  const RegressionSettings& settings_;
  double noise_;
};

// The fast route, for data that is noisy, or clean and well conditioned.
template <class S>
std::optional<LowRankOperator<S>> regress_on_covariances(const Embedding<S>& embedding,
                                                         const RegressionSettings& settings,
                                                         Job& job) {
  const Matrix<S> joint = joint_covariance(embedding, job);
  const Eigen::VectorXi now = embedding.state_entries(), next = now.array() + embedding.channels;
  Matrix<S> covariance = joint(now, now), lagged = joint(now, next);
  const double trace = std::real(covariance.trace());
  if (!(trace > 0)) return std::nullopt;
  const HermitianEigen<S> principal(covariance);
  const int dim = static_cast<int>(embedding.dim());
  const Scree scree(
      static_cast<int>(std::min<Index>(dim, embedding.total_pairs())), dim - 1, settings,
      [&](const auto& places) { return principal.values(places).cwiseSqrt().eval(); });
  const auto default_ridge = [&](int rank) {
    const double residual = std::max(0.0, trace - scree.leading.head(rank).squaredNorm());
    return std::min(kRidgePerResidual * residual, kLargestDefaultRidge * trace);
  };
  const double faint = kLeastTrustedShare * trace;
  const double floor = std::max(std::sqrt(faint), settings.resolution * scree.leading[0]);
  job.checkpoint();

  if (const int rank = count_above(scree.leading, floor);
      !settings.ridge && default_ridge(rank) <= faint) {
    // Covariances cannot show whether a fainter mode deserves a place that is still free.
    Matrix<S> directions = principal.leading_vectors(rank);
    if (rank < scree.leading.size() &&
        distance_from_span(embedding, directions, job) > settings.resolution * scree.leading[0]) {
      return std::nullopt;
    }
    directions *= scree.leading.head(rank).cwiseInverse().asDiagonal();
    Matrix<S> image = lagged.adjoint() * directions;
    return LowRankOperator<S>{std::move(image), std::move(directions), 0};
  }

  const int rank = scree.rank();
  const double ridge = settings.ridge ? *settings.ridge * trace : default_ridge(rank);
  if (ridge + scree.least * scree.least <= floor * floor) return std::nullopt;
  covariance.diagonal().array() += ridge;
  const Eigen::LLT<Eigen::Ref<Matrix<S>>> cholesky(covariance);
  cholesky.matrixL().solveInPlace(lagged);
  Matrix<S> explained = Matrix<S>::Zero(dim, dim);
  explained.template selfadjointView<Eigen::Lower>().rankUpdate(lagged);
  job.checkpoint();
  Matrix<S> directions = HermitianEigen<S>(explained).leading_vectors(rank);
  Matrix<S> image = lagged.adjoint() * directions;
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
  const int observed = static_cast<int>(states.values.size());
  const auto look_up = [&](const auto& places) { return states.values(places).eval(); };
  const int rank = Scree(observed, observed - 1, settings, look_up).rank();
  if (rank == 0) return {};
  // What lies beyond the rank is too faint here to need a ridge, and is dropped instead.
  const int kept =
      settings.ridge ? count_above(states.values, settings.resolution * states.values[0]) : rank;
  const double ridge = settings.ridge.value_or(0) * states.values.squaredNorm();
  const Eigen::ArrayXd values = states.values.head(kept);
  const Eigen::ArrayXd scales = (values.square() + ridge).rsqrt();
  Matrix<S> whitened =
      states.u.leftCols(kept).adjoint() * factor(Eigen::seqN(0, factor.rows()), next).eval();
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
