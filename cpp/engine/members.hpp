// Operators, each with the index under which its results are delivered.
#pragma once

#include <span>
#include <vector>

#include "spectrum/operator.hpp"
#include "support/job.hpp"

namespace sgot {

struct Range {
  Operators operators;
  std::span<const Index> indices;

  int size() const { return static_cast<int>(indices.size()); }
  Range slice(Index begin, Index count) const {
    return {operators.subspan(begin, count), indices.subspan(begin, count)};
  }
};

struct Members {
  std::vector<const Operator*> operators;
  std::vector<Index> indices;

  Members() = default;
  // The whole collection, numbered from `first`.
  explicit Members(const Collection& source, Index first = 0) {
    reserve(source.size());
    for (const auto& item : source.items) add(*item, first++);
  }

  Index size() const { return std::ssize(indices); }
  Range all() const { return {operators, indices}; }
  void add(const Operator& item, Index index) {
    operators.push_back(&item), indices.push_back(index);
  }
  void reserve(Index count) { operators.reserve(count), indices.reserve(count); }
  void clear() { operators.clear(), indices.clear(); }
};

}  // namespace sgot
