#include "emu/races.hpp"

#include <fmt/core.h>

#include <bit>
#include <thread>
#include <utility>

#include "device/race_check.hpp"
#include "emu/cluster.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

constexpr std::size_t max_postponed_reads = 16384;

bool is_asynchronous(const Access& access) { return access.agent != warp_of(access); }

u64 block_of(const Grid& grid, const Access& access) {
  return grid.block_index(access.cluster, warp_of(access) / grid.warps_in_block);
}

[[gnu::always_inline]] inline Access access_of(const Accessor& who, Access::Kind kind,
                                               u32 element_bytes) {
  const Warp& warp = who.warp;
  return {warp.cluster.time,
          static_cast<u32>(warp.cluster.index),
          static_cast<u16>(warp.agent * warp_size + who.lane),
          who.stream != 0 ? who.stream : warp.agent,
          who.step.index & 0x7f'ffffU,
          kind & 15U,
          static_cast<u32>(who.scope) & 3U,
          static_cast<u32>(std::bit_width(element_bytes)) & 7U};
}

// Adds the rules for asynchronous work, and for what machine code keeps no trace of.
class Check : public device::RaceCheck<Check, Warp> {
 public:
  Check(const Accessor& who, const Touch& touch, bool is_shared)
      : RaceCheck(who.warp, touch, access_of(who, touch.kind, touch.element_bytes)),
        who_(who),
        is_shared_(is_shared) {}

 private:
  friend RaceCheck;

  bool is_of_own_block(const Access& access) const {
    return block_of(warp_.grid, access) == warp_.block.index;
  }

  bool is_after_fence(Moment moment) const {
    return warp_.cluster.worker.releases.covers(warp_.knowledge.seen, warp_.block.index, moment,
                                                warp_.recall());
  }

  bool is_suspect_read(const History& history, const Access& now) const {
    return lacks_proxy_fence(history.writes[0]) || is_another_lanes_copy(history.writes[0], now);
  }

  void examine_further(const History& history, const Access& now, bool is_repeat, u32 offset,
                       u32 size) const {
    if (now.kind == Access::read && lacks_proxy_fence(history.writes[0]))
      throw describe(now, history.writes[0], offset, "with no fence.proxy.async between");
    if (now.kind == Access::read && is_another_lanes_copy(history.writes[0], now) &&
        plainly_precedes(history.writes[0], now))
      report(now, history.writes[0], offset);
    if (!is_repeat && is_shared_) examine_idle_store(history, now, offset, size);
  }

  // A lane's wait covers only the copies that it started.
  bool is_another_lanes_copy(const Access& write, const Access& now) const {
    return is_shared_ && write.agent == warp_.copy_stream && is_asynchronous(write) &&
           write.time > warp_.copies_shared_at && !who_.is_engine &&
           (write.thread != now.thread || now.spread != 0);
  }

  bool lacks_proxy_fence(const Access& write) const {
    return who_.is_engine && is_shared_ && write.kind == Access::write && !is_asynchronous(write) &&
           write.time > warp_.cluster.proxy_fence_time;
  }

  // Within a warp, machine code keeps no trace of the __syncwarp that would make these right.
  void examine_strictly(const Access& now, const Access& earlier, bool is_latest_write, u32 offset,
                        u32 size) const {
    using enum Facts::Use;
    Remarker* remarker = warp_.grid.remarker;
    if (is_shared_ || remarker == nullptr || !remarker->goes_on() || is_of_own_warp(earlier, now))
      return;
    const Facts::Use ours = warp_.program.facts[now.step].use,
                     theirs = warp_.program.facts[earlier.step].use;
    const auto is_plain_read = [](const Access& access) {
      return access.kind == Access::read && access.scope == 0;
    };
    const bool peeks =
        (is_plain_read(now) && theirs == combines) || (is_plain_read(earlier) && ours == combines);
    const bool overwrites = is_latest_write && now.kind != Access::idle_write &&
                            std::min(ours, theirs) == volatile_store;
    if (!(peeks || overwrites) || !find_unordered(earlier, now, size)) return;
    remarker->add(peeks ? Remarker::peek : Remarker::volatile_stores, warp_.block.index, [&] {
      return describe(
          now, earlier, offset,
          peeks ? "with nothing to order them (a volatile or atomic load would be no race)"
                : "with nothing to order them, so either value may stay");
    });
  }

  // A store that several threads repeat is meant to change nothing. One thread's did so by chance.
  void examine_idle_store(const History& history, const Access& now, u32 offset, u32 size) const {
    Remarker* remarker = warp_.grid.remarker;
    if (remarker == nullptr || !remarker->goes_on() || warp_.block.may_signal) return;
    const bool is_read = now.kind == Access::read;
    if (!is_read && now.kind != Access::idle_write) return;
    for (const Access& earlier : is_read ? history.writes : history.reads)
      if (earlier.kind == (is_read ? Access::idle_write : Access::read) &&
          !plainly_precedes(earlier, now) && !is_of_own_warp(earlier, now) &&
          find_unordered(earlier, now, size))
        remarker->add(Remarker::idle_store, warp_.block.index, [&] {
          return describe(now, earlier, offset,
                          "with no barrier between (with these data the store changed nothing)");
        });
  }

