#include "estimation/cleaning/gaps.hpp"

#include <cmath>
#include <random>

#include "estimation/cleaning/cleaning.hpp"
#include "estimation/lagged_products.hpp"

namespace sgot {
namespace {

// Values drawn for a longer gap say little about the system, and blur the phases of its modes.
constexpr Index kLongestFilled = 16;
// Channels are filled in groups, from an autoregression on about this many earlier values.
constexpr int kGroupChannels = 12, kRegressors = 48, kSamplesPerRegressor = 8;
constexpr int kMostRounds = 60;
constexpr double kOvershoot = 10;  // of a drawn value over the largest recorded one
// Past the first share of missing values, a channel's draws would be more of a guess than what the
// others show. Past the second, so would the whole record.
constexpr double kSparseShare = 0.4, kMostFilled = 0.6;
constexpr Index kEnoughPerChannel = 100;
// Past this share, the autoregression starts short. A long one would learn the pattern of the
// holes.
constexpr double kManyHoles = 0.1;
// Even without noise, a drawn value is no nearer to the truth than this.
constexpr double kDrawnResolution = 1e-5;
constexpr double kSettledChange = 2e-3;  // of the logarithm of the innovations' variance

template <class S>
bool is_missing(S value) {
  return value != value;
}

// Marks the samples in long runs of `is_lost`, and in any such run at the end of a trial.
template <class IsLost>
void mark_runs(std::span<const Index> bounds, bool trims, IsLost is_lost, std::vector<bool>& cut) {
  for (std::size_t k = 0; k + 1 < bounds.size(); ++k) {
    for (Index t = bounds[k]; t < bounds[k + 1]; ++t) {
      const Index first = t;
      while (t < bounds[k + 1] && is_lost(t)) ++t;
      if (t - first > kLongestFilled || (trims && (first == bounds[k] || t == bounds[k + 1]))) {
        std::fill(cut.begin() + first, cut.begin() + t, true);
      }
    }
  }
}

template <class S>
void split_at_long_gaps(Series<S>& series, const std::vector<int>& live) {
  std::vector<bool> cut(series.samples());
  const auto all_are_lost = [&](Index t) {
    return std::ranges::all_of(live, [&](int k) { return is_missing(series.values(k, t)); });
  };
  mark_runs(series.bounds, true, all_are_lost, cut);
  // A gap in one channel is cut from all, unless that would leave next to nothing.
  std::vector<bool> wider = cut;
  for (const int k : live) {
    mark_runs(
        series.bounds, false, [&](Index t) { return is_missing(series.values(k, t)); }, wider);
  }
  const Index whole = std::count(cut.begin(), cut.end(), false),
              common = std::count(wider.begin(), wider.end(), false);
  if (2 * common >= whole || common >= kEnoughPerChannel * std::ssize(live)) cut = wider;

  std::vector<Index> bounds{0};
  Index kept = 0;
  for (int trial = 0; trial < series.trials(); ++trial) {
    for (Index t = series.bounds[trial]; t <= series.bounds[trial + 1]; ++t) {
      if (t < series.bounds[trial + 1] && !cut[t]) {
        series.values.col(kept++) = series.values.col(t);
      } else if (kept > bounds.back()) {
        bounds.push_back(kept);
      }
    }
  }
  series.values.conservativeResize(Eigen::NoChange, kept);
  series.bounds = std::move(bounds);
}

// Draws the missing values from an autoregression, refits that to the filled series, and repeats.
//
// Their best estimates would be smoother than real samples, which a long record shows as modes that
// are not there. Draws have the right covariances. They are the same on every run.
template <class S>
class Imputation {
 public:
  Imputation(Series<S>& series, Job& job) : series_(series), job_(job) {
    for (Index k = 0; k < series.values.size(); ++k) {
      if (is_missing(series.values(k))) holes_.push_back(k), series.values(k) = 0;
    }
    largest_ = kOvershoot * series.values.cwiseAbs().maxCoeff();
    span_ = 1 + kRegressors / series.channels();
    while (span_ > 1 &&
           series.places(span_) < kSamplesPerRegressor * (span_ - 1) * series.channels()) {
      --span_;
    }
    for (Index last = 0, first = 0; last < std::ssize(holes_); ++last) {
      while (holes_[last] - holes_[first] >= span_ * series.channels()) ++first;
      band_ = std::max(band_, last - first + 1);
    }
  }

  void run() {
    const int longest = span_;
    for (span_ = 2; std::ssize(holes_) > kManyHoles * series_.values.size() && span_ < longest;
         span_ *= 2) {
      settle(kMostRounds / 10);
    }
    span_ = longest;
    settle(kMostRounds);
  }

