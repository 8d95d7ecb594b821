#pragma once

#include "interp/machine.hpp"

// Loads and stores in every state space, with their checks.
namespace workbench::interp {

// Bytes that a thread may access.
struct Place {
  u8* bytes = nullptr;
  u64 address = 0;           // in its region, or in global memory
  Region* region = nullptr;  // null for global memory
  bool can_race = false, is_read_only = false;

  Place after(u64 offset) const {
    return {bytes + offset, address + offset, region, can_race, is_read_only};
  }
};

// How an access goes together with those of other threads.
struct Manner {
  device::Scope scope = device::Scope::none;
  bool is_atomic = false;
  u64 commutes_as = 0;  // see Contender
  bool observes = false;
};

// Throws a Fault unless `size` bytes are there, at a multiple of `alignment`.
Place locate(Thread& thread, Space space, const Value& address, u64 size, u64 alignment);

// These take up to 8 bytes, which must be aligned.
Value load(Thread& thread, const Place& place, unsigned size, const Manner& manner = {});
void store(Thread& thread, const Place& place, unsigned size, const Value& value,
           const Manner& manner = {});
// A load that the race check does not see, as the first half of an atomic.
Value peek(Thread& thread, const Place& place, unsigned size);
void copy(Thread& thread, const Place& to, const Place& from, u64 size);

void keep_loose_bits(LooseWords& words, u64 address, unsigned size, const Value& value);

// Where the space starts among generic addresses.
u64 window_of(Space space);
Space space_at(const Thread& thread, u64 generic_address);

}  // namespace workbench::interp
