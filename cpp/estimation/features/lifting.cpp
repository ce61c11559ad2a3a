#include "estimation/features/lifting.hpp"

#include "estimation/hermitian.hpp"
#include "estimation/subspace/components.hpp"

namespace sgot {
namespace {

constexpr Index kChunkStates = 256;         // their features stay in the second-level cache
constexpr Index kMostKeptValues = 1 << 22;  // more features than this are computed anew each time
// The search has this many directions beyond those wanted, as a share, so that it converges fast.
constexpr double kSpareDirections = 0.5;
// Chance blurs the faint components of a few states more than a further sweep would sharpen them.
constexpr int kSweepsOfFew = 2, kSweepsOfMany = 3;
constexpr Index kManyStates = 400;
constexpr double kFeatureRounding = std::numeric_limits<float>::epsilon();
// Ridges on correlations. The first is near the rounding of doubles, and the second keeps that of
// singles far below the faintest component.
constexpr double kBasisRidge = 1e-13, kWhiteningRidge = 1e-9;

using SingleRow = Eigen::Array<float, 1, Eigen::Dynamic>;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

// Rows of singles as columns of doubles, which is how they lie in memory.
Eigen::MatrixXd widened(const SingleRows& rows, Index first, Index count) {
  return Eigen::Map<const Eigen::MatrixXf>(&rows(first, 0), rows.cols(), count).cast<double>();
}

// The matrix that makes variables with these products uncorrelated, each with the earlier ones.
Eigen::MatrixXd whitener_of(const Eigen::MatrixXd& products, double ridge) {
  const Eigen::ArrayXd squares = products.diagonal();
  const Eigen::VectorXd scales = (squares > 0).select(squares.rsqrt(), 0);
  Eigen::MatrixXd whitener = scales.asDiagonal();
  divide_by_root(square_root<double>(scales.asDiagonal() * products * scales.asDiagonal(), ridge),
                 whitener);
  return whitener;
}

Eigen::MatrixXd square_of(const Eigen::MatrixXd& columns) {
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(columns.rows(), columns.rows());
  add_square<double>(sum, columns);
  sum.triangularView<Eigen::StrictlyUpper>() = sum.transpose();
  return sum;
}

class Lifting {
 public:
  Lifting(const Record<double>& record, const FourierFeatures& features, SingleRows& room, Job& job)
      : features_(features),
        room_(room),
        job_(job),
        record_(clean(record, 0, job)),
        rounding_(std::max(record.rounding, kFeatureRounding)),
        series_{{}, {0}, 0, std::max(record.resolution, 8 * kFeatureRounding)} {
    list_windows();
    most_ = most_features(series_.places(3));
    const int searched = static_cast<int>(std::ceil((1 + kSpareDirections) * most_));
    directions_ = std::min<Index>(round_up(searched, kSinglePadding), features.width());
    is_kept_ = states() * features.width() <= kMostKeptValues;
    const Index rows = is_kept_ ? padded(states()) : kChunkStates;
    if (room.rows() < rows) room.resize(rows, features.width());
  }

  Lifted run() && {
    measure_features();
    Eigen::MatrixXd echoes = sweep(nullptr);
    SingleRows basis(features_.width(), directions_);
    const int sweeps = states() < kManyStates ? kSweepsOfFew : kSweepsOfMany;
    for (int done = 1; done < sweeps; ++done) {
      Eigen::Map<Eigen::MatrixXf>(basis.data(), basis.cols(), basis.rows()) =
          times(whitener_of(square_of(echoes), kBasisRidge), echoes).cast<float>();
      echoes = sweep(&basis);
    }
    return describe(principal_components(echoes));
  }

 private:
  Index states() const { return std::ssize(firsts_); }
  static Index padded(Index count) { return divide_up(count, kSinglePadding) * kSinglePadding; }

  void list_windows() {
    const Series<double>& samples = record_.series;
    for (int trial = 0; trial < samples.trials(); ++trial) {
      const Index end = samples.bounds[trial + 1] - features_.span() + 1;
      for (Index first = samples.bounds[trial]; first < end; ++first) firsts_.push_back(first);
      if (states() > series_.bounds.back()) series_.bounds.push_back(states());
    }
    require_steps(series_, features_.span());
  }

  // Calls action(first state, count, row of the room) for each chunk of the states.
  template <class Action>
  void for_each_chunk(bool evaluates, Action action) {
    for (Index first = 0; first < states(); first += kChunkStates) {
      const Index count = std::min(kChunkStates, states() - first), row = is_kept_ ? first : 0;
      if (evaluates) {
        features_.evaluate(record_, std::span(firsts_).subspan(first, count), &room_(row, 0));
      }
      action(first, count, row);
      job_.checkpoint();
    }
  }

  void measure_features() {
    const Index width = features_.width();
    SingleRow origin, moved(width), sum(width), squares(width);
    Row total = Row::Zero(width), total_squares = total;
    for_each_chunk(true, [&](Index first, Index count, Index row) {
      // About a typical state, so that the sums keep the digits of a feature that barely moves.
      if (first == 0) {
        origin.setZero(width);
        for (Index k = 0; k < count; ++k) origin += room_.row(k) - room_.row(0);
        origin = room_.row(0) + origin / static_cast<float>(count);
      }
      sum.setZero(), squares.setZero();
      for (Index k = 0; k < count; ++k) {
        moved = room_.row(row + k) - origin;
        sum += moved, squares += moved.square();
      }
      total += sum.cast<double>(), total_squares += squares.cast<double>();
    });
    const Row shift = total / states();
    deviations_ = (total_squares / states() - shift.square()).max(0.0).sqrt();
    deviations_ = (deviations_ > rounding_).select(deviations_, 0);
    deviations_.tail(width - features_.count()).setZero();
    means_ = origin + shift.cast<float>();
    scales_ = (deviations_ > 0).select(deviations_.inverse(), 0).cast<float>();
  }

