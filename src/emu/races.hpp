#pragma once

#include <algorithm>
#include <vector>

#include "emu/device_names.hpp"
#include "emu/warp.hpp"

// Finds two accesses to one byte, at least one of which changes it, that nothing orders.
namespace workbench::emu {

struct AddressRange {
  u64 begin = ~u64{0}, end = 0;

  bool overlaps(AddressRange other) const { return begin < other.end && other.begin < end; }
  void include(AddressRange other) {
    *this = {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

// One lane's part in a step.
struct Accessor {
  const Step& step;
  Warp& warp;
  unsigned lane;
  Scope scope = Scope::none;
  u16 stream = 0;          // the agent that acts for it later, if any
  bool is_engine = false;  // the copy engine or a tensor core, which needs a proxy fence
};

// The shadow of one block's shared memory.
class SharedShadow {
 public:
  // `is_private` where no other block can reach it.
  SharedShadow(u32 bytes, bool is_private);

  // For a new block, and for a barrier that all of its warps pass.
  void start();
  void settle();

  bool is_watching() const { return !lines_.empty(); }
  // Throws a Fault for a race that is certain.
  void note(const Accessor& who, const Touch& touch);
  // Between two barriers, most kernels only read what they do not write. Such reads are put in a
  // list, which is looked at only if a write comes near. False where these must be noted at once.
  bool postpone(const Step& step, Warp& warp, const Row& addresses, u32 size, AddressRange range);

 private:
  struct PostponedRead {
    std::array<u32, warp_size> addresses;
    LaneMask lanes;
    u32 size;
    Access first;  // of lane 0
  };

  void note_postponed_reads();

  std::vector<Line> lines_;
  bool is_private_;
  AddressRange written_, unsettled_, postponed_range_;  // no barrier settles asynchronous writes
  std::vector<PostponedRead> postponed_;
};

// A race here is a remark, as it may yet be excused. While other workers run, this and the next
// also carry out a write, so that whoever finds it in the shadow finds its value in memory.
void note_global(const Accessor& who, const Touch& touch);

// A quick way for a whole line that consecutive lanes store. False where it must be noted in full.
bool note_first_write(const Accessor& who, u64 address, u32 element_bytes, bool changes, u8* bytes,
                      const u8* after);

// Orders the accesses of these lanes among themselves.
void sync_lanes(Warp& warp, LaneMask lanes);

// The warp's past joins what a barrier knows, and the reverse.
void arrive(Warp& warp, Knowledge& barrier);
void leave(Warp& warp, const Knowledge& barrier);

device::Site site_of(const Grid& grid, const Access& access);

}  // namespace workbench::emu
