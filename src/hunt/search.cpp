#include "hunt/search.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "hunt/recipes.hpp"
#include "ptx/print.hpp"

namespace workbench::hunt {
namespace {

using variants::Attempt;
using variants::Trial;
using variants::Variant;

// Programs that were started together. It counts as done when all its hits are reduced.
struct Block {
  u64 first = 0;
  Tally tally;
  std::size_t open_hits = 0;
};

struct Reduction {
  u64 program;
  std::shared_ptr<Block> block;
  reduce::Reducer reducer;
  std::size_t proposed = 0;
};

constexpr u64 smallest_block = 32, largest_block = 512;
constexpr std::size_t most_reductions = 48;  // with so many, a core starts no block
constexpr std::size_t width_of_reduction = 12;

// What the cores share.
class Ledger {
 public:
  Ledger(const Search& search, Journal& journal)
      : search_(search),
        journal_(journal),
        next_(journal.tally.programs),
        start_s_(now_s() - journal.seconds) {}

  std::shared_ptr<Block> start_block(u64 size) {
    const std::lock_guard lock(mutex_);
    const Shard shard = journal_.shard;
    if (const auto wanted = journal_.wanted_programs) {
      const u64 own = *wanted / shard.count + u64{shard.index <= *wanted % shard.count};
      // The last ones are shared among the cores.
      const u64 left = own - std::min(own, next_);
      size = std::min(size, std::max(std::min(left, size / 4), left / core_count()));
    }
    // When the time is up, what had been started before a kill is still finished.
    if (search_.seconds && now_s() - start_s_ >= *search_.seconds)
      size = std::min(size, journal_.started - std::min(journal_.started, next_));
    if (size == 0 || has_failed_) return nullptr;
    journal_.started = std::max(journal_.started, next_ + size);
    return std::make_shared<Block>(Block{std::exchange(next_, next_ + size), {size}});
  }

  bool has_hit(u64 program) {
    const std::lock_guard lock(mutex_);
    return std::ranges::count(journal_.hits, program, &Hit::program) > 0;
  }

  void end_round(std::vector<Hit> hits, const std::vector<std::shared_ptr<Block>>& ended) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(hits, std::back_inserter(journal_.hits));
    std::ranges::sort(journal_.hits, {}, &Hit::program);
    for (const auto& block : ended) done_[block->first] = block->tally;
    while (const auto block = done_.extract(journal_.tally.programs))
      journal_.tally.add(block.mapped());
    journal_.seconds = now_s() - start_s_;
    search_.on_round(journal_);
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    has_failed_ = true;
  }

 private:
  const Search& search_;
  Journal& journal_;
  std::mutex mutex_;
  u64 next_;
  double start_s_;
  std::map<u64, Tally> done_;  // blocks that wait for an earlier one
  bool has_failed_ = false;
};

// Each round is one block of new programs and a step of every reduction, which so share the start
// of the compiler and of the disassembler.
class Core {
 public:
  Core(const Search& search, const Journal& journal, Ledger& ledger)
      : search_(search), generator_(journal.generator), shard_(journal.shard), ledger_(ledger) {}

  bool run_round() {
    std::vector<Attempt> attempts = next_steps();
    const std::size_t first_new = attempts.size();
    const auto block =
        reductions_.size() < most_reductions ? ledger_.start_block(block_size_) : nullptr;
    for (u64 at = 0; block && at < block->tally.programs; ++at) {
      const Variant& program =
          attempts.emplace_back(Attempt{generator_.program(shard_.item(block->first + at))})
              .variant;
      if (!search_.programs_folder.empty())
        write_file(search_.programs_folder / program.ptx->file, print(*program.ptx));
    }
    const std::vector<Trial> trials = search_.rig.run(attempts);
    std::span<const Trial> left = trials;
    for (Reduction& each : reductions_) {
      each.reducer.take(left.first(each.proposed));
      left = left.subspan(each.proposed);
    }
    for (std::size_t at = 0; at < left.size(); ++at)
      judge(block, shard_.item(block->first + at), attempts[first_new + at].variant, left[at]);
    // Where most programs fail, a large block would keep it reducing long past its time.
    if (block && block->open_hits < most_reductions / 4)
      block_size_ = std::min(2 * block_size_, largest_block);
    if (block && block->open_hits == 0) ended_.push_back(block);
    ledger_.end_round(std::exchange(hits_, {}), std::exchange(ended_, {}));
    return !attempts.empty();
  }

 private:
  std::vector<Attempt> next_steps() {
    std::vector<Attempt> attempts;
    reductions_.remove_if([&](Reduction& each) {
      std::vector<Attempt> own = each.reducer.propose();
      each.proposed = own.size();
      std::ranges::move(own, std::back_inserter(attempts));
      if (each.proposed != 0) return false;
      const Variant& small = each.reducer.best();
      hits_.push_back({each.program, reduce::cause_of(small, each.reducer.trial()),
                       variants::instructions_of(*small.ptx).size(), print(*small.ptx)});
      if (--each.block->open_hits == 0) ended_.push_back(each.block);
      return true;
    });
    return attempts;
  }

  void judge(const std::shared_ptr<Block>& block, u64 program, const Variant& variant,
             const Trial& trial) {
    const artifact::Verdict verdict = trial.decision.verdict;
    if (trial.build_failure == toolchain::Failure::rejected) {
      ++block->tally.refused;
    } else if (!is_failure(verdict)) {
      ++(verdict == artifact::Verdict::pass ? block->tally.passed : block->tally.undecided);
    } else if (!ledger_.has_hit(program)) {
      ++block->open_hits;
      const Variant start =
          verdict == artifact::Verdict::build_fail ? Variant{variant.ptx, variant.entry} : variant;
      reductions_.push_back(
          {program,
           block,
           {start, trial, {start.runs() ? width_of_reduction : 2, false, search_.rig.timeout_s}}});
    }
  }

  const Search& search_;
  const Generator generator_;
  const Shard shard_;
  Ledger& ledger_;
  u64 block_size_ = smallest_block;
  std::list<Reduction> reductions_;
  std::vector<Hit> hits_;
  std::vector<std::shared_ptr<Block>> ended_;
};

}  // namespace

void Search::run(Journal& journal) const {
  Ledger ledger(*this, journal);
  parallel_for(core_count(), [&](std::size_t) {
    try {
      for (Core core(*this, journal, ledger); core.run_round();) continue;
    } catch (...) {
      ledger.stop();
      throw;
    }
  });
}

std::set<u32> find_refused_features(const variants::Builder& builder, const Generator& generator) {
  std::vector<Variant> samples;
  std::vector<const Variant*> all;
  samples.reserve(feature_count());
  while (all.size() < feature_count())
    all.push_back(&samples.emplace_back(generator.sample(all.size())));
  const std::vector<variants::Built> built = builder.build(all);
  std::set<u32> refused;
  for (u32 feature = 0; feature < built.size(); ++feature)
    if (built[feature].module->build.failure == toolchain::Failure::rejected)
      refused.insert(feature);
  if (refused.size() >= recipes().size())
    throw Error(builder.toolchain->name(),
                "it refuses even the simplest kernels: " + built.back().module->build.error,
                "a toolchain to hunt in must take PTX 8.0 for the architecture");
  return refused;
}

}  // namespace workbench::hunt
