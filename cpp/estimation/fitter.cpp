#include "estimation/fitter.hpp"

#include "packing/folding.hpp"

namespace sgot {

template <class S>
Fitter<S>::Fitter(const FitSettings& settings, Job& job) : settings_(settings), job_(job) {
  if (settings.fourier) features_.emplace(*settings.fourier);
}

template <class S>
std::shared_ptr<const Operator> Fitter<S>::fit(const Record<S>& record, double pace,
                                               Overlap<S>& overlap) {
  Estimate estimate = this->estimate(record, pace, overlap);
  for (Complex& value : estimate.exponents) value /= settings_.dt;

  RawSpectra raw;
  raw.count = 1;
  raw.dim = static_cast<int>(estimate.right.rows());
  raw.rank = static_cast<int>(estimate.right.cols());
  raw.eigenvalues = estimate.exponents.data();
  raw.weights = estimate.masses.size() > 0 ? estimate.masses.data() : nullptr;
  raw.right = {estimate.right.data(), 0, 1, raw.dim};
  raw.left = {estimate.left.data(), 0, 1, raw.dim};
  raw.dt = &settings_.dt;
  raw.epsilon = kEpsilon;
  try {
    draft_.read(raw, 0);
  } catch (const BadItem& error) {
    throw BadRecord{"gives a fit whose " + error.argument + " " + error.cause};
  }
  Operator packed = fold(draft_, settings_.dt);
  packed.findings = std::move(estimate.findings);
  return std::make_shared<const Operator>(std::move(packed));
}

template <class S>
Estimate Fitter<S>::estimate(const Record<S>& record, double pace, Overlap<S>& overlap) {
  try {
    if constexpr (kIsReal<S>) {
      if (features_)
        return estimate_in_features(record, lift(record, *features_, room_, job_), settings_, job_);
    }
    return settings_.identifies
               ? estimate_by_identification(record, pace, settings_, overlap, job_)
               : estimate_by_regression(record, std::min(1.0, pace), settings_, job_);
  } catch (const NoSpectrum&) {
    throw BadRecord{
        "gives a defective fit, which has no spectrum; a huge jump at its end can do that"};
  }
}

template class Fitter<double>;
template class Fitter<Complex>;

}  // namespace sgot