  device::Fault describe(const Access& now, const Access& earlier, u32 offset,
                         std::string_view lack) const {
    const Grid& grid = warp_.grid;
    const u64 address = touch_.address + offset, block = block_of(grid, earlier);
    const device::Site other = site_of(grid, earlier);
    const std::string place =
        is_shared_ ? fmt::format("offset {}", address - grid.module.reserved_shared_bytes)
        : grid.watch != nullptr && grid.watch->is_near(address) ? grid.watch->name_place(address)
                                                                : grid.memory.name_place(address);
    return make_fault(
        who_.step, warp_, now.thread % warp_size, FaultKind::hazard,
        fmt::format(
            "a race in {} memory: it {} {}, which {}{} {} (`{}` at {:#06x}) {}",
            is_shared_ ? "shared" : "global",
            now.kind == Access::read ? "reads"
            : is_atomic(now)         ? "updates"
                                     : "writes",
            place, describe_thread(grid, *other.thread % grid.block_shape.count()),
            is_shared_ && block == warp_.block.index ? "" : fmt::format(" of block {}", block),
            earlier.kind == Access::read ? "read" : "wrote", other.instruction, other.offset, lack),
        Cause::race, other);
  }

  void report(const Access& now, const Access& earlier, u32 offset) const {
    const Grid& grid = warp_.grid;
    const bool is_own_warp = earlier.cluster == now.cluster &&
                             (earlier.agent == warp_.agent || plainly_precedes(earlier, now));
    const bool is_same_store = is_own_warp && earlier.time == now.time && earlier.step == now.step;
    // Lanes may all store garbage to one place, to be rid of it.
    if (is_same_store && touch_.unknown_after != nullptr && touch_.unknown_after[offset] != 0)
      return;
    const bool may_be_signalled =
        !is_own_warp && earlier.cluster == now.cluster &&
        (warp_.block.may_signal ||
         warp_.cluster.blocks[warp_of(earlier) / grid.warps_in_block]->may_signal);
    const bool weighs_lanes = grid.watch != nullptr && grid.watch->weighs_lanes();
    const auto kind = is_own_warp && !is_same_store && !weighs_lanes ? Remarker::between_lanes
                      : may_be_signalled                             ? Remarker::between_warps
                                                                     : Remarker::conflict;
    const auto make = [&] {
      return describe(now, earlier, offset,
                      is_asynchronous(earlier) && earlier.cluster == now.cluster && !is_own_warp
                          ? "with no wait for that to finish"
                      : kind == Remarker::between_lanes ? "with no __syncwarp between"
                      : is_shared_                      ? "with no barrier between"
                                                        : "with nothing to order them");
    };
    if (kind == Remarker::conflict && is_shared_ && !weighs_lanes) {
      if (grid.remarker == nullptr || !grid.remarker->goes_on()) throw make();
      return grid.remarker->add(Remarker::shared_race, warp_.block.index, make);
    }
    if (grid.remarker != nullptr) grid.remarker->add(kind, warp_.block.index, make);
    if (kind == Remarker::conflict && grid.watch != nullptr)
      grid.watch->note_conflict(now.kind == Access::read ? std::optional(site_of(grid, now))
                                : earlier.kind == Access::read
                                    ? std::optional(site_of(grid, earlier))
                                    : std::nullopt,
                                touch_.address + offset);
  }

  const Accessor& who_;
  bool is_shared_;
};

