#pragma once

#include <bit>
#include <optional>

#include "device/order.hpp"
#include "device/shadow.hpp"

// The rules for a race: two accesses to one byte, at least one of which changes it, that nothing
// orders.
namespace workbench::device {

inline u32 warp_of(const Access& access) { return access.thread / lanes_in_warp; }
inline bool is_atomic(const Access& access) { return access.kind >= Access::accumulation; }

inline void remember(std::array<Access, 2>& latest, const Access& now) {
  // One from another cluster stays unordered for longest.
  const bool has_room = latest[1].kind == Access::nothing;
  const bool is_new =
      latest[0].cluster != now.cluster || (latest[0].thread != now.thread && has_room) ||
      (latest[0].agent != now.agent && (has_room || latest[1].cluster == now.cluster));
  if (is_new && latest[0].kind != Access::nothing) latest[1] = latest[0];
  latest[0] = now;
}

// Holds one access against the history of the cells that it covers, and adds it to them.
// `Device` derives from it, and has is_of_own_block(access), is_after_fence(moment) and
// report(now, earlier, offset). A `Warp` has an agent, its knowledge and its lane_clocks.
template <typename Device, typename Warp>
class RaceCheck {
 public:
  RaceCheck(Warp& warp, const Touch& touch, const Access& whole)
      : warp_(warp), touch_(touch), whole_(whole) {}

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

 protected:
  const Device& own() const { return static_cast<const Device&>(*this); }

  // A device may hide these, to look for more.
  bool is_suspect_read(const History&, const Access&) const { return false; }
  void examine_strictly(const Access&, const Access&, bool, u32, u32) const {}
  void examine_further(const History&, const Access&, bool, u32, u32) const {}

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
           (now.kind != Access::read || !own().is_suspect_read(history, now));
  }

  static bool is_of_own_warp(const Access& earlier, const Access& now) {
    return earlier.cluster == now.cluster && warp_of(earlier) == warp_of(now);
  }

  bool may_race(const Access& earlier, const Access& now) const {
    const auto narrower = static_cast<Scope>(std::min<u32>(earlier.scope, now.scope));
    if (narrower == Scope::device || (narrower == Scope::block && own().is_of_own_block(earlier)))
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
      if (warp_.knowledge.seen != 0 && own().is_after_fence(moment)) return std::nullopt;
      return earlier;
    }
    for (u32 offset = 0; offset < size;
         offset += earlier.spread == 0 ? size : 1U << (earlier.spread - 1)) {
      const Access part = earlier.part(offset, 0);
      if (part.thread != now.thread &&
          part.time >
              warp_.lane_clocks.time_of(part.thread % lanes_in_warp, now.thread % lanes_in_warp))
        return part;
    }
    return std::nullopt;
  }

  [[gnu::noinline]] void examine(History& history, Access& now, u32 offset, u32 size) const {
    u32 repeated = Access::nothing;
    for (const auto* latest : {&history.writes, &history.reads})
      for (const Access& earlier : *latest) {
        if (plainly_precedes(earlier, now)) continue;
        const bool is_race = may_race(earlier, now);
        if (!is_race)
          own().examine_strictly(now, earlier, &earlier == history.writes.data(), offset, size);
        const bool is_repeat = now.kind == Access::idle_write && latest == &history.writes;
        const auto other = is_race || is_repeat ? find_unordered(earlier, now, size) : std::nullopt;
        if (other && is_race) own().report(now, *other, offset);
        if (other && is_repeat)
          repeated =
              std::max<u32>(repeated, other->cluster != now.cluster ? Access::widely_repeated_write
                                      : is_of_own_warp(*other, now) ? Access::warp_repeated_write
                                                                    : Access::repeated_write);
      }
    own().examine_further(history, now, repeated != Access::nothing, offset, size);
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

  Warp& warp_;
  const Touch& touch_;
  Access whole_;
};

}  // namespace workbench::device
