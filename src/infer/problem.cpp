#include "infer/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace workbench::infer {
namespace {

using Kind = NumberUse::Kind;

struct Measure {
  workload::Geometry geometry;
  Reach reach;

  double blocks() const { return static_cast<double>(geometry.grid.count()); }
  // Making and comparing the data takes about as long as an instruction for each 8 bytes.
  double cost() const {
    const u64 bytes = std::reduce(reach.extents.begin(), reach.extents.end());
    return blocks() * static_cast<double>(reach.first.instructions) +
           static_cast<double>(bytes) / 8;
  }
};

std::optional<Measure> measure(const Prober& prober, const LaunchRule& rule, const Values& values,
                               std::optional<Dim3> likely_grid = {}) {
  const auto geometry = covering_geometry(prober, rule, values, likely_grid);
  if (!geometry) return std::nullopt;
  return Measure{*geometry, reach_of(prober, values, *geometry)};
}

// How much of a size one block covers, from the grid before and after it was doubled.
double tile_of(u64 size, Dim3 before, Dim3 after) {
  for (const auto axis : axis_of)
    if (after.*axis > before.*axis) return static_cast<double>(size) / (after.*axis - before.*axis);
  return 0;
}

// An unguarded axis needs whole tiles. Where it covers a product, the last size is made to fit.
void add_units(const Call& call, const LaunchRule& rule, std::vector<NumberUse>& uses,
               bool is_oracle) {
  for (const AxisRule& axis : rule.axes) {
    if (axis.kind != AxisRule::Kind::unguarded) continue;
    const auto tile = static_cast<u64>(std::llround(1 / axis.formula.coefficient));
    for (std::size_t i = uses.size(); i-- > 0 && tile > 1 && tile <= 65536;) {
      if (axis.formula.exponents[i] <= 0) continue;
      uses[i].round_unit = std::lcm(uses[i].round_unit, tile);
      if (is_oracle || call.numbers[i].is_hidden()) uses[i].unit = std::lcm(uses[i].unit, tile);
      break;
    }
  }
}

// A kernel of one block may handle only so many elements, and pass over the rest without a word.
u64 find_ceiling(const Prober& prober, const LaunchRule& rule, Values values, std::size_t size) {
  const auto work_at = [&](u64 value) {
    values[size] = value;
    const Dim3 block = rule.block.at(values, prober.kernel());
    const Survey survey = working_block(prober, values, block);
    return survey.fault                                  ? 0
           : stores_little(prober.call(), survey, block) ? bytes_touched(survey)
                                                         : bytes_written(survey);
  };
  constexpr u64 beyond_any_block = 4096;
  if (const u64 work = work_at(beyond_any_block);
      work == 0 || work_at(2 * beyond_any_block) != work || work_at(8) == work)
    return ~u64{0};
  u64 ceiling = beyond_any_block;
  for (const u64 most = work_at(ceiling); ceiling > 8 && work_at(ceiling / 2) == most;)
    ceiling /= 2;
  return ceiling;
}

// A bound that is a product of many sizes overflows at large ones, and then looks like none.
bool may_hide_bound(const Call& call, const Learned& learned) {
  double product = 1;
  bool has_hidden_extent = false;
  for (std::size_t i = 0; i < learned.point.size(); ++i) {
    const Number& number = call.numbers[i];
    if (number.is_count() && !number.is_hidden() && !number.given)
      product *= static_cast<double>(learned.point[i]);
    for (const AxisRule& axis : learned.rules[0].axes)
      has_hidden_extent |= number.is_hidden() && axis.kind == AxisRule::Kind::unguarded &&
                           axis.formula.exponents[i] != 0;
  }
  return has_hidden_extent && product > 1 << 28;
}

Learned learn_with_bound(const Prober& oracle, u64 scale, const Values* start) {
  Learned learned = learn_kernel(oracle, scale, nullptr, start);
  if (learned.rules.empty() || !may_hide_bound(oracle.call(), learned)) return learned;
  Learned small = learn_kernel(oracle, scales[2]);
  return !small.rules.empty() && !small.rules[0].has_unguarded_axis() ? small : learned;
}

// With many sizes, their product soon overflows a kernel's 32-bit index.
std::optional<Measure> learn_within_range(const Prober& oracle, Learned& learned,
                                          const Values* start) {
  constexpr u64 most_threads = 1 << 28, most_bytes = 1 << 30;
  for (const u64 scale : scales) {
    const Values before = scale == scales[0] ? Values{} : learned.point;
    learned = learn_with_bound(oracle, scale, scale == scales[0] ? start : nullptr);
    if (learned.rules.empty()) break;
    if (learned.point == before) continue;
    auto usual = measure(oracle, learned.rules[0], learned.point);
    const auto is_given = [](const Number& number) {
      return number.given || !number.is_count() || number.is_hidden();
    };
    if (usual && (std::ranges::all_of(oracle.call().numbers, is_given) ||
                  (usual->geometry.grid.count() * usual->geometry.block.count() <= most_threads &&
                   std::ranges::all_of(usual->reach.extents,
                                       [](u64 bytes) { return bytes <= most_bytes; }))))
      return usual;
  }
  return std::nullopt;
}

NumberUse use_of(const Prober& prober, const LaunchRule& rule, const Values& point, std::size_t i,
                 const Measure& usual, const std::optional<Measure>& larger) {
  if (!larger || larger->reach.first.fault)
    return {.kind = Kind::size,
            .is_inner = true,
            .cost_exponent = 1,
            .most = std::max<u64>(point[i], 3)};
  NumberUse use{.is_inner = bytes_touched(larger->reach.first) > bytes_touched(usual.reach.first),
                .tile = tile_of(point[i], usual.geometry.grid, larger->geometry.grid),
                .cost_exponent = std::max(0.0, std::log2(larger->cost() / usual.cost()))};
  const bool spreads =
      !std::ranges::equal(larger->reach.extents, usual.reach.extents, std::less_equal<>{});
  if (use.is_inner || larger->geometry != usual.geometry) {
    use.kind = Kind::size;
  } else if (spreads) {
    use.kind = Kind::stride;
  } else if (prober.call().numbers[i].slot.is_used) {
    // It may be the looser of two bounds, or one that the block has outgrown.
    Values smaller = point;
    smaller[i] = 2;
    const auto less = measure(prober, rule, smaller, usual.geometry.grid);
    if (!less || less->reach.extents != usual.reach.extents ||
        less->reach.first.buffers != usual.reach.first.buffers) {
      use.kind = Kind::size;
      use.is_inner = true;
    }
  }
  return use;
}

std::optional<Problem> learn_at(const Prober& oracle, Learned& learned, u64 multiple_of,
                                const Values* start) {
  const auto usual = learn_within_range(oracle, learned, start);
  if (!usual) return std::nullopt;
  const Call& call = oracle.call();
  const LaunchRule& rule = learned.rules[0];
  const Values& point = learned.point;
  Problem problem{point, std::vector<NumberUse>(point.size()), usual->cost()};
  std::vector<std::optional<Measure>> larger(point.size(), usual);
  parallel_for(point.size(), [&](std::size_t i) {
    if (!call.numbers[i].is_count()) return;
    const auto is_in = [&](const AxisRule& axis) {
      return axis.kind == AxisRule::Kind::unguarded && axis.formula.exponents[i] != 0;
    };
    if (call.numbers[i].slot.is_used || std::ranges::any_of(rule.axes, is_in))
      larger[i] = measure(oracle, rule, doubled(point, i), usual->geometry.grid);
    NumberUse& use = problem.uses[i] = use_of(oracle, rule, point, i, *usual, larger[i]);
    if (use.kind != Kind::value && !call.numbers[i].is_hidden())
      use.unit = use.round_unit = multiple_of;
    use.most = std::min(use.most, all_bits(call.numbers[i].slot.type) / 2);
  });
  Values cheap = point;
  for (std::size_t i = 0; i < point.size(); ++i)
    if (problem.uses[i].kind == Kind::size && !call.numbers[i].given &&
        !call.numbers[i].is_hidden())
      cheap[i] = std::min<u64>(point[i], 8);
  for (std::size_t i = 0; i < point.size(); ++i)
    if (NumberUse& use = problem.uses[i];
        use.kind == Kind::size && use.tile == 0 && !call.numbers[i].given)
      use.most = std::min(use.most, find_ceiling(oracle, rule, cheap, i));
  for (const LaunchRule& each :
       std::span(learned.rules).first(learned.has_free_block ? learned.rules.size() : 1))
    add_units(call, each, problem.uses, true);
  for (std::size_t at = 0; at < call.memories.size(); ++at)
    problem.extents.push_back(
        fit_monomial(point, static_cast<double>(usual->reach.extents[at]), [&](std::size_t i) {
          return larger[i] ? static_cast<double>(larger[i]->reach.extents[at]) : 0;
        }));
  return problem;
}

}  // namespace

