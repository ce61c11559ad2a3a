#include "estimation/subspace/exponentials.hpp"

#include <bit>
#include <cmath>

#include "estimation/lagged_sums.hpp"

namespace sgot {
namespace {

using Eigen::MatrixXcd;
using Eigen::VectorXcd;

constexpr double kLargestGrowth = 200;  // the square of its exponential is still finite
// A term with less than this share of its squared length outside the others' span is dependent.
constexpr double kLeastOwnShare = 1e-11;

// [mode][k]: conj(exp(exponent spacing k)). What has died out is zero, since subnormals are slow.
MatrixXcd conjugate_powers(const VectorXcd& exponents, Index spacing, Index count) {
  MatrixXcd powers = MatrixXcd::Zero(exponents.size(), count);
  for (Index mode = 0; mode < exponents.size(); ++mode) {
    const Complex factor = std::conj(std::exp(exponents[mode] * static_cast<double>(spacing)));
    Complex power = 1;
    for (Index k = 0; k < count && std::norm(power) > 1e-80; ++k, power *= factor) {
      powers(mode, k) = power;
    }
  }
  return powers;
}

// Time as whole blocks and a place in one, so that a pass over the data is one matrix product.
struct Blocks {
  Blocks(const VectorXcd& exponents, Index length, int channels)
      : size(1 + static_cast<Index>(std::sqrt(length / (2.0 * channels)))),
        whole(length / size),
        within(conjugate_powers(exponents, 1, size)),
        between(conjugate_powers(exponents, size, whole + 1)) {}

  Index size, whole;
  MatrixXcd within, between;
};

// A complex matrix as one of S, with twice the rows if S is real.
template <class S>
Eigen::Map<Matrix<S>> as_parts(MatrixXcd& matrix) {
  return {reinterpret_cast<S*>(matrix.data()), matrix.rows() * 2 / kParts<S>, matrix.cols()};
}

// [term][channel]: the products of the data with each exponential, and below them with t times it.
template <class S>
MatrixXcd products_with_data(const S* data, int channels, Index length,
                             const VectorXcd& exponents) {
  const Blocks blocks(exponents, length, channels);
  const Index count = exponents.size(), width = blocks.size * channels;
  MatrixXcd weights(2 * count, blocks.whole + 1), folded(2 * count, width);
  for (Index block = 0; block <= blocks.whole; ++block) {
    weights.col(block) << blocks.between.col(block),
        static_cast<double>(block * blocks.size) * blocks.between.col(block);
  }
  Matrix<S> conjugated;
  if constexpr (!kIsReal<S>)
    conjugated = Eigen::Map<const Matrix<S>>(data, width, blocks.whole).conjugate();
  const Eigen::Map<const Matrix<S>> whole(kIsReal<S> ? data : conjugated.data(), width,
                                          blocks.whole);
  as_parts<S>(folded) = times_adjoint(as_parts<S>(weights).leftCols(blocks.whole), whole);
  for (Index k = blocks.whole * width; k < length * channels; ++k) {
    folded.col(k - blocks.whole * width) += data[k] * weights.col(blocks.whole);
  }
  MatrixXcd products = MatrixXcd::Zero(2 * count, channels);
  for (Index t = 0; t < blocks.size; ++t) {
    const auto power = blocks.within.col(t).array();
    for (int channel = 0; channel < channels; ++channel) {
      const auto column = folded.col(t * channels + channel).array();
      products.col(channel).head(count).array() += power * column.head(count);
      products.col(channel).tail(count).array() +=
          power * (column.tail(count) + static_cast<double>(t) * column.head(count));
    }
  }
  return products;
}

// The products of those same terms with each other. The sums double in length at each step, which
// unlike their closed forms loses no digits where two exponents nearly cancel.
MatrixXcd products_of_terms(const VectorXcd& exponents, Index length) {
  const Index count = exponents.size();
  const VectorXcd multipliers = exponents.array().exp();
  Eigen::ArrayXcd ratio(count * (count + 1) / 2);
  for (Index j = 0, at = 0; j < count; ++j) {
    for (Index i = j; i < count; ++i) ratio[at++] = std::conj(multipliers[i]) * multipliers[j];
  }
  Eigen::ArrayXcd power = ratio, plain = Eigen::ArrayXcd::Ones(ratio.size());
  Eigen::ArrayXcd linear = Eigen::ArrayXcd::Zero(ratio.size()), square = linear;
  double done = 1;
  for (int bit = std::bit_width(static_cast<std::uint64_t>(length)) - 2; bit >= 0; --bit) {
    square += power * (square + 2 * done * linear + done * done * plain);
    linear += power * (linear + done * plain);
    plain += power * plain;
    power *= power, done *= 2;
    if (length >> bit & 1) {
      plain += power, linear += done * power, square += done * done * power;
      power *= ratio, ++done;
    }
  }
  MatrixXcd products(2 * count, 2 * count);
  for (Index j = 0, at = 0; j < count; ++j) {
    for (Index i = j; i < count; ++i, ++at) {
      const auto put = [&](Index row, Index column, Complex value) {
        products(row + j, column + i) = std::conj(value), products(row + i, column + j) = value;
      };
      put(0, 0, plain[at]), put(count, count, square[at]);
      put(0, count, linear[at]), put(count, 0, linear[at]);
    }
  }
  return products;
}

MatrixXcd inverse_from_root(const MatrixXcd& root) {
  return solve_with_root<Complex>(root, MatrixXcd::Identity(root.rows(), root.rows()));
}

// What stretches of one length share.
struct Design {
  Index length = 0;
  MatrixXcd inverse;    // of the products of the terms that have an amplitude
  MatrixXcd coupling;   // of the derivatives by the exponents with those terms
  MatrixXcd curvature;  // the products of what the derivatives have outside their span

