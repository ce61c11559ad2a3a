#include "estimation/subspace/free_decay.hpp"

#include <cmath>

#include "estimation/subspace/canonical.hpp"
#include "estimation/subspace/exponentials.hpp"
#include "estimation/subspace/residuals.hpp"

namespace sgot {
namespace {

// The subspace estimate keeps its phase over this many horizons. From there the record is taken in
// stretches that lengthen by a factor, so that each fit starts near its own optimum.
constexpr Index kFirstHorizons = 8, kLengthening = 4;
// Steps that would gain less chi-square than this are not taken: roughly, and in the end.
constexpr double kRoughGain = 30, kFinalGain = 0.02;
constexpr int kMostSteps = 25, kMostHalvings = 3, kMostAdded = 12, kMostSearches = 2;
constexpr double kFading = 1.5;  // the first quarter's energy over the last's
constexpr double kExactMargin = 100;
constexpr double kApart = 8;  // in radians over the record
// Over fewer e-foldings than the first a mode is a ramp, and than the second its rate is unseen.
constexpr double kRampChange = 0.03, kFaintChange = 0.3;
constexpr int kLeastLags = 24, kMostLags = 128;

template <class S>
class FreeDecay {
 public:
  FreeDecay(const Series<S>& series, const ModalSystem& start, Job& job)
      : series_(series), start_(start), job_(job) {}

  std::optional<ModalSystem> run() {
    Terms terms{start_.exponents};
    return follow_phases(terms) ? polish(terms) : std::nullopt;
  }

  // From terms that keep their phase over the whole record.
  std::optional<ModalSystem> polish(Terms terms) {
    const ExponentialProblem<S> whole = stretches(0, series_.samples(), terms);
    fit_ = std::nullopt;
    set_aside_ramps(terms, whole.longest());
    for (int added = 0, searches = 0; refine(whole, terms, kFinalGain, INFINITY);) {
      terms = fit_->terms;
      if (simplify(whole, terms)) continue;
      const Series<S> residuals = whole.residuals(*fit_);
      const auto transient =
          find_transient(residuals, fit_->precision, reach(), least_evidence(whole, 2));
      if (transient && added++ < kMostAdded && std::ranges::count(tried_, *transient) == 0) {
        tried_.push_back(*transient);
        add(terms, *transient);
        continue;
      }
      const int lags = std::clamp<int>(static_cast<int>(start_.horizon),
                                       kLeastLags / series_.channels(), kMostLags);
      if (is_white(residuals, fit_->precision, lags, job_)) return describe(whole);
      if (searches++ == kMostSearches || !add_overlooked(terms, residuals, lags)) break;
    }
    return std::nullopt;
  }

  bool follows_exactly() const {
    Terms terms{start_.exponents};
    set_aside_ramps(terms, series_.longest());
    const auto fit =
        stretches(0, series_.samples(), terms).solve(terms, std::vector<bool>(terms.modes()));
    const double rounding = series_.least_variance() + 1e-15 * series_.longest();
    return !fit || fit->noise.diagonal().real().maxCoeff() < kExactMargin * rounding;
  }

 private:
  // A mode that dies out within this many samples may be missing from the start.
  Index reach() const { return std::clamp<Index>(6 * start_.horizon, 128, 512); }

  ExponentialProblem<S> stretches(Index skipped, Index most, const Terms& terms) const {
    std::vector<Stretch> chosen;
    for (int trial = 0; trial < series_.trials(); ++trial) {
      const Index length = std::min(most, series_.length(trial) - skipped);
      if (length >= 2 * (terms.count() + 1))
        chosen.push_back({series_.bounds[trial] + skipped, length});
    }
    return {series_, std::move(chosen), job_};
  }

  // What a record that is plainly louder at first may add to the misfit, for the modes that the
  // start lacks.
  double allowance_for_fading() const {
    double early = 0, late = 0;
    for (int trial = 0; trial < series_.trials(); ++trial) {
      const Index count = series_.length(trial) / 4 * series_.channels();
      const S* const end = series_.values.data() + series_.bounds[trial + 1] * series_.channels();
      early += Eigen::Map<const Vector<S>>(&series_.values(0, series_.bounds[trial]), count)
                   .squaredNorm();
      late += Eigen::Map<const Vector<S>>(end - count, count).squaredNorm();
    }
    return early > kFading * late ? 1 + std::log(early / late) : 0;
  }

  // Also the quick way out for a driven system, whose modes explain no stretch as well as its past.
  bool follow_phases(Terms& terms) {
    skipped_ = std::min(2 * start_.horizon, series_.longest() / 4);
    const double predicted =
        allowance_for_fading() +
        log_determinant(square_root(start_.innovation, series_.least_variance())) /
            series_.channels();
    for (Index length =
             kFirstHorizons * std::max<Index>({start_.horizon, kLeastLags / 2, terms.count() / 2});
         ; length *= kLengthening) {
      const ExponentialProblem<S> part = stretches(skipped_, length, terms);
      Terms seen = terms;
      const std::vector<int> kept = set_aside_ramps(seen, part.longest());
      const double values = 1.0 * part.samples() * series_.channels();
      if (!refine(part, seen, kRoughGain, predicted + 0.05 + 4 * std::sqrt(2 / values)))
        return false;
      terms.exponents(kept) = fit_->terms.exponents;
      if (kLengthening * length >= series_.longest()) break;
    }
    skipped_ = 0;
    return true;
  }

