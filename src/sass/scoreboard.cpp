#include "sass/scoreboard.hpp"

#include <unordered_map>

namespace workbench::sass {
namespace {

// Chips with many FP64 units need no barrier for them. But code for sm_80 or sm_100f also runs on
// chips with few, and has barriers.
bool is_fixed_fp64(const Instruction& instruction, unsigned sm) {
  const Control& control = instruction.control;
  return (sm == 70 || sm == 90 || sm == 100) && control.write_barrier == no_barrier &&
         control.read_barrier == no_barrier;
}

bool accesses_memory(Queue queue) {
  return queue == Queue::shared_memory || queue == Queue::memory;
}

// At -O0, ptxas 13.5 gives every instruction this control word, loads too, and never waits.
bool finishes_before_the_next(const Control& control) {
  return control.stall == 0 && control.yield && control.write_barrier == no_barrier &&
         control.read_barrier == no_barrier;
}

}  // namespace

Queue queue_of(const Instruction& instruction, unsigned sm) {
  using enum Queue;
  static const std::unordered_map<std::string_view, Queue> queues{
      {"LDS", shared_memory},   {"STS", shared_memory},   {"LDSM", shared_memory},
      {"STSM", shared_memory},  {"ATOMS", shared_memory}, {"SHFL", shared_memory},
      {"LD", memory},           {"ST", memory},           {"LDG", memory},
      {"STG", memory},          {"LDL", memory},          {"STL", memory},
      {"ATOM", memory},         {"ATOMG", memory},        {"RED", memory},
      {"REDG", memory},         {"LDGSTS", memory},       {"MUFU", transcendental},
      {"F2F", transcendental},  {"F2I", transcendental},  {"I2F", transcendental},
      {"FRND", transcendental}, {"POPC", transcendental}, {"FLO", transcendental},
      {"BREV", transcendental}, {"LDC", constant},        {"S2R", special},
      {"S2UR", special},        {"DADD", fp64},           {"DMUL", fp64},
      {"DFMA", fp64},           {"DSETP", fp64},          {"DMMA", matrix},
      {"LDCU", unordered},      {"MATCH", unordered},     {"REDUX", reduction},
      {"B2R", barrier_result},  {"FCHK", transcendental}, {"TEX", texture},
      {"TLD", texture},         {"TLD4", texture},        {"TXD", texture},
      {"SULD", texture},        {"SUST", texture},        {"SUATOM", texture},
      {"SURED", texture},       {"QSPC", shared_memory},
  };
  if (finishes_before_the_next(instruction.control)) return none;
  const auto found = queues.find(instruction.opcode);
  if (found != queues.end() && (found->second != fp64 || !is_fixed_fp64(instruction, sm)))
    return found->second;
  if (instruction.control.write_barrier == no_barrier) return none;
  return instruction.opcode.ends_with("MMA") ? matrix : unordered;
}

bool writes_in_order(Queue earlier, Queue later) {
  return earlier == later && earlier != Queue::none && earlier != Queue::memory &&
         earlier != Queue::unordered;
}

bool reads_in_order(Queue earlier, Queue later) {
  return writes_in_order(earlier, later) || (accesses_memory(earlier) && accesses_memory(later));
}

bool drains_sources(const Instruction& instruction, Queue queue) {
  return accesses_memory(queue) && instruction.opcode == "BAR" && !instruction.has("ARV");
}

bool drains_results(const Instruction& instruction, Queue own, Queue queue) {
  return queue == Queue::matrix && own == Queue::none && instruction.opcode.starts_with('D') &&
         instruction.opcode != "DEPBAR";
}

bool has_early_predicates(Queue queue) { return queue == Queue::memory; }

}  // namespace workbench::sass
