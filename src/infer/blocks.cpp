#include "infer/blocks.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace workbench::infer {
namespace {

using Shapes = std::vector<Dim3>;

// Cooperative groups number a block's threads through all three axes, whatever its shape.
std::size_t thread_axes_of(const Signature& signature) {
  const Axes& axes = signature.thread_axes;
  if (axes[2])
    return signature.block_axes[2] || !signature.block_size_axes[1] ? 3
           : signature.block_axes[1]                                ? 2
                                                                    : 1;
  return axes[1] ? 2 : 1;
}

Shapes possible(const Kernel& kernel, const Shapes& shapes) {
  if (kernel.given.block) return {*kernel.given.block};
  if (const auto required = verify::required_block(*kernel.program.kernel)) return {*required};
  Shapes found;
  for (Dim3 shape : shapes) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (!kernel.signature.thread_axes[axis]) shape.*axis_of[axis] = 1;
    if (kernel.signature.needs_whole_warps && shape.count() == 1) shape.x = 32;
    if (shape.count() <= verify::most_threads(*kernel.program.kernel) &&
        std::ranges::count(found, shape) == 0)
      found.push_back(shape);
  }
  return found;
}

// The blocks that people launch a kernel in when it lets them choose.
Shapes usual_blocks(const Kernel& kernel) {
  const auto bound = static_cast<u32>(verify::most_threads(*kernel.program.kernel));
  const u32 first = bound < 1024 ? bound : 256;
  switch (thread_axes_of(kernel.signature)) {
    case 1: return possible(kernel, {{first}, {256}, {128}, {512}, {64}, {32}, {96}});
    case 2: return possible(kernel, {{16, 16}, {32, 8}, {32, 4}, {8, 8}, {32, 32}, {8, 4}, {4, 4}});
    default:
      return possible(kernel, {{8, 8, 4}, {32, 4, 2}, {4, 4, 4}, {16, 16}, {256}, {4, 4, 2}});
  }
}

Shapes all_blocks(const Kernel& kernel) {
  Shapes shapes = usual_blocks(kernel);
  for (const u32 x : {16, 32, 64, 96, 128, 160, 192, 256, 320, 384, 512, 768, 1024})
    shapes.push_back({x});
  if (!kernel.signature.thread_axes[1]) return possible(kernel, shapes);
  for (u32 x = 4; x <= 256; x *= 2)
    for (u32 y = 2; x * y <= 1024 && y <= 64; y *= 2)
      if (x * y >= 32) shapes.push_back({x, y});
  // A tile with its halo.
  for (const u32 side : {10, 12, 18, 20, 24}) shapes.push_back({side, side});
  if (kernel.signature.thread_axes[2])
    shapes.insert(shapes.end(), {{8, 8, 8}, {16, 4, 4}, {16, 16, 4}, {32, 8, 4}});
  return possible(kernel, shapes);
}

std::vector<std::size_t> open_counts(const Call& call) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < call.numbers.size(); ++i)
    if (call.numbers[i].is_count() && !call.numbers[i].given) open.push_back(i);
  return open;
}

// Large sizes first, as they show the most. Then with one that is small, as a radius must be.
std::vector<Values> points_to_try(const Call& call, u64 largest_scale) {
  const std::vector<std::size_t> open = open_counts(call);
  std::vector<Values> points;
  const auto add = [&](u64 scale, const auto& is_small) {
    Values point;
    for (const Number& number : call.numbers)
      point.push_back(number.given.value_or(plain_value(number, point.size())));
    for (std::size_t n = 0; n < open.size(); ++n) {
      const Number& number = call.numbers[open[n]];
      point[open[n]] = number.is_hidden() ? 4096
                       : is_small(n)      ? 3
                                          : scale * std::array{7, 5, 3}[n % 3];
    }
    for (const std::size_t i : open)
      if (const auto divisor = call.numbers[i].divisor)
        point[i] = point[*divisor] *
                   std::max<u64>(point[i] / std::max<u64>(point[*divisor], 1) / 8 * 8, 8);
    if (std::ranges::count(points, point) == 0) points.push_back(point);
  };
  const std::size_t passed = open.size() - std::min<std::size_t>(open.size(), 3);
  for (const u64 scale : scales) {
    if (scale > largest_scale || (scale == 128 && passed > 3) || (scale == 32 && passed > 5))
      continue;
    add(scale, [](std::size_t) { return false; });
    for (std::size_t small = passed; small-- > 0;)
      add(scale, [&](std::size_t n) { return n == small; });
    if (passed > 2) add(scale, [&](std::size_t n) { return n + 2 >= passed; });
  }
  return points;
}

struct Fit {
  Dim3 block;
  Survey survey;
};

class BlockSearch {
 public:
  BlockSearch(const Prober& prober, Learned& learned)
      : prober_(prober.hasty()),
        call_(prober.call()),
        kernel_(prober.kernel()),
        learned_(learned),
        point_(learned.point) {}

