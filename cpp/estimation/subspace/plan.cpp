#include "estimation/subspace/plan.hpp"

#include <algorithm>
#include <cmath>

#include "estimation/subspace/canonical.hpp"
#include "estimation/subspace/free_decay.hpp"
#include "estimation/subspace/time_scales.hpp"

namespace sgot {
namespace {

// In a rich record the faintest modes come and go, whatever the horizon.
constexpr double kOrderLeeway = 0.1;

template <class S>
std::optional<ModalSystem> on_scales(LaggedProducts<S>& products, std::span<const Scale> scales,
                                     bool with_errors, Job& job) {
  const Scale& scale = scales[0];
  const CanonicalAnalysis<S> analysis(products, scale.horizon, 1, scale.burstiness, job);
  if (analysis.order() < scale.least_order || analysis.order() > scale.most_order)
    return std::nullopt;
  ModalSystem found = analysis.system(with_errors);
  found.is_crowded = scale.is_crowded;
  if (scales.size() == 1) return found;
  const Series<S> means = block_means(products.series(), scales[1].block);
  LaggedProducts<S> of_means(means, job);
  std::optional<ModalSystem> coarse = on_scales(of_means, scales.subspan(1), with_errors, job);
  if (!coarse) return std::nullopt;
  merge_time_scales(found, std::move(*coarse), scales[1].block, scales[1].is_preferred);
  return found;
}

}  // namespace

std::optional<Plan> plan_between(const Plan& nearer, const Plan& farther) {
  if (nearer.outputs != farther.outputs) return std::nullopt;
  if (nearer.start && farther.start && nearer.start->order() == farther.start->order())
    return nearer;
  const auto are_alike = [](const Scale& a, const Scale& b) {
    return a.block == b.block && (a.order == b.order || a.horizon == b.horizon);
  };
  if (nearer.scales.empty() || !std::ranges::equal(nearer.scales, farther.scales, are_alike)) {
    return std::nullopt;
  }
  Plan plan = nearer;
  for (std::size_t k = 0; k < plan.scales.size(); ++k) {
    Scale& scale = plan.scales[k];
    const int other = farther.scales[k].order;
    scale.least_order =
        static_cast<int>(std::ceil((1 - kOrderLeeway) * std::min(scale.order, other)));
    scale.most_order = static_cast<int>((1 + kOrderLeeway) * std::max(scale.order, other));
  }
  return plan;
}

template <class S>
std::optional<ModalSystem> follow_plan(LaggedProducts<S>& products, const Plan& plan,
                                       bool with_errors, Job& job) {
  if (products.series().outputs != plan.outputs) return std::nullopt;
  if (!plan.start) return on_scales<S>(products, plan.scales, with_errors, job);
  std::optional<ModalSystem> free = polish_free_decay(products.series(), *plan.start, job);
  if (free && free->order() != plan.start->order()) return std::nullopt;
  return free;
}

#define SGOT_INSTANTIATE(S) \
  template std::optional<ModalSystem> follow_plan(LaggedProducts<S>&, const Plan&, bool, Job&);
SGOT_FOR_REAL_AND_COMPLEX
#undef SGOT_INSTANTIATE

}  // namespace sgot