double Problem::cost_at(const Values& values) const {
  double scaled = cost;
  for (std::size_t i = 0; i < uses.size(); ++i)
    if (uses[i].kind == Kind::size && point[i] > 0)
      scaled *= std::pow(std::max(static_cast<double>(values[i]), uses[i].tile / 4) /
                             static_cast<double>(point[i]),
                         uses[i].cost_exponent);
  return scaled;
}

std::optional<u64> Problem::natural_bytes(const Call& call, std::size_t buffer,
                                          const Values& values) const {
  const auto& extent = extents[buffer];
  if (!extent || extent->is_constant() || std::ranges::min(extent->exponents) < 0)
    return std::nullopt;
  const double per_element = extent->coefficient / size_of(call.form.buffers[buffer].type);
  if (per_element < 0.999 || std::abs(per_element - std::round(per_element)) > 1e-9)
    return std::nullopt;
  return extent->rounded_up(values);
}

Reach reach_of(const Prober& prober, const Values& values, const workload::Geometry& geometry) {
  const auto [grid, block, shared_bytes] = geometry;
  Reach reach{.first = prober.probe(values, block, first_block, grid)};
  const Survey last = prober.probe(values, block, {grid.x - 1, grid.y - 1, grid.z - 1}, grid);
  for (std::size_t at = 0; at < last.buffers.size(); ++at)
    reach.extents.push_back(
        std::max(reach.first.buffers[at].touched.end(), last.buffers[at].touched.end()));
  reach.first.shared_bytes = std::max(reach.first.shared_bytes, last.shared_bytes);
  reach.first.instructions = std::max(reach.first.instructions, last.instructions);
  return reach;
}