  // Sets the point, and gives the blocks.
  std::vector<BlockRule> search(const std::vector<Values>& points, bool needs_stores) {
    needs_stores_ = needs_stores;
    for (const Values& point : points) {
      point_ = point;
      std::vector<Fit> fits =
          viable(kernel_.reads_block_size() ? usual_blocks(kernel_) : all_blocks(kernel_));
      const auto is_fed = [](const Fit& fit) { return !fit.survey.is_starved; };
      bool is_free = kernel_.reads_block_size();
      // It may read its block size and still have only one block, which is none of the usual ones.
      if (is_free && !is_too_slow_ && std::ranges::none_of(fits, is_fed))
        if (auto others = viable(all_blocks(kernel_));
            fits.empty() || std::ranges::any_of(others, is_fed)) {
          fits = std::move(others);
          is_free = false;
        }
      if (fits.empty()) continue;
      if (const auto tied = tied_block()) return {*tied};
      learned_.has_free_block = is_free;
      return is_free ? free_blocks(fits) : fixed_blocks(std::move(fits));
    }
    return {};
  }

 private:
  // Those in which the first block runs to its end, and has work.
  std::vector<Fit> viable(const Shapes& shapes) {
    std::vector<Fit> fits;
    is_too_slow_ = false;
    learned_.misaligned_blocks.clear();
    learned_.oversized_blocks.clear();
    std::vector<Survey> surveys(shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      // The first shows whether these sizes take too long to be worth the others.
      if (i == 0) surveys[0] = working_block(prober_, point_, shapes[0]);
      if (i == 1)
        parallel_for(shapes.size() - 1, [&](std::size_t n) {
          surveys[n + 1] = working_block(prober_, point_, shapes[n + 1]);
        });
      const Dim3 block = shapes[i];
      Survey& survey = surveys[i];
      if (survey.fault && !learned_.fault) learned_.fault = survey.fault;
      is_too_slow_ = survey.fault && survey.fault->kind == device::Fault::Kind::timeout &&
                     survey.fault->cause != device::Fault::Cause::deadlock && fits.empty();
      if (is_too_slow_) break;
      if (survey.fault && survey.fault->cause == device::Fault::Cause::misaligned)
        learned_.misaligned_blocks.push_back(block);
      if (survey.fault && survey.fault->cause == device::Fault::Cause::beyond_shared_memory)
        learned_.oversized_blocks.push_back(block);
      const bool has_work = bytes_written(survey) > 0 || (bytes_read(survey) > 0 && !needs_stores_);
      if (!survey.fault && has_work) fits.push_back({block, std::move(survey)});
    }
    return fits;
  }

  // The point with one size larger, by the least factor that does it.
  std::optional<Values> enlarged(const auto& is_enough) const {
    for (const u64 factor : {4, 32, 256})
      for (const std::size_t i : open_counts(call_)) {
        Values larger = point_;
        larger[i] *= factor;
        if (!call_.numbers[i].is_hidden() &&
            larger[i] <= all_bits(call_.numbers[i].slot.type) / 4 && is_enough(larger))
          return larger;
      }
    return std::nullopt;
  }

