#include "emu/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/warp.hpp"

namespace workbench::emu {
namespace {

using Kind = device::Fault::Kind;
using Decode = void (*)(StepDecoder&);

Decode find_decoder(std::string_view opcode) {
  static const std::unordered_map<std::string_view, Decode> decoders = {
      {"ACQBULK", decode_nothing},
      {"ARRIVES", decode_copy_arrival},
      {"ATOM", decode_atomic},
      {"ATOMG", decode_atomic},
      {"ATOMS", decode_atomic},
      {"B2R", decode_barrier_result},
      {"BAR", decode_barrier},
      {"BGMMA", decode_warpgroup_product},
      {"BMOV", decode_convergence_move},
      {"BPT", decode_trap},
      {"BRA", decode_branch},
      {"BREAK", decode_convergence_break},
      {"BRX", decode_indirect_branch},
      {"BRXU", decode_indirect_branch},
      {"BSSY", decode_convergence_start},
      {"BSYNC", decode_convergence_wait},
      {"CALL", decode_call},
      {"CCTL", decode_cache_control},
      {"CGAERRBAR", decode_nothing},
      {"CREDUX", decode_reduce},
      {"CS2R", decode_special_register},
      {"CS2UR", decode_special_register},
      {"DEPBAR", decode_dependency_wait},
      {"ELECT", decode_elect},
      {"ENDCOLLECTIVE", decode_end_collective},
      {"ERRBAR", decode_nothing},
      {"EXIT", decode_exit},
      {"FENCE", decode_proxy_fence},
      {"HGMMA", decode_warpgroup_product},
      {"IGMMA", decode_warpgroup_product},
      {"LD", decode_load},
      {"LDC", decode_constant_load},
      {"LDCU", decode_constant_load},
      {"LDG", decode_load},
      {"LDGDEPBAR", decode_async_commit},
      {"LDGSTS", decode_async_copy},
      {"LDL", decode_load},
      {"LDS", decode_load},
      {"LDSM", decode_matrix_load},
      {"LEPC", decode_code_address},
      {"MATCH", decode_match},
      {"MEMBAR", decode_fence},
      {"NANOSLEEP", decode_yield},
      {"NOP", decode_no_operation},
      {"PREEXIT", decode_nothing},
      {"QGMMA", decode_warpgroup_product},
      {"QSPC", decode_space_query},
      {"R2UR", decode_to_uniform},
      {"RED", decode_atomic},
      {"REDAS", decode_remote_store},
      {"REDG", decode_atomic},
      {"REDUX", decode_reduce},
      {"RET", decode_return},
      {"RPCMOV", decode_spare_move},
      {"S2R", decode_special_register},
      {"S2UR", decode_special_register},
      {"SHFL", decode_shuffle},
      {"ST", decode_store},
      {"STAS", decode_remote_store},
      {"STG", decode_store},
      {"STL", decode_store},
      {"STS", decode_store},
      {"STSM", decode_matrix_store},
      {"SYNCS", decode_barrier_object},
      {"UBLKCP", decode_bulk_copy},
      {"UBLKPF", decode_prefetch},
      {"UBLKRED", decode_bulk_copy},
      {"UCGABAR_ARV", decode_cluster_arrival},
      {"UCGABAR_WAIT", decode_cluster_wait},
      {"ULDC", decode_constant_load},
      {"USETMAXREG", decode_register_request},
      {"UTMACCTL", decode_prefetch},
      {"UTMACMDFLUSH", decode_bulk_commit},
      {"UTMALDG", decode_tensor_copy},
      {"UTMAPF", decode_prefetch},
      {"UTMAREDG", decode_tensor_copy},
      {"UTMASTG", decode_tensor_copy},
      {"VOTE", decode_vote},
      {"VOTEU", decode_vote},
      {"WARPGROUP", decode_warpgroup_wait},
      {"WARPSYNC", decode_warp_sync},
      {"YIELD", decode_yield},
  };
  const auto found = decoders.find(opcode);
  return found == decoders.end() ? nullptr : found->second;
}

constexpr std::string_view lacks = "the emulator lacks ";

void report_failure(const Step& step, Warp& warp) {
  const Facts& facts = warp.program.facts[step.index];
  std::string reason = facts.failure;
  std::vector<std::string> others = list_gaps(warp.program);
  if (reason.starts_with(lacks)) std::erase(others, reason.substr(lacks.size()));
  if (facts.failure_kind == Kind::unsupported && !others.empty())
    reason += fmt::format(" (and for other instructions: {})", join(others, "; "));
  fail(step, warp, first_lane(warp.executing), facts.failure_kind, reason, facts.failure_cause);
}

void make_failure(Program& program, u32 index, Kind kind, std::string cause) {
  Facts& facts = program.facts[index];
  facts = {.flow = Flow::control,
           .guard = facts.guard,
           .guard_inverted = facts.guard_inverted,
           .control = facts.control,
           .failure_kind = kind,
           .failure_cause = kind == Kind::unsupported ? Cause::unknown : Cause::illegal_instruction,
           .failure = std::move(cause)};
  program.steps[index].action = report_failure;
}

void decode_instruction(StepDecoder& decoder) {
  const sass::Instruction& instruction = decoder.instruction();
  const unsigned sm = decoder.module().architecture->sm;
  decoder.facts().control = instruction.control;
  decoder.facts().queue = sass::queue_of(instruction, sm);
  decoder.facts().drains_shared_sources =
      sass::drains_sources(instruction, sass::Queue::shared_memory);
  decoder.facts().drains_matrix_results =
      sass::drains_results(instruction, decoder.facts().queue, sass::Queue::matrix);
  if (const Decode decode = find_decoder(instruction.opcode)) {
    decode(decoder);
    decoder.finish();
    return;
  }
  std::optional<Form> form;
  try {
    form = decode_arithmetic(instruction);
  } catch (const Unsupported& missing) {
    throw Unsupported(fmt::format("{} of {}", missing.what(), instruction.opcode));
  }
  if (!form) throw Unsupported(instruction.opcode);
  decoder.bind(*form);
}

void decode_step(Program& program, u32 index, const Module& module, ConstantPool& pool) {
  const sass::Instruction& instruction = program.listing[index];
  if (instruction.illegal) return make_failure(program, index, Kind::crash, "illegal instruction");
  try {
    StepDecoder decoder(instruction, module, pool, program, index);
    decode_instruction(decoder);
  } catch (const Unsupported& missing) {
    make_failure(program, index, Kind::unsupported, fmt::format("{}{}", lacks, missing.what()));
  } catch (const IllegalInstruction& illegal) {
    make_failure(program, index, Kind::crash,
                 fmt::format("illegal instruction: {}", illegal.what()));
  } catch (const UndeclaredRegister& beyond) {
    make_failure(program, index, Kind::hazard,
                 fmt::format("R{} is beyond the {} registers that the kernel declares",
                             beyond.index, module.registers));
  }
}

bool may_see_other_warps(const sass::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  return opcode == "LDS" || opcode == "SYNCS" || opcode == "CALL" || opcode.starts_with("ATOM") ||
         (opcode.starts_with("LD") && instruction.has("STRONG"));
}

// Every instruction of a loop lies between some backward branch and its target.
bool has_polling_loop(const sass::Listing& listing) {
  std::optional<s64> last_look;
  for (const sass::Instruction& instruction : listing) {
    if (may_see_other_warps(instruction)) last_look = instruction.offset;
    const sass::Operand* target = sass::find_target(instruction);
    if (instruction.opcode == "BRA" && target != nullptr && last_look &&
        target->value <= *last_look)
      return true;
  }
  return false;
}

bool fits_in_stretch(const Facts& facts) {
  return (facts.flow == Flow::arithmetic || facts.flow == Flow::plain) && !facts.guarded() &&
         !facts.awaits_copies && !facts.whole_warp;
}

void extend(Stretch& stretch, const Facts& facts) {
  const auto has = [](const std::vector<Slot>& list, Slot slot) {
    return std::ranges::find(list, slot) != list.end();
  };
  ++stretch.length;
  for (const Slot slot : facts.reads)
    if (!has(stretch.writes, slot) && !has(stretch.reads, slot)) stretch.reads.push_back(slot);
  for (const Slot slot : facts.writes)
    if (!has(stretch.writes, slot)) stretch.writes.push_back(slot);
}

void find_stretches(Program& program) {
  // One never-written source sends a whole stretch down the slow path, so they are kept short.
  constexpr u32 max_length = 64;
  std::vector<bool> is_target(program.steps.size());
  for (const sass::Instruction& instruction : program.listing)
    if (const sass::Operand* target = sass::find_target(instruction))
      if (const u64 index = target->value / sass::instruction_bytes; index < is_target.size())
        is_target[index] = true;

  Stretch* open = nullptr;
  for (std::size_t index = 0; index < program.facts.size(); ++index) {
    Facts& facts = program.facts[index];
    if (!fits_in_stretch(facts)) {
      open = nullptr;
      continue;
    }
    if (open == nullptr || is_target[index] || open->length == max_length) open = &facts.stretch;
    extend(*open, facts);
  }
}

}  // namespace

std::string slot_name(Slot slot) {
  if (slot >= slots::vectors) return fmt::format("R{}", slot - slots::vectors);
  if (slot >= slots::uniforms) return fmt::format("UR{}", slot - slots::uniforms);
  if (slot >= slots::convergence) return fmt::format("B{}", slot - slots::convergence);
  if (slot >= slots::uniform_predicates)
    return fmt::format("UP{}", slot - slots::uniform_predicates);
  return fmt::format("P{}", slot - slots::predicates);
}

std::vector<std::string> list_gaps(const Program& program) {
  std::vector<std::string> gaps;
  for (const Facts& facts : program.facts) {
    if (facts.failure.empty() || facts.failure_kind != Kind::unsupported) continue;
    const std::string gap =
        facts.failure.substr(facts.failure.starts_with(lacks) ? lacks.size() : 0);
    if (std::ranges::count(gaps, gap) == 0) gaps.push_back(gap);
  }
  return gaps;
}

Program decode_program(sass::Listing listing, const Module& module) {
  Program program{.listing = std::move(listing)};
  const auto count = static_cast<u32>(program.listing.size());
  program.steps.resize(count + 1);
  program.facts.resize(count + 1);
  program.first_constant = slots::vectors + module.registers + 2;
  for (u32 index = 0; index <= count; ++index) program.steps[index].index = index;

  ConstantPool pool(program);
  for (u32 index = 0; index < count; ++index) decode_step(program, index, module, pool);
  make_failure(program, count, Kind::crash, "execution left the kernel's code");
  for (const u64 offset : module.unlinked_code)
    if (offset / sass::instruction_bytes < count)
      make_failure(program, offset / sass::instruction_bytes, Kind::unsupported,
                   "the emulator cannot link this; build it without -rdc");

  for (Facts& facts : program.facts)
    facts.awaits_copies = (facts.control.wait_mask & program.copy_barriers) != 0;
  program.polls = has_polling_loop(program.listing);
  find_stretches(program);
  return program;
}

}  // namespace workbench::emu
