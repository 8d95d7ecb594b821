#include "emu/races.hpp"

#include <fmt/core.h>

#include <bit>
#include <thread>
#include <utility>

#include "emu/cluster.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

constexpr std::size_t max_postponed_reads = 16384;

u32 warp_of(const Access& access) { return access.thread / warp_size; }
bool is_atomic(const Access& access) { return access.kind >= Access::accumulation; }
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

void remember(std::array<Access, 2>& latest, const Access& now) {
  // One from another cluster stays unordered for longest.
  const bool has_room = latest[1].kind == Access::nothing;
  const bool is_new =
      latest[0].cluster != now.cluster || (latest[0].thread != now.thread && has_room) ||
      (latest[0].agent != now.agent && (has_room || latest[1].cluster == now.cluster));
  if (is_new && latest[0].kind != Access::nothing) latest[1] = latest[0];
  latest[0] = now;
}

// Holds one access against the history of the cells that it covers, and adds it to them.
class Check {
 public:
  Check(const Accessor& who, const Touch& touch, bool is_shared)
      : who_(who),
        warp_(who.warp),
        touch_(touch),
        is_shared_(is_shared),
        whole_(access_of(who, touch.kind, touch.element_bytes)) {}

  // For the bytes from `done` on that lie in this line. Gives how far that leads.
  u32 run(Line& line, u32 done) {
    const u32 start = (touch_.address + done) % Line::bytes;
    const u32 end = std::min(Line::bytes, start + touch_.size - done);
    line.cut_to(std::countr_zero(start | end));
    for (u32 at = start; at < end;) {
      const u32 offset = done + at - start, size = 1U << line.shift();
      Access now = whole_.part(offset, line.shift());
      History& history = line.cell(at);
      if (now.kind == Access::write && !changes(offset, size)) now.kind = Access::idle_write;
      if (!is_quiet(history, now)) {
        if (now.spread != 0) {
          line.cut_to(now.spread - 1);
          continue;
        }
        examine(history, now, offset, size);
      }
      record(history, now);
      at += size;
    }
    return done + end - start;
  }

 private:
  bool changes(u32 offset, u32 size) const {
    const auto differ = [&](const u8* before, const u8* after) {
      return before[offset] != after[offset] ||
             std::memcmp(before + offset, after + offset, size) != 0;
    };
    return differ(touch_.before, touch_.after) ||
           (touch_.unknown_before != nullptr &&
            differ(touch_.unknown_before, touch_.unknown_after));
  }

  bool plainly_precedes(const Access& earlier, const Access& now) const {
    return earlier.kind == Access::nothing ||
           (earlier.cluster == now.cluster &&
            (earlier.time <= warp_.knowledge.time_of(earlier.agent) ||
             (earlier.agent == warp_.agent && earlier.thread == now.thread &&
              earlier.spread == now.spread)));
  }

