#include "packing/packing.hpp"

#include <cmath>

#include "geometry/products.hpp"
#include "geometry/vectors.hpp"
#include "packing/draft.hpp"
#include "packing/folding.hpp"

namespace sgot {
namespace {

constexpr double kLargestOverlap = 1e-3;

class Packer {
 public:
  Packer(const RawSpectra& raw, Job& job) : raw_(raw), products_(job) {}

  std::shared_ptr<const Operator> pack(Index item) {
    draft_.read(raw_, item);
    auto packed = std::make_shared<Operator>(fold(draft_, raw_.dt_of(item)));
    if (raw_.findings_starts) {
      packed->findings.assign(raw_.findings + raw_.findings_starts[item],
                              raw_.findings + raw_.findings_starts[item + 1]);
    }
    if (raw_.check_duality && raw_.left.data && draft_.groups().size() > 1) {
      check_duality(*packed, item);
    }
    return packed;
  }

 private:
  void check_duality(const Operator& packed, Index item) {
    const Operator* only[] = {&packed};
    panels_.pack(only, kRight);
    products_.multiply(only, kLeft, panels_);
    const auto block = products_.block(0);
    for (int i = 0; i < std::ssize(packed.modes); ++i) {
      const Mode& left = packed.modes[i];
      const Atom& a = packed.atoms[left.atom];
      if (a.conjugated && packed.shape.closed) continue;  // its twin has the same overlaps
      for (int j = 0; j < std::ssize(packed.modes); ++j) {
        const Mode& right = packed.modes[j];
        if (left.atom == right.atom) continue;
        const Atom& b = packed.atoms[right.atom];
        const Complex overlap = block.at(packed.shape, a.slot + left.member, packed.shape,
                                         b.slot + right.member, 0, a.conjugated != b.conjugated);
        const double squared = squared_size(overlap);
        if (squared <= kLargestOverlap * kLargestOverlap) continue;
        throw BadItem{item, "left",
                      "is not dual to right: its column " + std::to_string(i) +
                          " overlaps right's column " + std::to_string(j) + " by " +
                          std::to_string(std::sqrt(squared))};
      }
    }
  }

  const RawSpectra& raw_;
  Draft draft_;
  Panels<double> panels_;
  Products<double> products_;
};

}  // namespace

Collection pack(const RawSpectra& raw, Job& job) {
  Collection packed;
  packed.items.resize(raw.count);
  const double flops_each = 3e4 + 4.0 * raw.dim * raw.rank * (raw.rank + 50);
  job.run_ranges(raw.count, static_cast<Index>(4e6 / flops_each), flops_each * raw.count, [&] {
    return [&, packer = std::make_shared<Packer>(raw, job)](Index begin, Index end) {
      for (Index item = begin; item < end; ++item) packed.items[item] = packer->pack(item);
    };
  });
  return packed;
}

Complex* unpack_vectors(const Operator& source, Side side, Complex* out) {
  for (const Mode& mode : source.modes) {
    const VectorView vector = source.vector(side, source.atoms[mode.atom], mode.member);
    for (int k = 0; k < source.dim; ++k) *out++ = vector[k];
  }
  return out;
}

}  // namespace sgot
