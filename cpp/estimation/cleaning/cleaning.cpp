#include "estimation/cleaning/cleaning.hpp"

#include <cmath>
#include <utility>

#include "estimation/cleaning/gaps.hpp"
#include "estimation/cleaning/spikes.hpp"
#include "support/simd.hpp"

namespace sgot {
namespace {

// Large spikes hide smaller ones, which the next round finds.
constexpr int kSpikeRounds = 4;
// Spikes are rare. More than this share are the signal itself, such as the steps of a value that is
// held between readings, where each one that is taken out makes the next look like a spike.
constexpr double kMostSpikes = 0.25;
// A grid this coarse is what the data is, as with counts or states, and not its rounding.
constexpr double kCoarsestStep = 0.05;

constexpr int kMostDecimals = 9, kValuesTested = 32;

// Samples as runs of whole samples, long enough that loops over them fill the lanes.
struct Runs {
  Index width, size, length = width * divide_up(64, width);

  template <class Action>
  void for_each(Action action) const {
    for (Index at = 0; at < size; at += length) action(at, std::min(length, size - at));
  }
  // Folds a value for each place in a run into one for each place in a sample.
  template <class Combine>
  Eigen::ArrayXd fold(Eigen::ArrayXd values, Combine combine) const {
    for (Index k = length - 1; k >= width; --k) {
      values[k - width] = combine(values[k - width], values[k]);
    }
    return values.head(width);
  }
  Eigen::ArrayXd filled(double value) const { return Eigen::ArrayXd::Constant(length, value); }
  Eigen::ArrayXd repeated(const Eigen::ArrayXd& values) const {
    return values.replicate(length / width, 1);
  }
};

constexpr auto kLesser = [](double a, double b) { return b < a ? b : a; };
constexpr auto kGreater = [](double a, double b) { return b > a ? b : a; };

// Of each real channel, leaving out NaN.
struct Extent {
  Eigen::ArrayXd least, greatest, count, mean_step, greatest_step;
};

void add_extent(const double* __restrict values, const double* __restrict before, Index size,
                double* __restrict least, double* __restrict greatest, double* __restrict count,
                double* __restrict travel, double* __restrict leap) {
  for (Index k = 0; k < size; ++k) {
    const double value = values[k], step = kGreater(0, std::abs(value - before[k]));
    least[k] = kLesser(least[k], value), greatest[k] = kGreater(greatest[k], value);
    count[k] += value == value ? 1 : 0;
    travel[k] += step, leap[k] = kGreater(leap[k], step);
  }
}

Extent measure(const double* values, const Runs& runs) {
  Eigen::ArrayXd least = runs.filled(kInfinity), greatest = -least;
  Eigen::ArrayXd count = runs.filled(0), travel = count, leap = count;
  const auto add = [&](const double* from, Index back, Index size) {
    add_extent(from, from - back, size, least.data(), greatest.data(), count.data(), travel.data(),
               leap.data());
  };
  add(values, 0, runs.width);
  Runs{runs.width, runs.size - runs.width}.for_each(
      [&](Index at, Index size) { add(values + runs.width + at, runs.width, size); });
  count = runs.fold(count, std::plus());
  return {runs.fold(least, kLesser), runs.fold(greatest, kGreater), count,
          runs.fold(travel, std::plus()) / count.max(1.0), runs.fold(leap, kGreater)};
}

void add_moments(const double* __restrict values, const double* __restrict centre,
                 const double* __restrict scale, Index size, double* __restrict sum,
                 double* __restrict squares) {
  for (Index k = 0; k < size; ++k) {
    const double moved = (values[k] - centre[k]) * scale[k], value = moved == moved ? moved : 0;
    sum[k] += value, squares[k] += value * value;
  }
}

// The largest power of ten that all of a channel's values are multiples of, or 0.
double decimal_step(const double* values, Index step, Index samples, double error) {
  double scale = 1;
  for (int decimals = 0; decimals <= kMostDecimals && error * scale < 0.02; ++decimals) {
    Index t = 0;
    for (; t < samples; t += 1 + samples / kValuesTested) {
      const double scaled = values[t * step] * scale;
      if (std::abs(scaled - std::round(scaled)) > error * scale) break;
    }
    if (t >= samples) return 1 / scale;
    scale *= 10;
  }
  return 0;
}

template <class S>
void standardise(const Record<S>& record, const double* values, const Runs& runs,
                 const Extent& extent, Cleaned<S>& out) {
  const Index samples = runs.size / runs.width;
  const auto is_seen = extent.count > 0;
  const Eigen::ArrayXd peak = is_seen.select(extent.greatest.max(-extent.least), 0);
  // The moments are taken in units of the range, so that no square overflows or underflows.
  const Eigen::ArrayXd range = is_seen.select(extent.greatest / 2 - extent.least / 2, 0);
  Eigen::ArrayXd centre = is_seen.select(extent.least + range, 0);
  Eigen::ArrayXd scale = (range > 1e-300).select(range.inverse(), 0);
  Eigen::ArrayXd centres = runs.repeated(centre), scales = runs.repeated(scale);
  Eigen::ArrayXd sum = runs.filled(0), squares = sum;
  runs.for_each([&](Index at, Index size) {
    add_moments(values + at, centres.data(), scales.data(), size, sum.data(), squares.data());
  });
  const Eigen::ArrayXd mean = runs.fold(sum, std::plus()) / extent.count.max(1.0);
  const Eigen::ArrayXd spread =
      range *
      (runs.fold(squares, std::plus()) / extent.count.max(1.0) - mean.square()).max(0.0).sqrt();
  centre += range * mean;

  out.offsets = Eigen::Map<const Vector<S>>(reinterpret_cast<S*>(centre.data()), record.channels);
  out.deviations = out.steps = Eigen::VectorXd::Zero(record.channels);
  out.series.resolution = record.resolution;
  for (int channel = 0; channel < record.channels; ++channel) {
    const int first = channel * kParts<S>, last = first + kParts<S> - 1;
    const double deviation = kIsReal<S> ? spread[first] : std::hypot(spread[first], spread[last]);
    const double error = record.rounding * std::max(peak[first], peak[last]);
    const bool varies = deviation > std::max(error, 1e-300);
    scale[first] = scale[last] = varies ? 1 / deviation : 0;
    if (!varies) continue;
    out.deviations[channel] = deviation;
    out.series.resolution = std::max(out.series.resolution, resolution_of(error, deviation));
    const double step = decimal_step(values + first, runs.width, samples, 2 * error) / deviation;
    out.steps[channel] = step < kCoarsestStep ? step : 0;
  }
  centres = runs.repeated(centre), scales = runs.repeated(scale);
  out.series.values.resize(record.channels, samples);
  double* const target = reinterpret_cast<double*>(out.series.values.data());
  runs.for_each([&](Index at, Index size) {
    Eigen::Map<Eigen::ArrayXd>(target + at, size) =
        (Eigen::Map<const Eigen::ArrayXd>(values + at, size) - centres.head(size)) *
        scales.head(size);
  });
}

// An extreme value that often makes a spike is a logger's mark, also where the marks crowd. One
// that seldom does is a level of a coarse converter.
void add_marks(const double* values, const Runs& runs, Index channel, double extreme,
               std::vector<Index>& places) {
  const auto is_mark = [&](Index place) {
    return place % runs.width == channel && values[place] == extreme;
  };
  const Index spikes = std::ranges::count_if(places, is_mark);
  if (spikes < 2) return;
  const std::size_t known = places.size();
  for (Index place = channel; place < runs.size; place += runs.width) {
    if (values[place] == extreme) places.push_back(place);
  }
  if (places.size() - known > 3 * static_cast<std::size_t>(spikes)) places.resize(known);
}

template <class S>
[[noreturn]] void refuse_infinity(const Record<S>& record) {
  Index k = 0;
  while (!std::isinf(std::real(record.samples[k])) && !std::isinf(std::imag(record.samples[k])))
    ++k;
  throw BadRecord{"has inf at " + record.place(k)};
}

}  // namespace

template <class S>
Cleaned<S> clean(const Record<S>& record, int watched, Job& job) {
  const Index width = record.channels * kParts<S>, samples = record.bounds.back();
  const Runs runs{width, width * samples};
  const double* values = reinterpret_cast<const double*>(record.samples);
  Extent extent = measure(values, runs);
  if ((extent.greatest == kInfinity || extent.least == -kInfinity).any()) refuse_infinity(record);
  if ((extent.count == 0).all()) throw BadRecord{"is all NaN"};
  if ((extent.greatest <= 0 && extent.least >= 0).all()) throw BadRecord{"is all zeros"};

  Cleaned<S> out;
  out.missing = (runs.size - static_cast<Index>(extent.count.sum())) / kParts<S>;
  const double* const recorded = values;
  Eigen::ArrayXd spikes_allowed = kMostSpikes * extent.count;
  std::vector<double> edited;
  for (int round = 0; round < kSpikeRounds; ++round) {
    std::vector<Index> places;
    for (Index k = 0; k < watched * kParts<S>; ++k) {
      if (spikes_allowed[k] < 0) continue;
      if (!may_hold_spikes(extent.mean_step[k], extent.greatest_step[k])) continue;
      for (const Index t : find_spikes(values + k, width, record.bounds, extent.mean_step[k])) {
        places.push_back(t * width + k);
        // A logger's marks do not count, since there can be any number of them.
        const double value = values[places.back()];
        spikes_allowed[k] -= value != extent.least[k] && value != extent.greatest[k];
      }
      for (const double extreme : {extent.least[k], extent.greatest[k]}) {
        add_marks(values, runs, k, extreme, places);
      }
    }
    if (places.empty()) break;
    if (edited.empty()) edited.assign(values, values + runs.size);
    for (const Index place : places) out.spikes += !std::isnan(std::exchange(edited[place], NAN));
    for (Index k = 0; k < width; ++k) {
      for (Index place = k; spikes_allowed[k] < 0 && place < runs.size; place += width) {
        out.spikes -= std::isnan(edited[place]) && !std::isnan(recorded[place]);
        edited[place] = recorded[place];
      }
    }
    values = edited.data();
    extent = measure(values, runs);
  }

  standardise(record, values, runs, extent, out);
  out.series.bounds.assign(record.bounds.begin(), record.bounds.end());
  out.series.outputs = record.channels;
  if (extent.count.sum() < runs.size) {
    for (int channel = 0; channel < record.channels; ++channel) {
      if (out.deviations[channel] == 0) out.series.values.row(channel).setZero();
    }
    try {
      close_gaps(out.series, out.deviations, job);
    } catch (const BadRecord&) {
      if (out.missing > 0) throw;
      // The record is complete, so what was taken for spikes was most of its signal.
      return clean(record, 0, job);
    }
  }
  return out;
}

#define SGOT_INSTANTIATE(S) template Cleaned<S> clean(const Record<S>&, int, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