  // Enlarges the sizes until each axis has several blocks with work. False where they had already.
  bool spread_out(const Fit& fit) {
    const Activity activity = Activity::of(fit.survey);
    const Values before = point_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto has_several = [&](const Values& values) {
        const Survey survey = prober_.probe(values, fit.block, along(axis, 3));
        return !survey.fault && (!activity.is_idle(call_, survey, fit.block) ||
                                 reads_without_storing(prober_, activity, values, fit.block, axis));
      };
      if (!kernel_.signature.block_axes[axis] || has_several(point_)) continue;
      if (const auto larger = enlarged(has_several)) point_ = *larger;
    }
    return point_ != before;
  }

  std::vector<BlockRule> free_blocks(const std::vector<Fit>& fits) {
    spread_out(
        *std::ranges::max_element(fits, {}, [](const Fit& fit) { return fit.block.count(); }));
    std::vector<BlockRule> rules;
    for (const bool is_starved : {false, true})
      for (const Fit& fit : fits)
        if (fit.survey.is_starved == is_starved) rules.push_back({fit.block});
    return rules;
  }

  bool overlaps_neighbour(const Fit& fit) const {
    const Survey first = prober_.probe(point_, fit.block, first_block);
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (kernel_.signature.block_axes[axis] &&
          have_overlap(call_, first, prober_.probe(point_, fit.block, along(axis, 1)), fit.block))
        return true;
    return false;
  }

  // Too small a block starves or leaves gaps, and too large a one overlaps its neighbour. So the
  // right one is the smallest that does the most without either.
  std::vector<Fit> best_of(std::vector<Fit> fits) const {
    constexpr std::size_t most_kept = 3;
    std::ranges::stable_sort(fits, {}, [&](const Fit& fit) {
      const u64 reduced = stores_little(call_, fit.survey, fit.block) ? bytes_read(fit.survey) : 0;
      return std::tuple(fit.survey.is_starved, ~bytes_written(fit.survey), ~reduced,
                        std::max<u64>(fit.block.count(), 32));
    });
    std::vector<Fit> best;
    for (const Fit& fit : fits) {
      if (best.size() == most_kept || fit.survey.is_starved != fits[0].survey.is_starved) break;
      if (!overlaps_neighbour(fit)) best.push_back(fit);
    }
    // Where the blocks overlap whatever their size, the one that stores the most shows the
    // author's.
    if (best.empty()) best.push_back(fits[0]);
    return best;
  }

  std::vector<BlockRule> fixed_blocks(std::vector<Fit> fits) {
    const auto again = [&](const Values& fallback) {
      Shapes shapes;
      for (const Fit& fit : fits) shapes.push_back(fit.block);
      if (auto refitted = viable(shapes); !refitted.empty())
        fits = std::move(refitted);
      else
        point_ = fallback;
    };
    const Values first_point = point_;
    if (spread_out(*std::ranges::max_element(
            fits, {}, [](const Fit& fit) { return bytes_touched(fit.survey); })))
      again(first_point);
    std::vector<Fit> best = best_of(fits);
    // A row that is shorter than the block leaves its last threads nothing to show.
    const Values spread_point = point_;
    for (const std::size_t i : open_counts(call_))
      if (point_[i] > 16 && point_[i] <= best[0].block.x) point_[i] *= 8;
    if (point_ != spread_point) {
      again(spread_point);
      best = best_of(fits);
      point_ = spread_point;
    }
    std::vector<BlockRule> rules;
    for (const Fit& fit : best) rules.push_back({fit.block});
    return rules;
  }

  // A size that only more threads cover: neither a loop nor more blocks do.
  std::optional<BlockRule> tied_block() {
    if (kernel_.given.block || verify::required_block(*kernel_.program.kernel) ||
        thread_axes_of(kernel_.signature) != 1)
      return std::nullopt;
    for (std::size_t i = 0; i < point_.size(); ++i) {
      if (!call_.numbers[i].is_count() || call_.numbers[i].is_hidden()) continue;
      const auto probe = [&](u64 size, u32 threads, u32 index = 0) {
        Values values = point_;
        values[i] = size;
        return prober_.probe(values, {threads}, {index, 0, 0});
      };
      const auto work = [&](u64 size, u32 threads) { return bytes_touched(probe(size, threads)); };
      constexpr u64 beyond_any_tile = 8192;
      const u64 exact = work(128, 128);
      if (work(128, 64) >= exact || work(64, 64) != work(128, 64) ||
          work(beyond_any_tile, 128) != exact)
        continue;
      const bool is_bounded = work(64, 128) == work(64, 64);
      if (!kernel_.signature.block_axes[0]) {
        if (!is_bounded) continue;
      } else if (const Survey next = probe(128, 128, 1);
                 bytes_touched(next) != bytes_touched(probe(beyond_any_tile, 128, 1)) ||
                 !starts_alike(next, probe(128, 64, 1)) || starts_alike(next, probe(64, 128, 1)) ||
                 have_overlap(call_, probe(128, 128), next, {128}) ||
                 (!is_bounded && !have_overlap(call_, probe(64, 128), probe(64, 128, 1), {128}))) {
        continue;
      }
      if (!call_.numbers[i].given) point_[i] = 128;
      return BlockRule{.width = i, .is_exact = !is_bounded};
    }
    return std::nullopt;
  }

  static bool starts_alike(const Survey& first, const Survey& second) {
    return std::ranges::equal(first.buffers, second.buffers, {}, start_of, start_of);
  }
  static u64 start_of(const emu::Footprint& footprint) {
    return footprint.touched.runs.empty() ? 0 : footprint.touched.runs[0].begin;
  }

  const Prober prober_;
  const Call& call_;
  const Kernel& kernel_;
  Learned& learned_;
  Values& point_;
  bool is_too_slow_ = false;
  bool needs_stores_ = true;
};

}  // namespace

u64 plain_value(const Number& number, std::size_t turn) {
  const workload::Type type = number.slot.type;
  if (type == workload::Type::boolean) return 1;
  if (!is_float(type)) return std::array{3, 5, 2, 7, 13, 6, 11}[turn % 7];
  return float_bits(type, std::array{0.75, 0.9, 0.3, 0.6, 0.45, 0.8, 0.55}[turn % 7]);
}

Dim3 usual_block(const Kernel& kernel) {
  const Shapes shapes = usual_blocks(kernel);
  return shapes.empty() ? Dim3{} : shapes[0];
}

Learned learn_kernel(const Prober& prober, u64 largest_scale, const Extents* target,
                     const Values* start) {
  Learned learned;
  std::vector<Values> points = points_to_try(prober.call(), largest_scale);
  if (start != nullptr) points.insert(points.begin(), *start);
  BlockSearch search(prober, learned);
  std::vector<BlockRule> blocks = search.search(points, true);
  // A filter may store nothing where its inputs are all ones.
  if (blocks.empty() && !learned.fault) blocks = search.search(points, false);
  learned.has_run = !blocks.empty();
  for (const BlockRule& block : blocks)
    if (auto rule = learn_launch_rule(prober, learned.point, block, target,
                                      learned.rules.empty() ? nullptr : &learned.rules[0]))
      learned.rules.push_back(std::move(*rule));
  return learned;
}

}  // namespace workbench::infer
