#include "estimation/subspace/channels.hpp"

#include <algorithm>

namespace sgot {
namespace {

// The diagonal of shapes covariance shapes^H.
template <class S>
Eigen::ArrayXd variances(const Matrix<S>& shapes, const Matrix<S>& covariance) {
  const Matrix<S> weighted = times(shapes, covariance);
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(shapes.rows());
  for (Index k = 0; k < shapes.cols(); ++k)
    sums += weighted.col(k).cwiseProduct(shapes.col(k).conjugate()).real().array();
  return sums.max(0.0);
}

}  // namespace

template <class S>
Channels Channels::of(const Cleaned<S>& cleaned, LaggedProducts<S>& products,
                      const Matrix<S>& loadings, int first, int count) {
  Channels channels{kIsReal<S>,
                    as_complex(cleaned.offsets.segment(first, count)),
                    cleaned.deviations.segment(first, count),
                    cleaned.steps.segment(first, count),
                    {},
                    Eigen::VectorXd::Ones(count)};
  if (loadings.size() == 0) return channels;
  const Series<S>& series = cleaned.series;
  channels.loadings = as_complex(loadings.middleRows(first, count));
  const Eigen::VectorXd energies = products.sums(1).diagonal().real();
  for (int k = 0; k < series.outputs; ++k) {
    channels.outside -=
        energies[k] / series.samples() * loadings.col(k).segment(first, count).cwiseAbs2();
  }
  return channels;
}

ChannelView Channels::view(const ModalSystem& system) const {
  ChannelView seen{system.shapes, system.innovation.diagonal().real(), steps};
  if (loadings.size() > 0) {
    seen.shapes = are_real ? times_complex(Eigen::MatrixXd(loadings.real()), system.shapes)
                           : times(loadings, system.shapes);
    // The product rounds the two halves of a pair differently, and a rank limit would part them.
    for (int k = 1; are_real && k < system.order(); ++k) {
      if (half_of_pair<double>(system.exponents[k]) < 0)
        seen.shapes.col(k) = seen.shapes.col(k - 1).conjugate();
    }
    seen.innovations =
        outside.array() + (are_real ? variances<double>(loadings.real(), system.innovation.real())
                                    : variances(loadings, system.innovation));
  }
  seen.innovations = (deviations.array() > 0).select(seen.innovations.cwiseMax(0.0), 0);
  return seen;
}

Findings Channels::describe(const ModalSystem& system, const Selection& chosen) const {
  std::vector<int> kept = chosen.modes;
  kept.insert(kept.end(), chosen.drifts.begin(), chosen.drifts.end());
  const ChannelView seen = view(system);
  Findings findings{system.route, chosen.found, system.horizon, chosen.limit};
  findings.errors = system.errors(chosen.modes);
  findings.peaks = system.peaks(chosen.modes);
  findings.shapes = seen.shapes(Eigen::all, kept);
  findings.drive = system.drive(kept, kept);
  findings.deviations = deviations;
  findings.offsets = system.offsets;
  if (loadings.size() > 0) findings.offsets = times(loadings, system.offsets);
  findings.offsets = offsets + deviations.asDiagonal() * findings.offsets;

  Eigen::ArrayXd left_out = Eigen::ArrayXd::Zero(deviations.size());
  for (int k = 0; k < system.order(); ++k) {
    if (std::ranges::count(kept, k) == 0)
      left_out += system.lasting_share(k) * seen.shapes.col(k).cwiseAbs2().array();
  }
  // Of an innovation, the modes take up a part at once, and the rest is noise on the measurement.
  const Eigen::ArrayXd innovations = seen.innovations;
  const Eigen::ArrayXd taken = (innovations * variances(findings.shapes, findings.drive)).sqrt();
  const Eigen::ArrayXd remainder = loadings.size() > 0
                                       ? variances(loadings, system.remainder)
                                       : system.remainder.diagonal().real().array().eval();
  findings.noise = ((innovations - taken).max(remainder).max(0.0) + left_out).min(1.0);
  findings.unexplained = (innovations + left_out).min(1.0).sum() /
                         std::max<Index>(1, (deviations.array() > 0).count());
  return findings;
}

#define SGOT_INSTANTIATE(S) \
  template Channels Channels::of(const Cleaned<S>&, LaggedProducts<S>&, const Matrix<S>&, int, int);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
