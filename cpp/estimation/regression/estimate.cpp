#include <algorithm>
#include <cmath>

#include "estimation/estimators.hpp"
#include "estimation/regression/regression.hpp"

namespace sgot {
namespace {

// The samples, or a rescaled copy in `spare` if products of them could overflow or underflow.
template <class S>
const S* in_safe_range(const Record<S>& record, Vector<S>& spare) {
  const Eigen::Map<const Vector<S>> values(record.samples, record.bounds.back() * record.channels);
  if (const double energy = values.squaredNorm(); energy > 1e-60 && energy < 1e60) {
    return values.data();
  }
  for (Index k = 0; k < values.size(); ++k) {
    if (!std::isfinite(std::abs(values[k])))
      throw BadRecord{"has NaN or inf at " + record.place(k)};
  }
  const double largest = values.cwiseAbs().maxCoeff();
  if (largest == 0) throw BadRecord{"is all zeros"};
  spare = values.unaryExpr([&](S value) { return value / largest; });
  return spare.data();
}

}  // namespace

template <class S>
Estimate estimate_by_regression(const Record<S>& given, double bandwidth,
                                const FitSettings& settings, Job& job) {
  Record<S> record = given;
  Matrix<S> scaled;
  if (!settings.scales.empty()) {
    const Eigen::Map<const Eigen::VectorXd> scales(settings.scales.data(), record.channels);
    scaled = scales.cwiseInverse().asDiagonal() *
             Eigen::Map<const Matrix<S>>(given.samples, given.channels, given.bounds.back());
    record.samples = scaled.data();
  }
  Vector<S> rescaled;
  const Embedding<S> embedding{in_safe_range(record, rescaled), record.bounds, record.channels,
                               settings.window, settings.window == 1 ? 1 : settings.stride};
  const RegressionSettings regression{settings.rank, settings.ridge, record.resolution, bandwidth,
                                      settings.stride};
  Modes modes = find_modes(regress(embedding, regression, job), record.resolution);
  if (modes.multipliers.size() == 0) {
    throw BadRecord{"has no dynamics to fit: no sample says anything about the next"};
  }
  return {exponents_of(modes.multipliers), std::move(modes.right), std::move(modes.left), {}, {}};
}

#define SGOT_INSTANTIATE(S) \
  template Estimate estimate_by_regression(const Record<S>&, double, const FitSettings&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
