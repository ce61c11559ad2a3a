#include "engine/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "geometry/atom_cost.hpp"
#include "geometry/vectors.hpp"
#include "spectrum/bases.hpp"
#include "support/linear_algebra.hpp"

namespace sgot {
namespace {

constexpr Index kLinksPerCheckpoint = 64;

class Differentiator {
 public:
  Differentiator(const Request& request, const Gradient& out)
      : request_(request), metric_(request.metric), out_(out), dim_(request.x[0].dim) {
    for (const auto& item : request.x.items) {
      starts_.push_back(modes_);
      modes_ += std::ssize(item->modes);
    }
    std::fill_n(out.eigenvalues, modes_, 0.0);
    std::fill_n(out.vectors, 2 * modes_ * dim_, 0.0);
  }

  // Returns the link's cost.
  double add(const Index* ends, double mass, double scale) {
    a_ = request_.x.items.at(ends[0]).get(), b_ = request_.y->items.at(ends[2]).get();
    in_a_ = &a_->checked_atom(ends[1]), in_b_ = &b_->checked_atom(ends[3]);
    const std::vector<Angle> sides[] = {side_angles(*a_, *in_a_, *b_, *in_b_, kRight),
                                        side_angles(*a_, *in_a_, *b_, *in_b_, kLeft)};
    const std::vector<Angle> angles = tensor_angles(
        sides[kRight], sides[kLeft], std::max(in_a_->multiplicity, in_b_->multiplicity));
    const Complex difference = a_->eigenvalue(*in_a_) - b_->eigenvalue(*in_b_);
    const Blend blend = metric_.blends[0];
    const AtomCost cost = atom_cost(metric_, blend, difference, angles);
    if (cost.total == 0) return 0;

    rows_.clear();
    for (Index k = 0; k < std::ssize(a_->modes); ++k) {
      if (a_->modes[k].atom == in_a_->owner) rows_.push_back(starts_[ends[0]] + k);
    }
    const auto by_term = [&](double weight, double term) {
      return mass * std::pow(cost.total / scale, metric_.p - 1) * weight *
             std::pow(weight * term / cost.total, metric_.q - 1);
    };
    if (cost.gap > 0) {
      const auto part = [&](double factor, double value) {
        return factor * value / cost.gap * factor;
      };
      const double sign = in_a_->owner == ends[1] ? 1 : -1;
      const Complex direction(part(metric_.real_scale, difference.real()),
                              sign * part(metric_.imag_scale, difference.imag()));
      const double share = by_term(blend.eigenvalue_weight, cost.gap) / in_a_->multiplicity;
      for (const Index row : rows_) out_.eigenvalues[row] += share * direction;
    }
    if (cost.distance > 0 && blend.subspace_weight > 0) {
      add_angles(sides, angles, by_term(blend.subspace_weight, cost.distance) / cost.distance / 2);
    }
    return cost.total;
  }

 private:
  // `factor` is the derivative by the squared subspace distance.
  void add_angles(const std::vector<Angle>* sides, const std::vector<Angle>& angles,
                  double factor) {
    const std::size_t count = sides[kRight].size();
    for (auto& slopes : by_cosine_) slopes.assign(count, 0);
    with_grassmann(metric_, [&](auto formula) {
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t j = 0; j < count; ++j) {
          const Angle& angle = angles[i * count + j];
          if (angle.cosine_squared == 0) continue;
          const double slope = -factor * formula.slope(angle.sine_squared, angle.cosine_squared);
          by_cosine_[kRight][i] += slope * sides[kLeft][j].cosine_squared;
          by_cosine_[kLeft][j] += slope * sides[kRight][i].cosine_squared;
        }
      }
    });
    for (const Side side : {kRight, kLeft}) {
      in_a_->multiplicity * in_b_->multiplicity == 1 ? add_vector(side) : add_subspace(side);
    }
  }

  Complex* vector_out(Side side, int member) const {
    return out_.vectors + (side * modes_ + rows_[member]) * dim_;
  }

  // The gradient of |x^H y|^2 along the unit sphere is 2 conj(x^H y) (y - x x^H y).
  void add_vector(Side side) const {
    const VectorView x = a_->vector(side, *in_a_, 0), y = b_->vector(side, *in_b_, 0);
    const Complex product = inner_product(x, y, a_->stride);
    const Complex along_y = 2 * by_cosine_[side][0] * std::conj(product);
    const double along_x = (along_y * product).real();
    Complex* out = vector_out(side, 0);
    for (int k = 0; k < dim_; ++k) {
      out[k] += along_y.real() * y[k] + along_y.imag() * Complex(-y[k].imag(), y[k].real()) -
                along_x * x[k];
    }
  }

  // The same for each pair of principal vectors.
  void add_subspace(Side side) const {
    const Eigen::MatrixXcd x = basis_of(*a_, *in_a_, side), y = basis_of(*b_, *in_b_, side);
    const Svd<Complex> svd(x.adjoint() * y);
    for (int i = 0; i < svd.values.size(); ++i) {
      const double cosine = svd.values[i];
      const Eigen::VectorXcd pull =
          2 * by_cosine_[side][i] * cosine *
          (y * svd.v_adjoint.row(i).adjoint().eval() - cosine * (x * svd.u.col(i)));
      for (int member = 0; member < x.cols(); ++member) {
        Eigen::Map<Eigen::VectorXcd>(vector_out(side, member), dim_) +=
            pull * std::conj(svd.u(member, i));
      }
    }
  }

  const Request& request_;
  const Metric& metric_;
  const Gradient& out_;
  const int dim_;
  Index modes_ = 0;
  std::vector<Index> starts_;
  // The link at hand, and the rows of the output that its atom of x owns.
  const Operator *a_ = nullptr, *b_ = nullptr;
  const Atom *in_a_ = nullptr, *in_b_ = nullptr;
  std::vector<Index> rows_;
  std::vector<double> by_cosine_[2];  // the derivative by each side's squared cosines
};

}  // namespace

void differentiate(const Request& request, const Links& links, const Gradient& out) {
  Differentiator differentiator(request, out);
  for (Index k = 0; k < links.count; ++k) {
    out.costs[k] = differentiator.add(links.ends + 4 * k, links.masses[k], links.scales[k]);
    if (k % kLinksPerCheckpoint == 0) request.job.checkpoint();
  }
}

}  // namespace sgot
