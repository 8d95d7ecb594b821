#include "infer/oracle_blocks.hpp"

#include <algorithm>
#include <bit>

#include "base/parallel.hpp"

namespace workbench::infer {

constexpr double gross_slack = 100;

bool is_race(const verify::Observation& seen, const Survey& survey) {
  return seen.failure && !survey.is_starved &&
         (seen.failure->kind == verify::Kind::race || seen.failure->is_from_shared_memory);
}

OracleBlocks::OracleBlocks(const Side& oracle, const Problem& problem, const CaseMaker& maker,
                           const Values& round, const workload::Tolerance& tolerance)
    : oracle_(oracle),
      problem_(problem),
      maker_(maker),
      draw_{round},
      gross_{tolerance, gross_slack} {
  rehearse_oracle();
  if (has_run()) hold_oracle();
}

const Rehearsal* OracleBlocks::held_at(Dim3 block) const {
  const auto found = std::ranges::find(
      held_, block, [](const Rehearsal* one) { return one->made.geometry.block; });
  return found == held_.end() ? nullptr : *found;
}

const Rehearsal& OracleBlocks::first() const {
  return !held_.empty() ? *held_[0] : racing_ != nullptr ? *racing_ : rehearsals_[0];
}

void OracleBlocks::rehearse_oracle() {
  const auto& rules = oracle_.learned.rules;
  std::vector<std::optional<Rehearsal>> tried(oracle_.learned.has_free_block ? rules.size() : 1);
  parallel_for(tried.size(), [&](std::size_t i) {
    tried[i] = rehearse(maker_, oracle_.prober.kernel(), draw_, rules[i]);
  });
  for (auto& each : tried)
    if (each) rehearsals_.push_back(std::move(*each));
}

bool OracleBlocks::agree(const Rehearsal& first, const Rehearsal& second) const {
  const auto count = &workload::Buffer::count;
  return std::ranges::equal(first.made.which.buffers, second.made.which.buffers, {}, count,
                            count) &&
         !verify::compare(first.made.which, first.seen.outputs, second.seen.outputs, gross_);
}

// The blocks that the oracle is right for are those that do the most and, where its results do
// not follow from the block, agree with the most others.
void OracleBlocks::hold_oracle() {
  const auto work = [](const Rehearsal& one) {
    return bytes_read(one.made.survey) > 0 ? bytes_read(one.made.survey)
                                           : bytes_written(one.made.survey);
  };
  const bool has_sizes =
      std::ranges::count(problem_.uses, NumberUse::Kind::size, &NumberUse::kind) > 0 &&
      !oracle_.prober.kernel().given.grid;
  u64 most = 0;
  for (const Rehearsal& one : rehearsals_)
    most = std::max(most, one.is_valid && has_sizes ? work(one) : 0);
  std::vector<const Rehearsal*> valid;
  for (const Rehearsal& one : rehearsals_)
    if (one.is_valid && work(one) >= most) valid.push_back(&one);
  for (const Rehearsal* one : valid) {
    std::vector<const Rehearsal*> group;
    std::ranges::copy_if(valid, std::back_inserter(group), [&](const Rehearsal* other) {
      return other == one || agree(*one, *other);
    });
    if (group.size() > held_.size()) held_ = std::move(group);
  }
  depends_on_block_ = held_.size() == 1 && valid.size() > 1;
  if (depends_on_block_) {
    held_ = valid;
    std::erase_if(held_, [&](const Rehearsal* one) {
      return one != valid[0] && !std::has_single_bit(one->made.geometry.block.count());
    });
  }
  const auto is_wide = [](const Rehearsal* one) {
    return has_several_warps(one->made.geometry.block);
  };
  for (const Rehearsal& one : rehearsals_)
    if (racing_ == nullptr && is_race(one.seen, one.made.survey) &&
        std::ranges::none_of(held_, is_wide))
      racing_ = &one;
  const OracleCase& first = (held_.empty() ? &rehearsals_[0] : held_[0])->made;
  for (std::size_t at = 0; at < first.which.buffers.size(); ++at)
    has_partial_results_ |= first.geometry.grid.count() > 1 &&
                            !problem_.natural_bytes(oracle_.prober.call(), at, draw_.values) &&
                            first.survey.buffers[at].stored.bytes ==
                                first.geometry.grid.count() * size_of(first.which.buffers[at].type);
}

}  // namespace workbench::infer