  // The terms with an amplitude come first among all, since the ramp is t times the offset.
  bool prepare(const VectorXcd& exponents, const std::vector<int>& order, int linear, Index size) {
    length = size;
    const MatrixXcd products = products_of_terms(exponents, length)(order, order);
    const Index modes = products.rows() - linear;
    MatrixXcd root = products.topLeftCorner(linear, linear);
    if (!factorise(root)) return false;
    inverse = inverse_from_root(root);
    coupling = products.bottomLeftCorner(modes, linear);

    curvature = products.bottomRightCorner(modes, modes) -
                times(coupling, times_adjoint(inverse, coupling));
    return (kLeastOwnShare * inverse.diagonal().real().array() *
                products.diagonal().head(linear).real().array() <
            1)
        .all();
  }
};

}  // namespace

template <class S>
ExponentialProblem<S>::ExponentialProblem(const Series<S>& series, std::vector<Stretch> stretches,
                                          Job& job)
    : series_(series), stretches_(std::move(stretches)) {
  std::vector<Piece> pieces;
  for (const auto [first, length] : stretches_) {
    longest_ = std::max(longest_, length), samples_ += length;
    pieces.push_back({first, first + length, first + length});
  }
  squares_ = lagged_sums(series.values.data(), series.channels(), pieces, {0, 1, 1}, job);
}

template <class S>
std::optional<ExponentialFit> ExponentialProblem<S>::solve(const Terms& terms,
                                                           const std::vector<bool>& movable) const {
  const int modes = terms.modes(), linear = terms.count(), channels = series_.channels();
  const double freedom = 1.0 * samples_ - std::ssize(stretches_) * linear - 1.0 * modes / channels;
  if (freedom < 2 * channels ||
      (terms.exponents.real().array() * longest_ > kLargestGrowth).any()) {
    return std::nullopt;
  }
  VectorXcd exponents = VectorXcd::Zero(modes + 1);
  exponents.head(modes) = terms.exponents;
  std::vector<int> order;
  for (int k = 0; k <= modes; ++k) order.push_back(k);
  if (terms.has_ramp) order.push_back(2 * modes + 1);
  for (int k = 0; k < modes; ++k) order.push_back(modes + 1 + k);

  ExponentialFit fit;
  fit.terms = terms;
  MatrixXcd residual = squares_.template cast<Complex>().transpose();
  std::vector<Design> designs;
  std::vector<std::pair<std::size_t, MatrixXcd>> slopes;  // with the number of their design
  for (const Stretch& stretch : stretches_) {
    if ((designs.empty() || designs.back().length != stretch.length) &&
        !designs.emplace_back().prepare(exponents, order, linear, stretch.length)) {
      return std::nullopt;
    }
    const MatrixXcd products = products_with_data(&series_.values(0, stretch.first), channels,
                                                  stretch.length, exponents)(order, Eigen::all);
    const MatrixXcd& amplitudes =
        fit.amplitudes.emplace_back(times(designs.back().inverse, products.topRows(linear)));
    residual -= adjoint_times(products.topRows(linear), amplitudes);
    slopes.emplace_back(designs.size() - 1,
                        products.bottomRows(modes) - times(designs.back().coupling, amplitudes));
  }
  if (!residual.allFinite()) return std::nullopt;
  fit.noise = residual.transpose() / freedom;
  fit.freedom = freedom * channels;
  // The residual is a difference of sums whose rounding grows with their length.
  const MatrixXcd root = square_root(fit.noise, series_.least_variance() + 1e-15 * longest_);
  fit.misfit = log_determinant(root) / channels;
  fit.precision = inverse_from_root(root);

  fit.evidence = Eigen::VectorXd::Zero(linear);
  VectorXcd gradient = VectorXcd::Zero(modes);
  MatrixXcd curvature = MatrixXcd::Zero(modes, modes);
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    const Design& design = designs[slopes[k].first];
    const MatrixXcd conjugated = fit.amplitudes[k].conjugate();
    const MatrixXcd weighted = times(conjugated, fit.precision);
    const MatrixXcd overlaps = times_adjoint(weighted, conjugated);
    fit.evidence += overlaps.diagonal().real().cwiseQuotient(design.inverse.diagonal().real());
    gradient += weighted.topRows(modes).cwiseProduct(slopes[k].second).rowwise().sum();
    curvature += design.curvature.cwiseProduct(overlaps.topLeftCorner(modes, modes));
  }
  // With a unit diagonal, one small ridge suits every mode.
  Eigen::VectorXd scales(modes);
  for (int k = 0; k < modes; ++k) {
    scales[k] =
        movable[k] && curvature(k, k).real() > 0 ? 1 / std::sqrt(curvature(k, k).real()) : 0;
  }
  const MatrixXcd outer = as_complex(times_adjoint(scales, scales));
  if (!curvature.allFinite() || !outer.allFinite()) return std::nullopt;
  fit.uncertainty = inverse_from_root(square_root<Complex>(curvature.cwiseProduct(outer), 1e-12))
                        .cwiseProduct(outer);
  fit.step = times(fit.uncertainty, gradient);
  fit.gain = gradient.dot(fit.step).real();
  return fit;
}