 private:
  void settle(int rounds) {
    double before = INFINITY;
    for (int round = 0; round < rounds && !holes_.empty(); ++round) {
      const Matrix<S> root =
          square_root(LaggedProducts<S>(series_, job_).covariance(span_), series_.least_variance());
      const double now = 2 * root.diagonal().tail(series_.channels()).real().array().log().mean();
      if (std::abs(before - now) < kSettledChange) return;
      before = now;
      // Column k of this turns a span's samples into the innovation of its kth value.
      Matrix<S> filters = Matrix<S>::Identity(root.rows(), root.rows());
      divide_by_adjoint_root(root, filters);
      draw(filters);
      job_.checkpoint();
    }
  }

  // Moves the values in the holes so that the innovations come closest to random ones.
  void draw(const Matrix<S>& filters) {
    const int channels = series_.channels();
    const Index count = std::ssize(holes_);
    Matrix<S> normal = Matrix<S>::Zero(band_, count);
    Vector<S> change = Vector<S>::Zero(count), weights(band_);
    std::minstd_rand random;
    Index first = 0, end = 0;  // of the holes that an innovation depends on
    for (int trial = 0; trial < series_.trials(); ++trial) {
      for (Index t = series_.bounds[trial]; t < series_.bounds[trial + 1]; ++t) {
        const Index start = std::max(series_.bounds[trial], t + 1 - span_) * channels;
        while (first < count && holes_[first] < start) ++first;
        while (end < count && holes_[end] < (t + 1) * channels) ++end;
        const Index size = (t + 1) * channels - start, held = end - first;
        const Eigen::Map<const Vector<S>> values(series_.values.data() + start, size);
        for (Index column = size - channels; held > 0 && column < size; ++column) {
          const S shock = random() > random.max() / 2 ? 1 : -1;
          const S error = shock - filters.col(column).head(size).dot(values);
          for (Index k = 0; k < held; ++k) weights[k] = filters(holes_[first + k] - start, column);
          change.segment(first, held) += error * weights.head(held);
          for (Index k = 0; k < held; ++k) {
            normal.col(first + k).head(held - k) +=
                Eigen::numext::conj(weights[k]) * weights.segment(k, held - k);
          }
        }
      }
    }
    // Keeps rounding from making the matrix indefinite where clean data has long gaps.
    normal.row(0) *= 1 + 1e-13;
    solve_banded(std::move(normal), change);
    for (Index k = 0; k < count; ++k) {
      // An autoregression fitted to a few clean samples can extrapolate without bound.
      S& value = series_.values(holes_[k]);
      if (std::abs(value + change[k]) <= largest_) value += change[k];
    }
  }

  Series<S>& series_;
  Job& job_;
  std::vector<Index> holes_;  // as places among the values
  int span_;
  Index band_ = 0;
  double largest_;  // of a drawn value
};

}  // namespace

template <class S>
void close_gaps(Series<S>& series, Eigen::VectorXd& deviations, Job& job) {
  std::vector<int> live;
  for (int channel = 0; channel < series.channels(); ++channel) {
    if (deviations[channel] > 0) live.push_back(channel);
  }
  if (live.empty()) return;
  split_at_long_gaps(series, live);
  const auto lost = [&](int k) {
    return 1.0 * series.values.row(k).unaryExpr(&is_missing<S>).count() / series.samples();
  };
  const auto is_sparse = [&](int k) { return lost(k) > kSparseShare; };
  if (!std::ranges::all_of(live, is_sparse)) {
    std::erase_if(live, [&](int k) {
      if (!is_sparse(k)) return false;
      series.values.row(k).setZero(), deviations[k] = 0;
      return true;
    });
  }
  for (const int k : live) series.filled += lost(k) / live.size();
  if (series.filled > kMostFilled) {
    throw BadRecord{
        "has too many missing values: " + std::to_string(std::lround(100 * series.filled)) +
        "% lie in short gaps, and at most " + std::to_string(std::lround(100 * kMostFilled)) +
        "% can be filled"};
  }
  const Index groups = divide_up(std::ssize(live), kGroupChannels);
  for (Index group = 0; group < groups; ++group) {
    const std::vector<int> members(live.begin() + group * std::ssize(live) / groups,
                                   live.begin() + (group + 1) * std::ssize(live) / groups);
    Series<S> part{series.values(members, Eigen::all), series.bounds,
                   static_cast<int>(members.size()), series.resolution};
    Imputation<S>(part, job).run();
    series.values(members, Eigen::all) = part.values;
  }
  if (series.filled > 0) series.resolution = std::max(series.resolution, kDrawnResolution);
}

#define SGOT_INSTANTIATE(S) template void close_gaps(Series<S>&, Eigen::VectorXd&, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