  bool is_quiet(const History& history, const Access& now) const {
    const auto precede = [&](const std::array<Access, 2>& latest) {
      return plainly_precedes(latest[0], now) && plainly_precedes(latest[1], now);
    };
    const bool needs_reads = now.kind != Access::read || is_atomic(history.writes[0]);
    return precede(history.writes) && (!needs_reads || precede(history.reads)) &&
           (now.kind != Access::read || !(lacks_proxy_fence(history.writes[0]) ||
                                          is_another_lanes_copy(history.writes[0], now)));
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

  static bool is_of_own_warp(const Access& earlier, const Access& now) {
    return earlier.cluster == now.cluster && warp_of(earlier) == warp_of(now);
  }

  bool may_race(const Access& earlier, const Access& now) const {
    const auto narrower = static_cast<Scope>(std::min<u32>(earlier.scope, now.scope));
    if (narrower == Scope::device ||
        (narrower == Scope::block && block_of(warp_.grid, earlier) == warp_.block.index))
      return false;
    const auto disturbs_reads = [](const Access& access) {
      return access.kind == Access::write || access.kind == Access::accumulation;
    };
    if (now.kind == Access::read)
      return disturbs_reads(earlier) ||
             (earlier.kind == Access::repeated_write && earlier.cluster != now.cluster) ||
             (earlier.kind == Access::warp_repeated_write && !is_of_own_warp(earlier, now));
    if (earlier.kind == Access::read) return disturbs_reads(now);
    return now.kind != Access::idle_write || is_atomic(earlier);
  }

  // Of a cell that several lanes shared, the first whose access is not ordered before this one.
  std::optional<Access> find_unordered(const Access& earlier, const Access& now, u32 size) const {
    if (earlier.cluster != now.cluster || earlier.agent != warp_.agent) {
      const Moment moment{earlier.cluster, earlier.agent, earlier.time};
      if (warp_.knowledge.seen != 0 &&
          warp_.cluster.worker.releases.covers(warp_.knowledge.seen, warp_.block.index, moment,
                                               warp_.recall()))
        return std::nullopt;
      return earlier;
    }
    for (u32 offset = 0; offset < size;
         offset += earlier.spread == 0 ? size : 1U << (earlier.spread - 1)) {
      const Access part = earlier.part(offset, 0);
      if (part.thread != now.thread &&
          part.time > warp_.lane_clocks.time_of(part.thread % warp_size, now.thread % warp_size))
        return part;
    }
    return std::nullopt;
  }

  // Within a warp, machine code keeps no trace of the __syncwarp that would make these right.
  void examine_strictly(const Access& now, const Access& earlier, bool is_latest_write, u32 offset,
                        u32 size) const {
    using enum Facts::Use;
    Remarker* remarker = warp_.grid.remarker;
    if (remarker == nullptr || !remarker->goes_on() || is_of_own_warp(earlier, now)) return;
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

  [[gnu::noinline]] void examine(History& history, Access& now, u32 offset, u32 size) const {
    u32 repeated = Access::nothing;
    for (const auto* latest : {&history.writes, &history.reads})
      for (const Access& earlier : *latest) {
        if (plainly_precedes(earlier, now)) continue;
        const bool is_race = may_race(earlier, now);
        if (!is_race && !is_shared_)
          examine_strictly(now, earlier, &earlier == history.writes.data(), offset, size);
        const bool is_repeat = now.kind == Access::idle_write && latest == &history.writes;
        const auto other = is_race || is_repeat ? find_unordered(earlier, now, size) : std::nullopt;
        if (other && is_race) report(now, *other, offset);
        if (other && is_repeat)
          repeated =
              std::max<u32>(repeated, other->cluster != now.cluster ? Access::widely_repeated_write
                                      : is_of_own_warp(*other, now) ? Access::warp_repeated_write
                                                                    : Access::repeated_write);
      }
    if (now.kind == Access::read && lacks_proxy_fence(history.writes[0]))
      throw describe(now, history.writes[0], offset, "with no fence.proxy.async between");
    if (now.kind == Access::read && is_another_lanes_copy(history.writes[0], now) &&
        plainly_precedes(history.writes[0], now))
      report(now, history.writes[0], offset);
    if (repeated == Access::nothing && is_shared_) examine_idle_store(history, now, offset, size);
    if (repeated == Access::nothing) return;
    const Access& last = history.writes[0];
    now.kind = (is_atomic(last) ? repeated : std::max<u32>(repeated, last.kind)) & 15U;
  }

  // The plain write before a run of atomics stays, so the atomic before the last joins the reads.
  void record_atomic(History& history, const Access& now) const {
    Access& last = history.writes[0];
    if (!is_atomic(last) && last.scope == 0)
      history.writes[1] = last;
    else if (last.agent != now.agent || last.cluster != now.cluster)
      remember(history.reads, last);
    last = now;
    // What follows the use of a result comes after the atomics that it saw.
    if (touch_.observes || touch_.kind == Access::read)
      for (Access& earlier : history.reads)
        if (earlier.kind != Access::read && earlier.scope != 0) earlier = {};
  }

  void record(History& history, Access now) const {
    const Access& last = history.writes[0];
    if (now.kind == Access::read && now.scope != 0 && last.scope != 0 && !is_quiet(history, now))
      now.kind = Access::update;
    if (is_atomic(now))
      record_atomic(history, now);
    else if (now.kind == Access::read)
      remember(history.reads, now);
    else if (now.kind == Access::idle_write && last.kind != Access::nothing &&
             last.kind != Access::idle_write)
      history.writes[1] = now;
    else
      history.writes = {now};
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
  Warp& warp_;
  const Touch& touch_;
  bool is_shared_;
  Access whole_;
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
