// Where finished distances go.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "support/job.hpp"

namespace sgot {

// Infinity marks a pair that has no distance yet, or none of interest.
struct Distances {
  int blend;
  std::span<const Index> rows, columns;
  const double* values;
  std::ptrdiff_t row_step;
};

// Threads store distinct pairs at the same time.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void store(const Distances& distances) = 0;
  // Writes for each column the distance past which the pair is of no interest, if there is one.
  virtual bool write_cutoffs(Index, std::span<const Index>, double*) const { return false; }
};

// An array of float or double, indexed [blend][row][column] with steps in elements.
struct OutputArray {
  void* data;
  bool single_precision;
  std::ptrdiff_t blend_step, row_step, column_step;
};

class MatrixSink final : public Sink {
 public:
  enum Form {
    kPlain,
    kMirrored,   // each pair is written on both sides of the diagonal
    kCondensed,  // the upper triangle of `size` rows, flat along column_step
  };

  MatrixSink(OutputArray out, Form form, Index size) : out_(out), form_(form), size_(size) {}
  void store(const Distances& distances) override;

 private:
  template <class Real>
  void write(const Distances& distances) const;

  OutputArray out_;
  Form form_;
  Index size_;
};

// Keeps each query's k nearest. Ties go to the lower index, so the order of arrival is immaterial.
class NeighbourSink final : public Sink {
 public:
  NeighbourSink(Index queries, Index k, bool rows_are_queries, bool columns_are_queries);
  void store(const Distances& distances) override;
  bool write_cutoffs(Index row, std::span<const Index> columns, double* out) const override;

  // Writes (queries, k) arrays, nearest first.
  void finish(double* distances, Index* indices);

 private:
  using Neighbour = std::pair<double, Index>;

  double cutoff(Index query) const { return cutoffs_[query].load(std::memory_order_relaxed); }
  void offer(Index query, Neighbour candidate);

  Index k_;
  bool rows_are_queries_, columns_are_queries_;
  std::vector<Neighbour> heaps_;
  std::vector<std::atomic<double>> cutoffs_;
  std::mutex locks_[256];
};

}  // namespace sgot
