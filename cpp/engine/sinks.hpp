// Where finished distances go.
#pragma once

#include <span>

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
  // Writes for each index the distance past which its pairs are of no interest to it, if the sink
  // has such cutoffs.
  virtual bool write_cutoffs(std::span<const Index>, double*) const { return false; }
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

// For paired jobs, whose tiles hold one value for each row. It writes [blend][row].
class PairedSink final : public Sink {
 public:
  PairedSink(double* out, Index size) : out_(out), size_(size) {}
  void store(const Distances& tile) override {
    for (std::size_t k = 0; k < tile.rows.size(); ++k) {
      out_[tile.blend * size_ + tile.rows[k]] = tile.values[k];
    }
  }

 private:
  double* out_;
  Index size_;
};

}  // namespace sgot
