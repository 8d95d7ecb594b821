#include "variants/probes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ptx/print.hpp"

namespace workbench::variants {
namespace {

using ptx::Action;

// Far from any number that a kernel is likely to compute.
constexpr u64 first_address = u64{0x5eed} << 32;
constexpr unsigned address_shift = 36;

// Gives %probe, of that width, the register's bits from `shift` on.
std::string read_into_probe(const ptx::Operand& result, unsigned from, unsigned to,
                            unsigned shift) {
  const std::string start = fmt::format(".reg .b{} %probe;", to);
  if (from == 0) return start + fmt::format("selp.b{} %probe, 1, 0, {};", to, result.text);
  if (from == to) return start + fmt::format("mov.b{} %probe, {};", to, result.text);
  return start + fmt::format(".reg .b{0} %whole; mov.b{0} %whole, {1};", from, result.text) +
         (shift == 0 ? "" : fmt::format("shr.u{} %whole, %whole, {};", from, shift)) +
         fmt::format("cvt.u{}.u{} %probe, %whole;", to, from);
}

}  // namespace

const interp::Activity& Course::of(const Located& instruction) const {
  static const interp::Activity none;
  const auto found = trace.activity.find(instruction.instruction);
  return found == trace.activity.end() ? none : found->second;
}

std::optional<u64> Course::result_of(const Located& instruction) const {
  constexpr u64 most_buffers = 256;
  const std::optional<u64> result = of(instruction).result;
  return result && (*result - first_address) >> address_shift >= most_buffers ? result
                                                                              : std::nullopt;
}

Course follow(const Variant& variant, const Trial& trial, double timeout_s) {
  Course course;
  if (!variant.runs()) return course;
  verify::InterpretOptions options{.timeout_s = timeout_s, .trace = &course.trace};
  for (u64 at = 0; at < variant.which.buffers.size(); ++at)
    options.addresses.push_back(first_address + (at << address_shift));
  const auto run = [&] {
    verify::interpret(*variant.ptx, {&variant.entry, 1}, variant.which, variant.inputs, options);
  };
  if (const auto& difference = trial.decision.difference) {
    const workload::Buffer& buffer = variant.which.buffers[difference->buffer];
    options.watched = {difference->buffer, difference->index * size_of(buffer.type)};
    run();
  } else if (const auto& site = trial.decision.finding->site) {
    course.trace.writing_thread = site->thread.value_or(0);
  }
  course.trace.followed_thread = course.trace.writing_thread;
  run();
  for (const Located& each : instructions_of(*variant.ptx))
    if (each.instruction == course.trace.writer && each.instruction->opcode->name == "st")
      course.writer = each;
  return course;
}

Edit keep_only_writer(const Variant& variant, const Course& course) {
  Edit edit;
  for (const Located& each : instructions_of(*variant.ptx))
    if (each.instruction->action() == Action::store && each.instruction != course.trace.writer &&
        each.instruction->spaces[0] == ptx::Space::global)
      edit.changes.push_back({each.at});
  return edit;
}

std::vector<Probe> make_probes(const Variant& variant, const Course& course) {
  std::vector<Probe> probes;
  if (!course.writer) return probes;
  const Located& writer = *course.writer;
  ptx::Instruction store = *writer.instruction;
  const unsigned stored = 8 * size_of(store.types[0]), width = std::max(stored, 16U);
  if (stored > 64) return probes;
  store.mnemonic = fmt::format("st{}.u{}", name_of(store.spaces[0]), stored);
  store.operands = {store.operands[0], {.kind = ptx::Operand::Kind::symbol, .text = "%probe"}};
  for (const Located& each : instructions_of(*variant.ptx)) {
    const ptx::Operand* result = each.result();
    const Action action = each.instruction->action();
    if (each.at.item != writer.at.item || writer.at < each.at || result == nullptr ||
        !course.of(each).has_run || (course.of(each).result && !course.result_of(each)) ||
        (action == Action::move && each.instruction->operands[1].parts.empty()))
      continue;
    const unsigned own = 8 * each.variable(*result).size;
    for (unsigned shift = 0; shift < std::max(own, 1U); shift += stored)
      probes.push_back({each,
                        {{{each.at, read_into_probe(*result, own, width, shift), true},
                          {writer.at, print(store)}}}});
  }
  return probes;
}

std::optional<artifact::SourceLine> find_first_wrong(const Rig& rig, const Variant& variant) {
  const std::size_t most_probes = rig.builder.toolchain->one_kernel_a_cubin() ? 32 : 256;
  Trial wrong{verify::decide({verify::Kind::mismatch, ""})};
  const Variant tidied = apply(variant, {}, true);
  const Trial whole = rig.run(tidied);
  if (!whole.fails_like(wrong)) return std::nullopt;
  const Edit cut = keep_only_writer(tidied, follow(tidied, whole, rig.timeout_s));
  const Variant slice = cut.changes.empty() ? tidied : apply(tidied, {&cut, 1}, true);
  const std::vector<Probe> probes = make_probes(slice, follow(slice, whole, rig.timeout_s));
  if (probes.size() > most_probes) return std::nullopt;
  std::vector<Attempt> attempts;
  for (const Probe& probe : probes) attempts.push_back({apply(slice, {&probe.edit, 1}, true)});
  const std::vector<Trial> trials = rig.run(attempts);
  const auto first =
      std::ranges::find_if(trials, [&](auto& trial) { return trial.fails_like(wrong); });
  if (first == trials.end()) return std::nullopt;
  // The tidied kernel has other names for the registers.
  const Located& found = probes[first - trials.begin()].of;
  for (const Located& own : instructions_of(*variant.ptx))
    if (own.line() == found.line() && own.instruction->mnemonic == found.instruction->mnemonic)
      return artifact::SourceLine{variant.ptx->file, own.line(), print(*own.instruction)};
  return std::nullopt;
}

}  // namespace workbench::variants
