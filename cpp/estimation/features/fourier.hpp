// Evaluates Gaussian features, in single precision.
#pragma once

#include <span>

#include "estimation/cleaning/cleaning.hpp"
#include "estimation/features/fourier_map.hpp"
#include "estimation/features/single_products.hpp"

namespace sgot {

class FourierFeatures {
 public:
  explicit FourierFeatures(const FourierMap& map);

  int count() const { return map_.count(); }
  Index width() const { return turns_.cols(); }  // the count, padded
  Index span() const { return Index{map_.window - 1} * map_.stride + 1; }

  // Fills a row of `out` for each window that begins at one of `firsts`. What lands in the padding,
  // of the rows as of the columns, is finite but means nothing.
  void evaluate(const Cleaned<double>& record, std::span<const Index> firsts, float* out) const;

 private:
  const FourierMap& map_;
  double unit_;       // of the states, which brings them into the range of single precision
  SingleRows turns_;  // the frequencies, and below them the phases, in whole turns
};

}  // namespace sgot