  // Returns the modes that remain.
  static std::vector<int> set_aside_ramps(Terms& terms, Index length) {
    std::vector<int> kept;
    for (int k = 0; k < terms.modes(); ++k) {
      if (std::abs(terms.exponents[k]) * length > kRampChange) kept.push_back(k);
    }
    terms.has_ramp |= std::ssize(kept) < terms.modes();
    terms.exponents = terms.exponents(kept).eval();
    return kept;
  }

  // Leaves its result in `fit_`. Fails if the misfit has no prospect of getting below `limit`.
  bool refine(const ExponentialProblem<S>& problem, const Terms& terms, double least_gain,
              double limit) {
    std::vector<bool> movable;
    for (const Complex exponent : terms.exponents) {
      movable.push_back(skipped_ == 0 || (-exponent.real() * skipped_ < 1 &&
                                          std::abs(exponent) * problem.longest() > kFaintChange));
    }
    if (problem.stretches().empty() || !(fit_ = problem.solve(terms, movable))) return false;
    for (int round = 0; round < kMostSteps; ++round) {
      job_.checkpoint();
      const double expected = std::log(std::max(1e-9, 1 - fit_->gain / fit_->freedom));
      if (fit_->misfit + 3 * expected > limit) return false;
      if (fit_->gain < least_gain) return true;
      std::optional<ExponentialFit> next;
      for (int halvings = 0; halvings <= kMostHalvings; ++halvings) {
        next = problem.solve(stepped(std::ldexp(1.0, -2 * halvings), problem.longest()), movable);
        if (next && next->misfit < fit_->misfit) break;
        next.reset();
      }
      if (!next) break;
      fit_ = std::move(next);
    }
    return fit_->misfit <= limit;
  }

  // No step is longer than the width of its mode's peak, past which it is a guess.
  Terms stepped(double share, Index length) const {
    Terms terms = fit_->terms;
    for (int k = 0; k < terms.modes(); ++k) {
      Complex& exponent = terms.exponents[k];
      const int half = half_of_pair<S>(exponent);
      if (half < 0) {
        exponent = std::conj(terms.exponents[k - 1]);
        continue;
      }
      const double width = std::max(2.0 / length, std::abs(exponent.real()) / 2);
      Complex step = share * fit_->step[k] * std::min(1.0, width / std::abs(fit_->step[k]));
      if constexpr (kIsReal<S>) {
        const double frequency = exponent.imag(), room = std::numbers::pi - frequency;
        step.imag(half ? std::clamp(step.imag(), -frequency / 2, room / 2) : 0);
      }
      exponent += step;
    }
    return terms;
  }

  // What the best of all frequencies and decay rates gains on white noise in about 1% of records.
  double least_evidence(const ExponentialProblem<S>& problem, int parts) const {
    const double freedom = 1.0 * parts * series_.channels() * problem.stretches().size();
    const double searched = 2 * std::log(problem.longest());
    return series_.blur() * (freedom + std::sqrt(2 * freedom * searched) + searched + 4);
  }

  // Drops the term with the least evidence, or takes a mode that may be a ramp for one.
  bool simplify(const ExponentialProblem<S>& problem, Terms& terms) const {
    int weakest = -1;
    double least = 1;
    for (int k = 0; k < terms.modes(); ++k) {
      const int half = half_of_pair<S>(terms.exponents[k]), parts = half ? 2 : kParts<S>;
      const double share = parts * fit_->evidence[k] / least_evidence(problem, parts);
      if (half >= 0 && share < least) least = share, weakest = k;
    }
    for (int k = 0; k < terms.modes(); ++k) {
      const double change = std::abs(terms.exponents[k]) * problem.longest();
      const bool may_be_still = std::norm(terms.exponents[k]) < 9 * fit_->uncertainty(k, k).real();
      if (change < kRampChange || (change < 3 && may_be_still)) {
        terms.has_ramp = true;
        remove(terms, k);
        return true;
      }
    }
    if (weakest >= 0) {
      remove(terms, weakest);
    } else if (terms.has_ramp && fit_->evidence.tail(1)[0] < least_evidence(problem, 1) / 2) {
      terms.has_ramp = false;
    } else {
      return false;
    }
    return true;
  }