std::optional<Problem> learn_problem(const Prober& oracle, Learned& learned, u64 multiple_of) {
  auto problem = learn_at(oracle, learned, multiple_of, nullptr);
  if (!problem) return std::nullopt;
  // Under a stride that is shorter than its rows, every block seems to overlap the next.
  u64 span = 0;
  Values point = problem->point;
  const auto& numbers = oracle.call().numbers;
  for (std::size_t i = 0; i < point.size(); ++i)
    if (problem->uses[i].kind == Kind::size && !numbers[i].is_hidden())
      span = std::max(span, point[i]);
  for (std::size_t i = 0; i < point.size(); ++i)
    if (problem->uses[i].kind == Kind::stride && !numbers[i].given && point[i] > 3 &&
        point[i] < 2 * span)
      point[i] = 2 * span;
  if (point == problem->point) return problem;
  Learned again;
  auto wider = learn_at(oracle, again, multiple_of, &point);
  if (!wider) return problem;
  learned = std::move(again);
  return wider;
}

void settle_sizes(Call& call, const Problem& problem) {
  const std::vector<Number> before = call.numbers;
  for (std::size_t at = 0; at < call.memories.size(); ++at) {
    const auto& extent = problem.extents[at];
    if (!call.memories[at].is_given || !extent) continue;
    Values values;
    std::vector<std::size_t> open;
    for (const Number& number : before) {
      if (!number.given && extent->exponents[values.size()] != 0) open.push_back(values.size());
      values.push_back(number.given.value_or(1));
    }
    if (open.size() != 1 || extent->exponents[open[0]] != 1) continue;
    const u64 unit = before[open[0]].is_hidden() ? problem.uses[open[0]].unit : 1;
    const auto size = static_cast<u64>(
        static_cast<double>(call.form.buffers[at].size_bytes()) / extent->at(values) + 1e-6);
    std::optional<u64>& given = call.numbers[open[0]].given;
    given =
        std::max<u64>(std::min(given.value_or(size), size >= unit ? size / unit * unit : size), 1);
  }
}

void allow_for(Problem& problem, const Prober& candidate, const Learned& learned) {
  if (learned.rules.empty()) return;
  for (const LaunchRule& rule :
       std::span(learned.rules).first(learned.has_free_block ? learned.rules.size() : 1))
    add_units(candidate.call(), rule, problem.uses, false);
  const LaunchRule& rule = learned.rules[0];
  const auto usual = covering_geometry(candidate, rule, learned.point);
  for (std::size_t i = 0; usual && i < problem.uses.size(); ++i)
    if (NumberUse& use = problem.uses[i]; use.kind == Kind::size)
      if (const auto larger =
              covering_geometry(candidate, rule, doubled(learned.point, i), usual->grid))
        use.tile = std::max(use.tile, tile_of(learned.point[i], usual->grid, larger->grid));
}

}  // namespace workbench::infer
