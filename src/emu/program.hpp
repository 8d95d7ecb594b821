#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "emu/module.hpp"
#include "emu/ops/op.hpp"
#include "sass/disassembly.hpp"
#include "sass/scoreboard.hpp"

// A kernel's code, decoded once into the form that runs.
namespace workbench::emu {

struct Warp;

// Names one register of any kind. It is the index of its row, or stands for a predicate.
using Slot = u16;

namespace slots {
inline constexpr Slot zeros = 0;  // RZ as a source, up to 16 words wide
inline constexpr Slot sink = 16;  // RZ as a result
inline constexpr Slot predicates = 32;
inline constexpr Slot uniform_predicates = 40;
inline constexpr Slot convergence = 48;
inline constexpr Slot uniforms = 64;
inline constexpr Slot vectors = 144;  // as many as the kernel declares, then Rpc, then constants
}  // namespace slots

// Indices into a warp's predicates. UP0 is 8, and the place of UPT takes discarded results.
inline constexpr u8 predicate_true = 7;
inline constexpr u8 predicate_sink = 15;

inline bool is_predicate(Slot slot) {
  return slot >= slots::predicates && slot < slots::convergence;
}

// Whether a warp has just one, which all of its lanes share.
inline bool is_uniform(Slot slot) {
  return (slot >= slots::uniform_predicates && slot < slots::convergence) ||
         (slot >= slots::uniforms && slot < slots::vectors);
}

// "R4", "UP0"
std::string slot_name(Slot slot);

struct Step;
// Runs an instruction for `warp.executing`. It may write anything to the other lanes' results.
using Action = void (*)(const Step&, Warp&);

// What it takes to run one instruction. It fills one cache line.
struct alignas(64) Step {
  Op op;
  Action action = nullptr;  // null for arithmetic, which has `op.handler`
  s32 offset = 0;           // added to an address, or the step that a branch goes to
  u32 index = 0;
};

// How an instruction treats values that were never written.
enum class Flow : u8 {
  arithmetic,  // the machine works out which bits of its results depend on them
  plain,       // its results are always defined
  carrying,    // its action marks its results itself
  control,     // as `carrying`, and it may leave the straight path
};

// A source that must not depend on anything never written.
struct Need {
  enum class Use : u8 { address, branch, global_memory, synchronisation };
  Slot slot;
  Use use;
  u32 bits;
};

// Instructions in a row that are checked as one, because none has a guard, branches, or can make a
// never-written value from written ones.
struct Stretch {
  u32 length = 0;
  std::vector<Slot> reads;  // before the stretch itself writes them
  std::vector<Slot> writes;
};

// An earlier step whose result this one reads too soon, if no branch is taken between them.
struct ShortStall {
  u32 producer;
  std::string message;
};

// What the checks need to know of one instruction.
struct Facts {
  Flow flow = Flow::plain;
  u8 guard = predicate_true;
  bool guard_inverted = false;
  bool whole_warp = false;  // all 32 lanes must execute it together
  // Of an access that the memory model treats as atomic.
  enum class Use : u8 { other, combines, volatile_store, blind_exchange } use = Use::other;
  bool awaits_copies = false;  // its wait mask completes asynchronous copies
  sass::Queue queue = sass::Queue::none;
  bool drains_shared_sources = false, drains_matrix_results = false;
  sass::Control control;
  std::vector<Slot> reads;  // without the guard
  std::vector<Slot> writes;
  std::vector<Need> needs;
  std::vector<ShortStall> short_stalls;
  Stretch stretch;  // the one that starts here, if any

  // Why executing it ends the launch, where it could not be decoded.
  device::Fault::Kind failure_kind = device::Fault::Kind::unsupported;
  device::Fault::Cause failure_cause = device::Fault::Cause::unknown;
  std::string failure;

  bool guarded() const { return guard != predicate_true || guard_inverted; }
};

// A row that holds one value in every lane, for the whole launch.
struct ConstantRow {
  std::optional<u8> bank;
  u32 value = 0;  // or its offset in the bank
};

struct Program {
  sass::Listing listing;  // for messages
  std::string name;
  std::vector<Step> steps;
  std::vector<Facts> facts;

  Slot first_constant = 0;
  std::vector<ConstantRow> constants;

  bool scoreboard_proven = false;  // no path has a scoreboard hazard, so none need be looked for
  bool blocks_in_order = false;  // blocks can see each other, through atomics or volatile accesses
  bool has_reductions = false;   // global atomics whose results it does not read
  bool polls_barrier_objects = false;  // with plain loads, as before sm_90
  bool yields = false;                 // ptxas puts a YIELD in most loops that may be waiting
  bool polls = false;                  // a loop reads memory that another warp may be changing
  bool draws_tickets = false;  // it uses the result of an atomic that may be in shared memory
  u8 copy_barriers = 0;        // the scoreboard barriers that asynchronous copies release
};

// All that it needs and the emulator lacks, each once: "PMTRIG", "modifier .FOO of LDG".
std::vector<std::string> list_gaps(const Program& program);

// Never fails: an instruction that cannot run says why when it is executed.
Program decode_program(sass::Listing listing, const Module& module);

}  // namespace workbench::emu
