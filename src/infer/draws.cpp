#include "infer/draws.hpp"

#include <algorithm>

namespace workbench::infer {
namespace {

using verify::Purpose;

constexpr u64 values_in_sweep = 65537;

class CaseList {
 public:
  CaseList(const Call& call, const Problem& problem, const SizeDrawer& drawer,
           const Pairing& pairing, const Values& round)
      : call_(call),
        problem_(problem),
        drawer_(drawer),
        pairing_(pairing),
        round_(round),
        odd_(drawer.odd(round, 0)) {}

  void add_sizes(u64 seed) {
    for (std::size_t pair = 0; pair < pairing_.pairs.size(); ++pair)
      add({round_}, pair == 0 ? Purpose::round_sizes : Purpose::other, pair);
    add({odd_}, Purpose::odd_sizes);
    for (const auto& [values, purpose] : drawer_.hostile(round_, seed)) add({values}, purpose);
    for (std::size_t pair = 1; pair < pairing_.pairs.size(); ++pair)
      add({drawer_.odd(round_, pair)}, Purpose::odd_sizes, pair);
  }

  void add_small_grids() {
    const Pair& pair = pairing_.pairs[0];
    const bool oracle_strides = pair.oracle->strides();
    if (!oracle_strides && (pair.candidate == nullptr || !pair.candidate->strides())) return;
    if (pairing_.has_partial_results &&
        (!oracle_strides || (pair.candidate != nullptr && !pair.candidate->strides())))
      return;
    const Values larger = drawer_.odd(
        drawer_.grown(round_,
                      [&](const Values& values) { return problem_.cost_at(values) <= 30'000; }),
        0);
    for (const u32 blocks : {1, 2, 3})
      for (const Values& values : {round_, larger})
        add({.values = values, .few_blocks = blocks}, Purpose::other);
  }

  void add_fills(const Contents& contents) {
    // A size that may be the number of bins would rule wide indices out.
    const bool has_unexplained_count = std::ranges::any_of(call_.numbers, [](const Number& number) {
      return number.is_count() && !number.is_hidden() && !number.slot.is_used &&
             number.is_used_by_candidate;
    });
    for (const Fill fill :
         {Fill::large, Fill::negative, Fill::very_negative, Fill::constant, Fill::tiny,
          Fill::minus_infinity, Fill::plus_infinity, Fill::small_integers, Fill::long_rows,
          Fill::wide_indices, Fill::negative_indices})
      if (has_effect(call_, contents, fill) &&
          !(fill == Fill::wide_indices && has_unexplained_count))
        for (const Values& values : {round_, odd_}) add({values, fill}, Purpose::other);
    if (!has_effect(call_, contents, Fill::sweep)) return;
    const Values many = drawer_.grown(
        round_, [&](const Values& values) { return problem_.cost_at(values) <= 150'000; });
    for (const Fill fill : {Fill::usual, Fill::sweep}) {
      add({many, fill}, Purpose::other);
      cases_.back().wants_many_draws = true;
    }
  }

  // Numbers that are no sizes get other values, and each that the code tests them for.
  void add_numbers() {
    constexpr std::size_t most_tested = 6;
    for (std::size_t turn = 1; turn <= 3; ++turn) {
      Values values = turn == 2 ? odd_ : round_;
      for (std::size_t i = 0; i < values.size(); ++i)
        if (is_open_value(i)) values[i] = plain_value(call_.numbers[i], i + 2 * turn);
      add({values}, Purpose::other);
    }
    for (std::size_t i = 0; i < round_.size(); ++i) {
      std::vector<u64> tested = call_.numbers[i].slot.tested_values;
      if (call_.numbers[i].slot.type == workload::Type::boolean) tested = {0};
      tested.resize(is_open_value(i) ? std::min(tested.size(), most_tested) : 0);
      for (const u64 value : tested)
        for (Values values : {round_, odd_}) {
          values[i] = value;
          add({values}, Purpose::other);
        }
    }
    for (std::size_t at = 0; at < call_.memories.size(); ++at)
      if (const Memory& memory = call_.memories[at];
          !memory.is_given && !memory.slot.tested_values.empty())
        add({.values = round_, .null_buffer = at}, Purpose::other);
  }

  std::vector<DrawnCase> take() {
    cases_.resize(std::min(cases_.size(), most_cases));
    return std::move(cases_);
  }

 private:
  bool is_open_value(std::size_t i) const {
    return problem_.uses[i].kind == NumberUse::Kind::value && !call_.numbers[i].given &&
           !call_.numbers[i].is_hidden();
  }

  void add(Draw draw, Purpose purpose, std::size_t pair = 0) {
    const auto is_short = [&](std::size_t i) {
      return problem_.uses[i].is_inner && draw.values[i] < 16 && draw.values[i] < round_[i];
    };
    const bool has_short_rows = std::ranges::any_of(drawer_.open_sizes(), is_short);
    cases_.push_back({std::move(draw), purpose, pair, has_short_rows});
  }

  const Call& call_;
  const Problem& problem_;
  const SizeDrawer& drawer_;
  const Pairing& pairing_;
  Values round_, odd_;
  std::vector<DrawnCase> cases_;
};

}  // namespace

std::vector<DrawnCase> draw_cases(const Call& call, const Problem& problem,
                                  const Contents& contents, const SizeDrawer& drawer,
                                  const Pairing& pairing, const Values& round, u64 seed) {
  CaseList list(call, problem, drawer, pairing, round);
  list.add_sizes(seed);
  list.add_small_grids();
  list.add_fills(contents);
  list.add_numbers();
  return list.take();
}

bool is_as_meant(const DrawnCase& drawn, const OracleCase& made) {
  if (drawn.draw.fill != Fill::wide_indices) return true;
  // A table that is touched only here and there has grown with the indices.
  constexpr u64 sparse = 64;
  return std::ranges::none_of(made.survey.buffers, [](const emu::Footprint& footprint) {
    return footprint.touched.end() > sparse * footprint.touched.bytes;
  });
}

u32 rounds_for(const DrawnCase& drawn, const OracleCase& made) {
  constexpr u64 most_rounds = 2100, most_instructions = 6'000'000;
  if (!drawn.wants_many_draws) return 1;
  u64 draws = made.geometry.grid.count() * made.geometry.block.count(), longest = 1;
  for (std::size_t at = 0; at < made.which.buffers.size(); ++at)
    longest = std::max(longest,
                       made.survey.buffers[at].read.bytes / size_of(made.which.buffers[at].type));
  draws = std::min(draws, longest);
  const u64 wanted =
      (drawn.draw.fill == Fill::sweep ? 2 * values_in_sweep : values_in_sweep / 2) / draws + 1;
  return std::clamp<u64>(
      std::min(wanted, most_instructions / (made.survey.instructions + longest / 4 + 1)), 1,
      most_rounds);
}

}  // namespace workbench::infer
