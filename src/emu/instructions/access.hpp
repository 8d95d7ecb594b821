#pragma once

#include "emu/races.hpp"
#include "emu/step_decoder.hpp"
#include "emu/warp.hpp"

// What the instructions that touch memory have in common.
namespace workbench::emu {

enum class Space : u8 { global, shared, local, generic, constant };

inline constexpr u32 max_access_words = 8;

// The `Op::mode` of such an instruction is this, or starts with it.
struct AccessMode {
  u8 size = 4;
  Space space = Space::global;
  Scope scope = Scope::none;
  u8 scale = 1;  // of the base
  bool is_signed : 1 = false;
  bool wide_base : 1 = false;
  bool transposed : 1 = false;  // LDSM, STSM
  bool zero_fill : 1 = false;   // LDGSTS

  u8 words() const { return size < 4 ? 1 : size / 4; }
};

inline AccessMode access_mode(const Step& step) { return mode_of<AccessMode>(step.op); }

// The positions of a memory instruction's sources.
namespace operands {
inline constexpr u32 base = 0, uniform = 1, data = 2, more_data = 3;
}

// By the opcode's last letter: LDG, LDS, LDL, or none for generic.
Space space_of(std::string_view opcode, std::string_view stem);

// Takes .U8 to .256.
AccessMode decode_size(StepDecoder& decoder);
// Takes the modifiers of caching and of scope.
void decode_memory_hints(StepDecoder& decoder, AccessMode& mode);
// Takes the next operand as the step's address.
void decode_address(StepDecoder& decoder, AccessMode& mode);

u64 address_of(const Accessor& who);

inline Space resolve_generic(u64 address) {
  if (address >> 32 == shared_window) return Space::shared;
  return address >> 32 == local_window ? Space::local : Space::global;
}

struct Place {
  Space space;  // never generic
  u64 address;
  u8* bytes;
  u8* unknown;             // null in global memory
  Block* owner = nullptr;  // of shared memory
  bool may_race = false;   // it is shared memory, or global memory that is no input
  u8* written = nullptr;   // as in GlobalMemory::Allocation
};

// A shared address has the rank of a block in its top byte. LDS and STS ignore that; other
// instructions reach that block, as a generic address does.
inline constexpr u32 shared_offset_bits = 0xff'ffff;
inline u64 in_cluster(u32 address) { return u64{shared_window} << 32 | address; }

// Reports an access that is misaligned or out of bounds. `verb` is "read" or "write".
Place locate(const Accessor& who, Space space, u64 address, u32 size, std::string_view verb);
// The same for a range of any size, which need only start at a multiple of `alignment`.
Place locate_range(const Accessor& who, Space space, u64 address, u32 size, u32 alignment,
                   std::string_view verb);

[[noreturn]] void fail_misaligned(const Accessor& who, Space space, u64 address, u32 size,
                                  std::string_view verb);

// Checks an access for races.
void note(const Accessor& who, const Place& place, Touch touch);

// For a read of global memory: true, and their bits are set in `unknown`, where some of the bytes
// were never written.
bool copy_unknown(const Accessor& who, const Place& place, u32 size, u8* unknown);

// Gathers a load lane by lane. It may overwrite its own address, so registers are written last.
class Loaded {
 public:
  // With the never-written bits that it has there.
  void set(const Accessor& who, const Place& place, AccessMode mode);
  void set_word(unsigned lane, u32 word, u32 value, u32 unknown, Origin::Kind origin);
  void broadcast(unsigned lane);
  void commit(const Step& step, Warp& warp, AccessMode mode);

 private:
  void expect_unknown(Origin::Kind origin);

  std::array<Row, max_access_words> values_, unknown_;
  std::optional<Origin::Kind> origin_;  // `unknown_` is set only once this is
};

// Up to 32 bytes on their way to memory.
struct Stored {
  std::array<u32, max_access_words> value{}, unknown{};
};

// These check for races.
Place read_from(const Accessor& who, Space space, u64 address, u32 size);
void write_to(const Accessor& who, const Place& place, u32 size, const Stored& data);
// Reports a never-written value that reaches global memory.
void store_bytes(const Accessor& who, const Place& place, u32 size, const Stored& data);

// The slot of this word of the step's data, which has two operands from 256 bits on.
inline Slot data_slot(const Step& step, u32 word) {
  return step.op.sources[operands::data + word / 4] + word % 4;
}

inline Slot result_slot(const Step& step, u32 word) { return step.op.results[word / 4] + word % 4; }

}  // namespace workbench::emu
