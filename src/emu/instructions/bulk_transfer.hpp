#pragma once

#include "emu/instructions/atomic_operation.hpp"

// How the copy engine moves bytes, for bulk and tensor copies alike.
namespace workbench::emu {

struct Extent {
  Space space;  // shared for the block's own, or generic for any in its cluster
  u64 address;
  u32 size;
};

// Bytes on their way, with their never-written bits.
struct Parcel {
  explicit Parcel(u32 size) : bytes(size), unknown(size) {}
  Bytes bytes, unknown;
};

// These move an extent to or from the parcel's bytes from `at` on.
void fetch(const Accessor& who, Extent from, Parcel& parcel, u32 at);
// With a reduction, the bytes are combined with what is there.
void deliver(const Accessor& who, Extent to, const Parcel& parcel, u32 at,
             std::optional<AtomicMode> reduction);

// The warp's stream of copies to global memory.
Accessor bulk_accessor(const Step& step, Warp& warp);

// Reports a misaligned address or size.
void require_alignment(const Accessor& who, u64 value, u32 alignment, std::string_view what);

// The blocks that a copy to this shared address reaches, as the top bytes of their addresses.
std::vector<u32> destinations(const Accessor& who, u32 address, std::optional<u16> multicast);

// Takes the next operand, `[URn]`, as all the registers that it stands for.
void decode_uniform_tuple(StepDecoder& decoder, u32 position);
// Takes a last `desc[URn]`, which holds a caching policy.
void decode_cache_policy(StepDecoder& decoder);

inline u32 uniform_word(const Step& step, const Warp& warp, u32 position, u32 word = 0) {
  return warp.rows[step.op.sources[position] + word][0];
}
inline u64 uniform_pair(const Step& step, const Warp& warp, u32 position) {
  return u64{uniform_word(step, warp, position, 1)} << 32 | uniform_word(step, warp, position);
}

}  // namespace workbench::emu