template <class S>
Series<S> ExponentialProblem<S>::residuals(const ExponentialFit& fit) const {
  const int channels = series_.channels(), modes = fit.terms.modes();
  Series<S> left{Matrix<S>(channels, samples_), {0}, channels, series_.resolution, series_.filled};
  VectorXcd exponents = VectorXcd::Zero(modes + 1);
  exponents.head(modes) = fit.terms.exponents;
  for (std::size_t k = 0; k < stretches_.size(); ++k) {
    const auto [first, length] = stretches_[k];
    Blocks blocks(exponents, length, channels);
    // The conjugates of the terms over the first block.
    MatrixXcd start(modes + 1, blocks.size * channels);
    for (Index at = 0; at < start.cols(); ++at) {
      start.col(at) =
          blocks.within.col(at / channels)
              .cwiseProduct(fit.amplitudes[k].col(at % channels).head(modes + 1).conjugate());
    }
    blocks.between = blocks.between.conjugate();
    const Matrix<S> model = adjoint_times(as_parts<S>(start), as_parts<S>(blocks.between));
    auto out = left.values.middleCols(left.bounds.back(), length);
    Eigen::Map<Vector<S>>(out.data(), out.size()) =
        Eigen::Map<const Vector<S>>(&series_.values(0, first), out.size()) -
        Eigen::Map<const Vector<S>>(model.data(), out.size());
    for (int channel = 0; fit.terms.has_ramp && channel < channels; ++channel) {
      const S slope = narrowed<S>(fit.amplitudes[k](modes + 1, channel));
      for (Index t = 0; t < length; ++t) out(channel, t) -= slope * static_cast<double>(t);
    }
    left.bounds.push_back(left.bounds.back() + length);
  }
  return left;
}

template class ExponentialProblem<double>;
template class ExponentialProblem<Complex>;

}  // namespace sgot