  // Keeps the states' coordinates along the directions. Returns, in a column for each feature, its
  // products with those coordinates.
  //
  // Without a basis, the directions are the first features, which are as random as any. A start
  // that depended on the states' order would set a record apart from a shifted copy of it.
  Eigen::MatrixXd sweep(const SingleRows* basis) {
    const bool is_raw = !is_kept_ || !basis;
    coordinates_.resize(padded(states()), directions_);
    Eigen::MatrixXd echoes = Eigen::MatrixXd::Zero(directions_, features_.width());
    Eigen::MatrixXf part(directions_, features_.width());
    for_each_chunk(!is_kept_, [&](Index first, Index count, Index row) {
      for (Index k = row; is_raw && k < row + count; ++k) {
        room_.row(k) = (room_.row(k) - means_) * scales_;
      }
      float* const along = &coordinates_(first, 0);
      if (basis) {
        multiply_singles(SingleView::of_rows(room_, row, padded(count)), basis->data(), directions_,
                         along);
      } else {
        coordinates_.middleRows(first, count) = room_.block(row, 0, count, directions_);
      }
      multiply_singles(SingleView::of_rows(room_, row, count).transposed(), along, directions_,
                       part.data());
      echoes += part.cast<double>();
    });
    return echoes;
  }

  // Puts them into the series, and returns the features' loadings on them.
  Eigen::MatrixXd principal_components(const Eigen::MatrixXd& echoes) {
    Eigen::MatrixXd products = Eigen::MatrixXd::Zero(directions_, directions_);
    for_each_chunk(false, [&](Index first, Index count, Index) {
      add_square<double>(products, widened(coordinates_, first, count));
    });
    const Eigen::MatrixXd whitener = whitener_of(products, kWhiteningRidge);
    const HermitianEigen<double> principal(
        times_adjoint(times(whitener, square_of(echoes)), whitener));
    const int most = std::min(most_, features_.count());
    energies_ = principal.values(Eigen::VectorXi::LinSpaced(most, 0, most - 1));
    const double total = static_cast<double>(states() * (deviations_ > 0).count());
    const double least =
        std::max(series_.least_variance() * total, kFaintestFeature * energies_[0]);
    const int count = std::max<int>(1, (energies_ > least).count());
    energies_ = energies_.head(count).max(std::numeric_limits<double>::min()).eval();
    // Scaled so that the components have about the variance of one feature, as in `project`.
    energies_ /= features_.count();

    const Eigen::MatrixXd readers = adjoint_times(whitener, principal.leading_vectors(count)) *
                                    energies_.sqrt().matrix().asDiagonal();
    series_.values.resize(count, states());
    series_.outputs = count;
    for_each_chunk(false, [&](Index first, Index size, Index) {
      series_.values.middleCols(first, size) =
          adjoint_times(readers, widened(coordinates_, first, size));
    });
    return adjoint_times(echoes.leftCols(features_.count()), readers) *
           energies_.inverse().matrix().asDiagonal();
  }

  Lifted describe(const Eigen::MatrixXd& feature_loadings) {
    const int count = features_.count(), channels = record_.series.channels();
    Eigen::MatrixXd newest(channels, states());
    for (Index k = 0; k < states(); ++k) {
      newest.col(k) = record_.series.values.col(firsts_[k] + features_.span() - 1);
    }
    const Eigen::VectorXd mean = sum_of_columns(newest.data(), channels, states()) / states();

    Lifted lifted{{{}, {}, {}, {}, record_.missing}, {count + channels, series_.outputs}};
    lifted.loadings.topRows(count) = feature_loadings;
    lifted.loadings.bottomRows(channels) =
        times_adjoint(newest, series_.values) * energies_.inverse().matrix().asDiagonal();
    const auto joined = [&](const Row& of_features, const Eigen::VectorXd& of_channels) {
      Eigen::VectorXd both(count + channels);
      both.head(count) = of_features.head(count), both.tail(channels) = of_channels;
      return both;
    };
    Cleaned<double>& cleaned = lifted.cleaned;
    cleaned.offsets =
        joined(means_.cast<double>(), record_.offsets + record_.deviations.cwiseProduct(mean));
    cleaned.deviations = joined(deviations_, record_.deviations);
    cleaned.steps = joined(Row::Zero(count), record_.steps);
    for (const double deviation : deviations_) {
      series_.resolution = std::max(series_.resolution, resolution_of(rounding_, deviation));
    }
    cleaned.series = std::move(series_);
    return lifted;
  }

  const FourierFeatures& features_;
  SingleRows& room_;
  Job& job_;
  const Cleaned<double> record_;
  const double rounding_;
  Series<double> series_;
  std::vector<Index> firsts_;  // the first sample of each state's window
  int most_;
  Index directions_;
  bool is_kept_;
  SingleRow means_, scales_;
  Row deviations_;
  SingleRows coordinates_;
  Eigen::ArrayXd energies_;  // of the components
};

}  // namespace

Lifted lift(const Record<double>& record, const FourierFeatures& features, SingleRows& room,
            Job& job) {
  return Lifting(record, features, room, job).run();
}

}  // namespace sgot
