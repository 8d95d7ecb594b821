#include "infer/launch_rule.hpp"

#include <algorithm>
#include <bit>

#include "infer/unguarded.hpp"

namespace workbench::infer {
namespace {

using Kind = AxisRule::Kind;

// Past this, a kernel's own 32-bit index wraps, and blocks seem to have work again.
u64 most_blocks(std::size_t axis, Dim3 block) {
  return axis == 0 ? (u64{1} << 30) / block.count() : 65535;
}

struct Line {
  const Prober& prober;
  const Activity& activity;
  const Values& values;
  Dim3 block;
  std::size_t axis;
  Dim3 origin = first_block;

  Survey probe(u64 index) const {
    Dim3 position = origin;
    position.*axis_of[axis] = static_cast<u32>(index);
    return prober.probe(values, block, position);
  }
  bool is_idle(u64 index) const { return activity.is_idle(prober.call(), probe(index), block); }

  // The blocks up to the last that has work. The first few may have none, at a stencil's edge.
  std::optional<u64> length(u64 likely) const {
    for (const u64 guess : {likely, 2 * likely})
      if (guess > 1 && guess < most_blocks(axis, block) && is_idle(guess) && !is_idle(guess - 1))
        return guess;
    u64 working = 0, idle = 1;
    for (u64 index = 1; index <= 2; ++index)
      if (!is_idle(index)) working = index, idle = 2 * index;
    for (; working > 0 && !is_idle(idle); idle = std::min(4 * idle, most_blocks(axis, block) - 1)) {
      if (idle + 1 >= most_blocks(axis, block)) return std::nullopt;
      working = idle;
    }
    while (idle - working > 1) {
      const u64 middle = (working + idle) / 2;
      (is_idle(middle) ? idle : working) = middle;
    }
    return idle;
  }