class PageLock {
 public:
  PageLock(GlobalShadow::Book& book, u64 address, bool is_needed)
      : flag_(is_needed ? &book.locks[address % GlobalShadow::book_bytes / GlobalShadow::page_bytes]
                        : nullptr) {
    while (is_needed && flag_->test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  PageLock(const PageLock&) = delete;
  PageLock& operator=(const PageLock&) = delete;
  ~PageLock() {
    if (flag_ != nullptr) flag_->clear(std::memory_order_release);
  }

 private:
  std::atomic_flag* flag_;
};

// An atomic or volatile access passes on fences. A wide one may be read in parts.
void pass_on_fences(const Accessor& who, const Touch& touch) {
  Releases& releases = who.warp.cluster.worker.releases;
  for (u64 word = touch.address / 4; word <= (touch.address + touch.size - 1) / 4; ++word) {
    if (touch.kind == Access::read || touch.observes) releases.observe(word, who.warp.knowledge);
    if (touch.kind != Access::read) releases.publish(word, who.warp.knowledge);
  }
}

}  // namespace

SharedShadow::SharedShadow(u32 bytes, bool is_private)
    : lines_((bytes + Line::bytes - 1) / Line::bytes), is_private_(is_private) {}

void SharedShadow::start() {
  unsettled_ = is_private_ ? AddressRange{} : AddressRange{0, ~u64{0}};
  settle();
}

void SharedShadow::settle() {
  written_ = unsettled_;
  postponed_range_ = {};
  postponed_.clear();
}

void SharedShadow::note(const Accessor& who, const Touch& touch) {
  if (!is_watching()) return;
  if (touch.kind != Access::read) {
    const AddressRange range{touch.address, touch.address + touch.size};
    if (range.overlaps(postponed_range_)) note_postponed_reads();
    written_.include(range);
    if (who.stream != 0) unsettled_.include(range);
  }
  Check check(who, touch, true);
  for (u32 done = 0; done < touch.size;) {
    Line& line = lines_[(touch.address + done) / Line::bytes];
    line.renew(who.warp.cluster.index);
    done = check.run(line, done);
  }
}

bool SharedShadow::postpone(const Step& step, Warp& warp, const Row& addresses, u32 size,
                            AddressRange range) {
  if (!is_watching()) return true;
  if (range.overlaps(written_)) return false;
  if (postponed_.size() == max_postponed_reads) note_postponed_reads();
  postponed_.push_back(
      {addresses, warp.executing, size, access_of({step, warp, 0}, Access::read, 0)});
  postponed_range_.include(range);
  return true;
}

void SharedShadow::note_postponed_reads() {
  for (const PostponedRead& reads : postponed_)
    for (const unsigned lane : SetBits(reads.lanes)) {
      Access access = reads.first;
      access.thread += lane;
      const u32 start = reads.addresses[lane] % Line::bytes;
      Line& line = lines_[reads.addresses[lane] / Line::bytes];
      line.renew(access.cluster);
      line.cut_to(std::countr_zero(reads.size));
      for (u32 at = start; at < start + reads.size; at += 1U << line.shift())
        remember(line.cell(at).reads, access);
    }
  postponed_.clear();
  postponed_range_ = {};
}

bool note_first_write(const Accessor& who, u64 address, u32 element_bytes, bool changes, u8* bytes,
                      const u8* after) {
  GlobalShadow& shadow = *who.warp.grid.shadow;
  Worker& worker = who.warp.cluster.worker;
  GlobalShadow::Book* book = worker.book_at(shadow, address);
  if (book == nullptr) return true;
  const PageLock lock(*book, address, worker.has_company);
  GlobalShadow::Page& page = shadow.page(*book, address);
  Access& only = page.only_writes[address % GlobalShadow::page_bytes / Line::bytes];
  if (page.lines || only.kind != Access::nothing) return false;
  only = access_of(who, changes ? Access::write : Access::idle_write, element_bytes);
  if (worker.has_company) std::memcpy(bytes, after, Line::bytes);
  return true;
}

void note_global(const Accessor& who, const Touch& touch) {
  GlobalShadow* const shadow = who.warp.grid.shadow;
  if (shadow == nullptr) return;
  Worker& worker = who.warp.cluster.worker;
  if (who.scope != Scope::none && who.stream == 0) pass_on_fences(who, touch);
  Check check(who, touch, false);
  for (u32 done = 0; done < touch.size;) {
    const u64 address = touch.address + done;
    GlobalShadow::Book* book = worker.book_at(*shadow, address);
    if (book == nullptr) return;
    const PageLock lock(*book, address, worker.has_company);
    Line& line = shadow->line(shadow->page(*book, address), address);
    const u32 capacity = line.capacity();
    const u32 start = std::exchange(done, check.run(line, done));
    if (worker.has_company && touch.kind == Access::write)
      std::memcpy(touch.before + start, touch.after + start, done - start);
    if (line.capacity() != capacity) shadow->count_cells(line.capacity() - capacity);
  }
}

void sync_lanes(Warp& warp, LaneMask lanes) {
  warp.copies_shared_at = warp.knowledge.time_of(warp.copy_stream);
  if ((warp.live & ~lanes) == 0)
    warp.knowledge.learn(warp.agent, warp.cluster.tick());
  else if (!std::has_single_bit(lanes))
    warp.lane_clocks.sync(lanes, warp.cluster.tick());
}

void arrive(Warp& warp, Knowledge& barrier) {
  warp.cluster.worker.releases.merge(barrier, warp.knowledge);
  barrier.learn(warp.agent, warp.cluster.tick());
}

void leave(Warp& warp, const Knowledge& barrier) {
  warp.cluster.worker.releases.merge(warp.knowledge, barrier);
  warp.copies_shared_at = warp.knowledge.time_of(warp.copy_stream);
}

device::Site site_of(const Grid& grid, const Access& access) {
  const sass::Instruction& instruction = grid.program.listing[access.step];
  const u32 thread = access.thread % (grid.warps_in_block * warp_size);
  return {instruction.text, instruction.offset,
          block_of(grid, access) * grid.block_shape.count() + thread, grid.program.name};
}

}  // namespace workbench::emu