  // Modes that the start blurred or missed stand alone in the residuals. Those beside a fitted mode
  // are left out: they are how a driven one wanders, and enough of them would fit any record.
  bool add_overlooked(Terms& terms, const Series<S>& residuals, int lags) const {
    const int horizon = static_cast<int>(
        std::min<Index>(2 * lags, residuals.longest() / (6 * series_.channels() + 2)));
    if (horizon < 1) return false;
    LaggedProducts<S> products(residuals, job_);
    const ModalSystem left = CanonicalAnalysis<S>(products, horizon, 1, 1, job_).system(false);
    for (const Complex exponent : left.exponents) {
      const auto is_beside = [&](Complex known) {
        return std::abs(known.imag() - exponent.imag()) <
               kApart / residuals.longest() + 2 * std::abs(known.real());
      };
      if (std::ranges::any_of(fit_->terms.exponents, is_beside)) return false;
      if (half_of_pair<S>(exponent) >= 0) add(terms, exponent);
    }
    return left.order() > 0;
  }

  static void remove(Terms& terms, int mode) {
    const int half = half_of_pair<S>(terms.exponents[mode]);
    const int first = mode - (half < 0), count = half ? 2 : 1,
              after = terms.modes() - first - count;
    terms.exponents.segment(first, after) = terms.exponents.tail(after).eval();
    terms.exponents = terms.exponents.head(first + after).eval();
  }

  static void add(Terms& terms, Complex exponent) {
    Eigen::VectorXcd more(terms.modes() + 2);
    more << terms.exponents, exponent, std::conj(exponent);
    terms.exponents = more.head(terms.modes() + 1 + half_of_pair<S>(exponent));
  }

  ModalSystem describe(const ExponentialProblem<S>& problem) const {
    const Terms& terms = fit_->terms;
    const int modes = terms.modes(), channels = series_.channels();
    const double trials = static_cast<double>(problem.stretches().size());
    ModalSystem found(Route::kFreeDecay, channels, modes + terms.has_ramp);
    found.horizon = start_.horizon;
    found.innovation = fit_->noise;
    for (const Eigen::MatrixXcd& amplitudes : fit_->amplitudes) {
      found.offsets += amplitudes.row(modes).transpose() / trials;
    }
    for (int k = 0; k < modes; ++k) {
      // The trials share a shape, at their own sizes and phases.
      const Complex exponent = terms.exponents[k];
      const auto size_in = [&](const Eigen::MatrixXcd& each) { return each.row(k).squaredNorm(); };
      const Eigen::VectorXcd clearest =
          std::ranges::max_element(fit_->amplitudes, {}, size_in)->row(k).transpose();
      Eigen::VectorXcd shape = Eigen::VectorXcd::Zero(channels);
      double first = 0, power = 0;
      for (std::size_t trial = 0; trial < trials; ++trial) {
        const Eigen::VectorXcd own = fit_->amplitudes[trial].row(k).transpose();
        const Index length = problem.stretches()[trial].length;
        shape += own * own.dot(clearest);
        first += own.squaredNorm() / trials;
        power += own.squaredNorm() * mean_square(exponent, length) * length / problem.samples();
      }
      found.shapes.col(k) = std::sqrt(power) * shape.normalized();
      found.peaks[k] = std::sqrt(first / power);
      const int half = half_of_pair<S>(exponent);
      found.exponents[k] =
          kIsReal<S>
              ? exponent
              : Complex(exponent.real(), std::remainder(exponent.imag(), 2 * std::numbers::pi));
      const double spread = series_.blur();
      const double both = spread * fit_->uncertainty(k, k).real();
      const double excess = kIsReal<S> ? spread * fit_->uncertainty(k, k + half).real() : 0;
      found.errors[k] = {std::sqrt((both + excess) / 2),
                         std::sqrt(std::max(0.0, both - excess) / 2)};
    }
    if (terms.has_ramp) {
      found.exponents[modes] = found.errors[modes] = 0;
      found.shapes.col(modes) =
          fit_->amplitudes[0].row(modes + 1).transpose() * problem.longest() / std::sqrt(12);
    }
    if constexpr (kIsReal<S>) found.mirror_pairs();
    return found;
  }

  const Series<S>& series_;
  const ModalSystem& start_;
  Job& job_;
  Index skipped_ = 0;  // at the start of each trial, while the phases are followed
  std::optional<ExponentialFit> fit_;
  std::vector<Complex> tried_;
};

}  // namespace

template <class S>
std::optional<ModalSystem> fit_free_decay(const Series<S>& series, const ModalSystem& start,
                                          Job& job) {
  return FreeDecay<S>(series, start, job).run();
}

template <class S>
std::optional<ModalSystem> polish_free_decay(const Series<S>& series, const ModalSystem& start,
                                             Job& job) {
  return FreeDecay<S>(series, start, job).polish({start.exponents});
}

template <class S>
bool follows_exactly(const Series<S>& series, const ModalSystem& system, Job& job) {
  return FreeDecay<S>(series, system, job).follows_exactly();
}

#define SGOT_INSTANTIATE(S)                                                                       \
  template std::optional<ModalSystem> fit_free_decay(const Series<S>&, const ModalSystem&, Job&); \
  template std::optional<ModalSystem> polish_free_decay(const Series<S>&, const ModalSystem&,     \
                                                        Job&);                                    \
  template bool follows_exactly(const Series<S>&, const ModalSystem&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
