#include "reduce/reducer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "ptx/print.hpp"
#include "variants/liveness.hpp"

namespace workbench::reduce {
namespace {

struct Pass {
  std::vector<Edit> (*edits)(const Variant&, const Course&);
  bool merges;  // several of its edits may succeed together
};

// The call comes last, since many threads and values keep a fault in sight while the code changes.
constexpr Pass passes[] = {{slicing_edits, false},
                           {cutting_edits, false},
                           {code_edits, true},
                           {launch_edits, false},
                           {data_edits, true}};
constexpr std::size_t code_passes = 3;

std::size_t count_unwritten(const Variant& variant) {
  std::size_t count = 0;
  for (const ptx::Function* function : variant.ptx->functions())
    count += variants::count_unwritten(*function);
  return count;
}

}  // namespace

Reducer::Reducer(Variant variant, Trial trial, Options options)
    : best_(std::move(variant)),
      trial_(std::move(trial)),
      size_(size_of(best_)),
      unwritten_(count_unwritten(best_)),
      options_(options),
      most_steps_(2 * trial_.steps + 100'000) {}

Reducer::Size Reducer::size_of(const Variant& variant) {
  enum { instructions, registers, threads, bytes, nonzero, statements };
  Size size{};
  for (const variants::Located& one : instructions_of(*variant.ptx)) {
    ++size[instructions];
    size[registers] += one.instruction->guard.has_value();
    for (const ptx::Operand& operand : one.instruction->operands)
      size[registers] += operand.is_name() || !operand.parts.empty();
  }
  for (const workload::Launch& launch : variant.which.launches)
    size[threads] = launch.geometry.grid->count() * launch.geometry.block->count();
  for (const workload::Content& input : variant.inputs) {
    size[bytes] += input.size();
    if (const Bytes* stored = input.stored())
      size[nonzero] += stored->size() - std::ranges::count(*stored, 0);
  }
  size[statements] = variant.ptx->items.size();
  return size;
}

void Reducer::consider(std::vector<Edit> edits) {
  Variant variant = apply(best_, edits, tidies_.value_or(true));
  const Size size = size_of(variant);
  // A report must not read a register that was never written, even where that makes no difference.
  if ((tidies_ && size >= size_) || count_unwritten(variant) > unwritten_) return;
  Hasher hasher;
  hasher.add(print(*variant.ptx)).add(fmt::format("{} {}", size[2], size[3]));
  for (const workload::Content& input : variant.inputs)
    if (input.stored() != nullptr) hasher.add(*input.stored());
  if (tried_.insert(hasher.hex()).second)
    proposed_.push_back({std::move(variant), size, std::move(edits)});
}

// The best two together, the best three, and so on.
void Reducer::propose_merges() {
  std::vector<Edit> edits = successes_[0].edits;
  for (std::size_t at = 1; at < successes_.size(); ++at) {
    std::ranges::copy(successes_[at].edits, std::back_inserter(edits));
    consider(edits);
  }
}

// The passes over the code are repeated until none gains, before those over the call get a turn.
bool Reducer::start_next_pass() {
  const std::size_t count = options_.shrinks_call ? std::size(passes) : code_passes;
  if (pass_ >= count) return false;
  if (++pass_ >= code_passes && std::exchange(has_gained_, false)) pass_ = 0;
  if (pass_ >= count) return false;
  edits_ = passes[pass_].edits(best_, follow(best_, trial_, options_.timeout_s));
  next_edit_ = 0;
  return true;
}

void Reducer::accept(Candidate candidate) {
  best_ = std::move(candidate.variant);
  trial_ = std::move(candidate.trial);
  size_ = candidate.size;
  unwritten_ = count_unwritten(best_);
  successes_.clear();
  const std::size_t left = edits_.size() - next_edit_;
  edits_ = passes[pass_].edits(best_, follow(best_, trial_, options_.timeout_s));
  // It goes on about where it was. Its turn will come again for what it has passed.
  next_edit_ = passes[pass_].merges ? edits_.size() - std::min(left, edits_.size()) : edits_.size();
  has_gained_ = true;
}

std::vector<Attempt> Reducer::propose() {
  proposed_.clear();
  if (!is_failure(trial_.decision.verdict)) return {};
  if (!tidies_) consider({});
  if (!successes_.empty()) {
    propose_merges();
    if (proposed_.empty()) accept(std::move(successes_[0]));
  }
  while (proposed_.empty() && (next_edit_ < edits_.size() || start_next_pass()))
    while (next_edit_ < edits_.size() && proposed_.size() < options_.width)
      consider({edits_[next_edit_++]});
  std::vector<Attempt> attempts;
  for (const Candidate& candidate : proposed_) attempts.push_back({candidate.variant, most_steps_});
  return attempts;
}

void Reducer::take(std::span<const Trial> trials) {
  if (trials.empty()) return;
  const bool were_merges = !successes_.empty();
  for (std::size_t at = 0; at < trials.size(); ++at)
    if (trials[at].fails_like(trial_))
      successes_.emplace_back(std::move(proposed_[at])).trial = trials[at];
  std::ranges::stable_sort(successes_, {}, &Candidate::size);
  if (!tidies_) {
    tidies_ = !successes_.empty();
    if (successes_.empty()) successes_.push_back({best_, size_, {}, trial_});
    accept(std::move(successes_[0]));
    next_edit_ = 0;
  } else if (!successes_.empty() && (were_merges || !passes[pass_].merges)) {
    accept(std::move(successes_[0]));
  }
}

void finish(std::span<Reducer> reducers, const variants::Rig& rig,
            const std::function<void()>& on_step) {
  while (true) {
    std::vector<Attempt> attempts;
    std::vector<std::size_t> starts = {0};
    for (Reducer& reducer : reducers) {
      std::ranges::move(reducer.propose(), std::back_inserter(attempts));
      starts.push_back(attempts.size());
    }
    if (attempts.empty()) return;
    const std::vector<Trial> trials = rig.run(attempts);
    for (std::size_t at = 0; at < reducers.size(); ++at)
      reducers[at].take(std::span(trials).subspan(starts[at], starts[at + 1] - starts[at]));
    if (on_step) on_step();
  }
}

}  // namespace workbench::reduce
