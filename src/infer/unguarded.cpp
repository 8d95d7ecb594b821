#include "infer/unguarded.hpp"

#include <algorithm>
#include <map>

namespace workbench::infer {
namespace {

// How the blocks lie in one buffer, in bytes.
struct Layout {
  std::array<double, 3> steps{};    // from a block to the next along each axis
  std::array<double, 3> pitches{};  // the next larger stride, where a row of those blocks must end
  double stored = 0;                // by one block
};
using Layouts = std::vector<Layout>;

Layouts measure_layouts(const Prober& prober, const Values& values, const BlockRule& rule) {
  const Signature& signature = prober.kernel().signature;
  const Dim3 block = rule.at(values, prober.kernel());
  const Survey first = prober.probe(values, block, first_block);
  Layouts layouts(first.buffers.size());
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!signature.block_axes[axis]) continue;
    const Survey next = prober.probe(values, block, along(axis, 1));
    for (std::size_t at = 0; at < layouts.size() && !first.fault && !next.fault; ++at)
      if (const u64 end = first.buffers[at].touched.end();
          end > 0 && next.buffers[at].touched.end() > end)
        layouts[at].steps[axis] = static_cast<double>(next.buffers[at].touched.end() - end);
  }
  for (std::size_t at = 0; at < layouts.size(); ++at) {
    Layout& layout = layouts[at];
    layout.stored = static_cast<double>(first.buffers[at].stored.bytes);
    std::vector<double> strides(layout.steps.begin(), layout.steps.end());
    const auto& runs = first.buffers[at].touched.runs;
    for (const auto& run : runs) strides.push_back(static_cast<double>(run.begin - runs[0].begin));
    // A stride that is made of the grid's own size fits any grid.
    for (std::size_t axis = 0; axis < 3; ++axis)
      for (const double stride : strides)
        if (double& pitch = layout.pitches[axis];
            !signature.grid_size_axes[axis] && layout.steps[axis] > 0 &&
            stride >= 2 * layout.steps[axis] && (pitch == 0 || stride < pitch))
          pitch = stride;
  }
  return layouts;
}

class Fitter {
 public:
  Fitter(const Prober& prober, const Values& point, const BlockRule& block)
      : prober_(prober),
        call_(prober.call()),
        point_(point),
        block_(block),
        layouts_(measure_layouts(prober, point, block)) {}

  // Those that it moves through, the furthest first, and among equals those that it stores to.
  std::vector<std::size_t> buffers_along(std::size_t axis) const {
    std::vector<std::size_t> buffers;
    for (std::size_t at = 0; at < layouts_.size(); ++at)
      if (layouts_[at].steps[axis] > 0) buffers.push_back(at);
    std::ranges::stable_sort(buffers, std::greater<>{}, [&](std::size_t at) {
      return std::pair(layouts_[at].steps[axis] / element_bytes(at), layouts_[at].stored);
    });
    return buffers;
  }

  std::optional<Monomial> by_pitch(std::size_t axis) {
    for (const bool is_stored : {true, false})
      for (const std::size_t at : buffers_along(axis))
        if ((layouts_[at].stored > 0) == is_stored)
          if (auto fitted = fit([&](const Layouts& each, const Values&) {
                return each[at].pitches[axis] / each[at].steps[axis];
              }))
            return fitted;
    return std::nullopt;
  }

  // The one axis of a flat grid may walk through tiles row by row, so there the stores are counted.
  std::optional<Monomial> by_target(std::size_t axis, const Extents& target, bool is_flat) {
    for (const std::size_t at : buffers_along(axis)) {
      const bool counts = is_flat && layouts_[at].stored > 0 && layouts_[at].pitches[axis] > 0;
      if (target[at])
        if (auto fitted = fit([&](const Layouts& each, const Values& values) {
              return target[at]->at(values) / (counts ? each[at].stored : each[at].steps[axis]);
            }))
          return fitted;
    }
    return std::nullopt;
  }

  // A block covers so many of the outer sizes' elements as its step has beyond the inner sizes.
  Monomial by_sizes(std::size_t axis, const std::vector<std::size_t>& outer_sizes) {
    Monomial formula{.exponents = std::vector(point_.size(), 0)};
    for (const std::size_t at : buffers_along(axis))
      if (const auto step = fit([&](const Layouts& each, const Values&) {
            return each[at].steps[axis] / element_bytes(at);
          })) {
        formula.coefficient = 1 / std::max(step->coefficient, 1.0);
        break;
      }
    for (const std::size_t size : outer_sizes) formula.exponents[size] = 1;
    return formula;
  }

 private:
  double element_bytes(std::size_t at) const { return size_of(call_.form.buffers[at].type); }

  template <typename Quantity>
  std::optional<Monomial> fit(Quantity quantity) {
    const double at_point = quantity(layouts_, point_);
    return fit_monomial(point_, at_point, [&](std::size_t i) {
      if (!call_.numbers[i].is_count()) return at_point;
      const Values values = doubled(point_, i);
      if (call_.numbers[i].is_hidden()) return quantity(layouts_, values);
      if (!with_doubled_.contains(i)) with_doubled_[i] = measure_layouts(prober_, values, block_);
      return quantity(with_doubled_[i], values);
    });
  }

  const Prober& prober_;
  const Call& call_;
  const Values& point_;
  const BlockRule& block_;
  Layouts layouts_;
  std::map<std::size_t, Layouts> with_doubled_;
};

std::vector<std::size_t> unused_sizes(const Call& call, const LaunchRule& rule) {
  std::vector<std::size_t> unused;
  for (std::size_t i = 0; i < call.numbers.size(); ++i)
    if (const Number& number = call.numbers[i]; number.is_count() && !number.is_hidden() &&
                                                !number.slot.is_used && !number.slot.length_of &&
                                                rule.block.width != i)
      unused.push_back(i);
  return unused;
}

}  // namespace

bool fit_unguarded_axes(const Prober& prober, const Values& point, const Extents* target,
                        LaunchRule& rule) {
  using Kind = AxisRule::Kind;
  Fitter fitter(prober, point, rule.block);
  const bool is_flat = std::ranges::count(rule.axes, Kind::single, &AxisRule::kind) == 2;
  std::vector<std::size_t> outer_axes;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (rule.axes[axis].kind != Kind::unguarded) continue;
    std::optional<Monomial> formula;
    if (target != nullptr && is_flat) formula = fitter.by_target(axis, *target, true);
    if (!formula) formula = fitter.by_pitch(axis);
    if (!formula && target != nullptr) formula = fitter.by_target(axis, *target, false);
    if (formula)
      rule.axes[axis].formula = *formula;
    else
      outer_axes.push_back(axis);
  }
  if (target != nullptr && !outer_axes.empty()) return false;
  const std::vector<std::size_t> unused = unused_sizes(prober.call(), rule);
  for (const std::size_t axis : outer_axes) {
    const bool is_named = outer_axes.size() == 1 && !unused.empty();
    rule.axes[axis].formula =
        fitter.by_sizes(axis, is_named ? unused : std::vector{prober.call().hidden_size(axis)});
  }
  return true;
}

}  // namespace workbench::infer
