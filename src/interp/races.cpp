#include "interp/races.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/race_check.hpp"

namespace workbench::interp {
namespace {

using device::Access;
using device::Line;
using device::Scope;
using device::Touch;

constexpr u64 only_reads = ~u64{0};

Access access_of(const Thread& thread, Access::Kind kind, Scope scope) {
  const Cluster& cluster = thread.cluster();
  return {cluster.time,
          cluster.index,
          static_cast<u16>(thread.warp.agent * warp_size + thread.lane()),
          thread.warp.agent,
          thread.step->number & 0x7f'ffffU,
          kind & 15U,
          static_cast<u32>(scope) & 3U};
}

class Check : public device::RaceCheck<Check, Warp> {
 public:
  Check(Thread& thread, const Place& place, const Touch& touch, Scope scope)
      : RaceCheck(thread.warp, touch, access_of(thread, touch.kind, scope)),
        thread_(thread),
        place_(place) {}

  // Holds an atomic or volatile access against the others to its word. The history of a cell is too
  // short for that, as it forgets what kinds there were. True if one of its own kind is unordered.
  bool contend(std::vector<Contender>& contenders, u64 kind) const {
    bool has_company = false;
    for (const Contender& other : contenders)
      for (const Access& earlier : other.latest) {
        if (plainly_precedes(earlier, whole_) || !find_unordered(earlier, whole_, 1)) continue;
        has_company = true;
        if (kind == 0 || other.kind != kind) thread_.doubt(Why::order);
      }
    if (thread_.grid().memory.doubt) return has_company;
    auto own = std::ranges::find(contenders, kind, &Contender::kind);
    if (own == contenders.end()) own = contenders.insert(own, {kind});
    remember(own->latest, whole_);
    return has_company;
  }

 private:
  friend RaceCheck;

  bool is_of_own_block(const Access& access) const {
    return access.cluster == whole_.cluster &&
           warp_of(access) / thread_.grid().warps_in_block() == thread_.block().rank;
  }

  bool is_after_fence(device::Moment moment) const {
    return thread_.grid().releases.covers(warp_.knowledge.seen, thread_.block().index(), moment,
                                          warp_.recall);
  }

  // A plain load beside an atomic is forgiven, but what it sees is a matter of chance.
  void examine_strictly(const Access& now, const Access& earlier, bool, u32, u32 size) const {
    const auto peeks = [](const Access& load, const Access& other) {
      return load.kind == Access::read && load.scope == 0 && is_atomic(other);
    };
    if ((peeks(now, earlier) || peeks(earlier, now)) && find_unordered(earlier, now, size))
      thread_.doubt(Why::order);
  }

  void report(const Access& now, const Access& earlier, u32 offset) const {
    const Grid& grid = thread_.grid();
    const Step& other = grid.program.step(earlier.step);
    throw thread_.fault(
        Fault::Cause::race,
        fmt::format(
            "a race: it {} {}, which another thread {} at line {} (`{}`)",
            now.kind == Access::read ? "reads" : "writes",
            place_.region != nullptr
                ? fmt::format("offset {} of {}", place_.address + offset, place_.region->name)
                : grid.memory.global.name_place(place_.address + offset),
            earlier.kind == Access::read ? "read" : "wrote", other.statement->line, other.text()));
  }

  Thread& thread_;
  const Place& place_;
};

bool meets_non_coherent_load(const Thread& thread, const device::History& history, bool stores) {
  if (!stores) return thread.step->is_non_coherent && history.writes[0].kind != Access::nothing;
  return std::ranges::any_of(history.reads, [&](const Access& earlier) {
    return earlier.kind == Access::read && thread.grid().program.step(earlier.step).is_non_coherent;
  });
}

Line* line_of(Grid& grid, const Place& place) {
  if (Region* region = place.region) {
    region->history.resize((region->size + Line::bytes - 1) / Line::bytes);
    return &region->history[place.address / Line::bytes];
  }
  auto* book = grid.shadow.book(place.address / device::GlobalShadow::book_bytes);
  if (book == nullptr) return nullptr;
  return &grid.shadow.line(grid.shadow.page(*book, place.address), place.address);
}

}  // namespace

bool note_access(Thread& thread, const Place& place, unsigned size, const u64* stored,
                 const Manner& manner) {
  Grid& grid = thread.grid();
  const bool is_strong = manner.scope != Scope::none;
  const Touch touch{.address = place.address,
                    .size = size,
                    .kind = stored == nullptr  ? Access::read
                            : manner.is_atomic ? Access::update
                                               : Access::write,
                    .observes = manner.observes,
                    .before = place.bytes,
                    .after = reinterpret_cast<const u8*>(stored)};
  // The bytes of a shared variable have addresses in this process, unlike any in global memory.
  const u64 word = (place.region != nullptr ? reinterpret_cast<u64>(place.bytes) | u64{1} << 63
                                            : place.address) /
                   4;
  Check check(thread, place, touch, manner.scope);
  bool has_company = false;
  for (u64 at = word; is_strong && at < word + (size + 3) / 4; ++at) {
    auto& contenders = place.region != nullptr ? thread.cluster().contenders : grid.contenders;
    has_company |=
        check.contend(contenders[at], stored == nullptr ? only_reads : manner.commutes_as);
    if (stored == nullptr || manner.observes) grid.releases.observe(at, thread.warp.knowledge);
    if (stored != nullptr) grid.releases.publish(at, thread.warp.knowledge);
  }
  if (Line* line = line_of(grid, place)) {
    const u32 capacity = line->capacity();
    for (u32 at = 0; at < size; at += 1U << line->shift())
      if (meets_non_coherent_load(thread, line->cell((place.address + at) % Line::bytes),
                                  stored != nullptr))
        thread.doubt(Why::stale);
    check.run(*line, 0);
    if (place.region == nullptr && line->capacity() != capacity)
      grid.shadow.count_cells(line->capacity() - capacity);
  } else {
    grid.memory.has_unsearched_parts = true;
  }
  return has_company && manner.commutes_as == float_sum;
}

void fence(Thread& thread, Scope scope) {
  Cluster& cluster = thread.cluster();
  Knowledge so_far = thread.warp.knowledge;
  so_far.learn(thread.warp.agent, cluster.tick());
  cluster.grid.releases.fence(so_far, cluster.index, thread.block().index(),
                              scope == Scope::device);
  thread.warp.knowledge.seen = so_far.seen;
}

}  // namespace workbench::interp