  bool is_guarded() const {
    double product = 1;
    for (std::size_t i = 0; i < values.size(); ++i)
      if (const Number& number = prober.call().numbers[i]; number.is_count() && !number.is_hidden())
        product *= static_cast<double>(std::max<u64>(values[i], 1));
    // A bound may also be a constant.
    constexpr double least_reach = 1 << 15;
    const u64 reach =
        std::min<double>(std::max(8 * product, least_reach), most_blocks(axis, block) - 1);
    for (u64 index = 8;; index = std::min(8 * index, reach)) {
      const Survey survey = probe(index);
      if (survey.fault) return false;
      if (activity.is_idle(prober.call(), survey, block)) return true;
      if (index == reach) return false;
    }
  }
};

bool strides_along(const Prober& prober, const Values& point, Dim3 block, std::size_t axis) {
  Dim3 few = {2, 2, 2}, many = few;
  few.*axis_of[axis] = 1;
  many.*axis_of[axis] = 4096;
  const Survey alone = prober.probe(point, block, first_block, few);
  if (alone.fault) return alone.fault->kind == device::Fault::Kind::timeout;
  return bytes_touched(alone) > bytes_touched(prober.probe(point, block, first_block, many));
}

// A loop that takes its step from another axis of the grid runs into the next blocks' work where
// that axis is short.
bool strides_by_other_axis(const Prober& prober, const Values& point, Dim3 block,
                           std::size_t axis) {
  if (prober.kernel().signature.grid_size_axes == Axes{}) return false;
  Dim3 narrow = {1, 1, 1};
  narrow.*axis_of[axis] = 4096;
  const auto overlaps = [&](std::optional<Dim3> grid) {
    const Survey first = prober.probe(point, block, first_block, grid),
                 next = prober.probe(point, block, along(axis, 1), grid);
    return !std::ranges::equal(
        first.buffers, next.buffers,
        [](const auto& ours, const auto& theirs) { return !ours.stored.overlaps(theirs.stored); });
  };
  return overlaps(narrow) && !overlaps(std::nullopt);
}

}  // namespace

bool stores_little(const Call& call, const Survey& survey, Dim3 block) {
  u64 elements = 0;
  for (std::size_t at = 0; at < survey.buffers.size(); ++at)
    elements += survey.buffers[at].stored.bytes / size_of(call.form.buffers[at].type);
  return elements <= std::max<u64>(block.count() / 16, 2);
}

Dim3 BlockRule::at(const Values& values, const Kernel& kernel) const {
  if (!width) return shape;
  const u64 wanted = is_exact ? values[*width] : std::bit_ceil(std::max<u64>(values[*width], 32));
  return {
      static_cast<u32>(std::clamp<u64>(wanted, 1, verify::most_threads(*kernel.program.kernel)))};
}

Activity Activity::of(const Survey& working_block) {
  Activity activity{bytes_written(working_block) > 0};
  u64 most = 0;
  for (std::size_t at = 0; at < working_block.buffers.size(); ++at)
    if (const u64 bytes = working_block.buffers[at].read.bytes; bytes > most) {
      most = bytes;
      activity.main_input = at;
    }
  return activity;
}

// A block of a reduction that lies past the end reads nothing, but still stores its sum of 0.
bool Activity::is_idle(const Call& call, const Survey& survey, Dim3 block) const {
  if (survey.fault) return false;
  if (bytes_written(survey) == 0 && (writes || !main_input)) return true;
  return main_input && survey.buffers[*main_input].read.bytes == 0 &&
         stores_little(call, survey, block);
}

bool LaunchRule::strides() const { return std::ranges::any_of(axes, &AxisRule::strides); }

bool LaunchRule::has_unguarded_axis() const {
  return std::ranges::count(axes, Kind::unguarded, &AxisRule::kind) > 0;
}

std::optional<workload::Geometry> covering_geometry(const Prober& prober, const LaunchRule& rule,
                                                    const Values& values,
                                                    std::optional<Dim3> likely_grid) {
  workload::Geometry geometry{.block = rule.block.at(values, prober.kernel())};
  const auto measure = [&](std::size_t axis, Dim3 origin, u64 likely) -> std::optional<u64> {
    if (rule.axes[axis].kind == Kind::unguarded) return rule.axes[axis].formula.rounded_up(values);
    if (rule.axes[axis].kind == Kind::single) return 1;
    return Line{prober, rule.activity, values, geometry.block, axis, origin}.length(likely);
  };
  // A row of blocks may be empty at the edge, or longer at the far side of a triangle.
  const bool is_flat = std::ranges::count(rule.axes, Kind::single, &AxisRule::kind) >= 2;
  for (int pass = 0; pass < (is_flat ? 1 : 2); ++pass)
    for (std::size_t axis = 0; axis < 3; ++axis) {
      Dim3& grid = geometry.grid;
      u32& blocks = grid.*axis_of[axis];
      const Dim3 far = {grid.x - 1, grid.y - 1, grid.z - 1};
      const auto length = measure(axis, pass == 0 ? first_block : far,
                                  pass == 0 ? likely_grid.value_or(Dim3{}).*axis_of[axis] : blocks);
      if (!length || *length > (axis == 0 ? INT32_MAX : 65535)) return std::nullopt;
      blocks = std::max<u32>(blocks, *length);
    }
  return geometry;
}

bool reads_without_storing(const Prober& prober, const Activity& activity, const Values& values,
                           Dim3 block, std::size_t axis) {
  if (!activity.main_input) return false;
  const Activity by_reads{.main_input = activity.main_input};
  const Line line{prober, by_reads, values, block, axis};
  emu::Runs before;
  for (const u64 index : {2, 3}) {
    const Survey survey = line.probe(index);
    const emu::Runs& read = survey.buffers[*activity.main_input].read;
    if (survey.fault || bytes_written(survey) > 0 || read.bytes == 0 || read == before)
      return false;
    before = read;
  }
  return line.is_guarded();
}

Survey working_block(const Prober& prober, const Values& values, Dim3 block) {
  Survey first = prober.probe(values, block, first_block);
  const Axes& axes = prober.kernel().signature.block_axes;
  if (first.fault || bytes_written(first) > 0 || axes == Axes{}) return first;
  Survey second = prober.probe(values, block, {axes[0], axes[1], axes[2]});
  return bytes_written(second) > 0 ? second : first;
}

bool have_overlap(const Call& call, const Survey& first, const Survey& second, Dim3 block) {
  const bool reduces = stores_little(call, first, block);
  for (std::size_t at = 0; at < first.buffers.size(); ++at) {
    const emu::Footprint &ours = first.buffers[at], &theirs = second.buffers[at];
    if (ours.stored.overlaps(theirs.stored)) return true;
    if (reduces && ours.read != theirs.read && ours.read.overlaps(theirs.read)) return true;
  }
  return false;
}

std::optional<LaunchRule> learn_launch_rule(const Prober& prober, const Values& point,
                                            const BlockRule& block_rule, const Extents* target,
                                            const LaunchRule* like) {
  const Signature& signature = prober.kernel().signature;
  const Dim3 block = block_rule.at(point, prober.kernel());
  const Survey working = working_block(prober, point, block);
  LaunchRule rule{block_rule, like != nullptr ? like->activity : Activity::of(working)};
  for (std::size_t axis = 0; axis < 3 && like == nullptr; ++axis)
    if (signature.block_axes[axis] &&
        reads_without_storing(prober, rule.activity, point, block, axis))
      rule.activity.writes = false;
  // A given bound may lie beyond any block that can be probed, and is a bound all the same.
  constexpr u64 most_modest = 1 << 20;
  Values modest = point;
  for (std::size_t i = 0; i < point.size(); ++i)
    if (const Number& number = prober.call().numbers[i]; number.is_count() && number.given)
      modest[i] = std::min(point[i], most_modest);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!signature.block_axes[axis]) continue;
    const Line line{prober, rule.activity, point, block, axis};
    AxisRule& along = rule.axes[axis];
    if (like != nullptr) {
      along = like->axes[axis];
      continue;
    }
    along.kind = Line{prober, rule.activity, modest, block, axis}.is_guarded() ? Kind::guarded
                                                                               : Kind::unguarded;
    along.strides =
        signature.grid_size_axes[axis]
            ? strides_along(prober, point, block, axis)
            : signature.thread_axes[axis] && strides_by_other_axis(prober, point, block, axis);
    const Survey first = line.probe(0), second = line.probe(1);
    for (std::size_t at = 0; at < first.buffers.size(); ++at)
      rule.has_overlap |= first.buffers[at].stored.overlaps(second.buffers[at].stored);
  }
  if (like != nullptr) rule.has_overlap = like->has_overlap;
  if (rule.has_unguarded_axis() && !fit_unguarded_axes(prober, point, target, rule))
    return std::nullopt;
  return rule;
}

}  // namespace workbench::infer
