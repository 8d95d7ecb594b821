#include "emu/reductions.hpp"

#include <algorithm>
#include <utility>

namespace workbench::emu {
namespace {

// So that neither a long block nor a thread that runs far ahead can fill the memory.
constexpr std::size_t most_deferred = 1 << 18, most_waiting_batches = 32;

void apply_all(const std::vector<Reduction>& reductions) {
  for (const Reduction& reduction : reductions) reduction.apply(reduction);
}

}  // namespace

void ReductionQueue::hand_in(u64 first, u64 end, std::vector<Reduction> reductions) {
  std::unique_lock lock(mutex_);
  if (!reductions.empty())
    moved_.wait(lock, [&] {
      return waiting_.size() < most_waiting_batches || applied_ == first || is_abandoned_;
    });
  waiting_[first] = {end, std::move(reductions)};
  while (!waiting_.empty() && waiting_.begin()->first == applied_) {
    apply_all(waiting_.begin()->second.reductions);
    applied_ = waiting_.begin()->second.end;
    waiting_.erase(waiting_.begin());
  }
  moved_.notify_all();
}

void ReductionQueue::wait_for_turn(u64 first) {
  std::unique_lock lock(mutex_);
  moved_.wait(lock, [&] { return applied_ == first || is_abandoned_; });
}

void ReductionQueue::abandon() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  moved_.notify_all();
}

void Deferral::begin(ReductionQueue& queue, u64 first) {
  queue_ = &queue;
  first_ = first;
  has_turn_ = false;
}

void Deferral::finish(u64 end) {
  buffers_.clear();
  queue_->hand_in(first_, end, std::exchange(reductions_, {}));
}

void Deferral::add(u64 address, const Reduction& reduction) {
  if (has_turn_) return reduction.apply(reduction);
  if (std::ranges::count(buffers_, address >> 32) == 0) buffers_.push_back(address >> 32);
  reductions_.push_back(reduction);
  if (reductions_.size() == most_deferred) take_turn();
}

void Deferral::end_if_touched(u64 address) {
  if (std::ranges::count(buffers_, address >> 32) > 0) take_turn();
}

void Deferral::take_turn() {
  queue_->wait_for_turn(first_);
  has_turn_ = true;
  apply_all(reductions_);
  reductions_.clear();
  buffers_.clear();
}

}  // namespace workbench::emu
