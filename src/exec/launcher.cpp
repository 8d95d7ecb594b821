#include "exec/launcher.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "cubin/names.hpp"
#include "exec/host_lines.hpp"
#include "exec/launch_limits.hpp"
#include "workload/shape.hpp"

namespace workbench::exec {
namespace {

using device::Fault;
using verify::Kind;

Status status_of(const Fault& fault) {
  using enum Fault::Cause;
  if (fault.kind == Fault::Kind::unsupported || fault.kind == Fault::Kind::refused)
    return Status::not_supported;
  if (fault.kind == Fault::Kind::timeout) return Status::launch_timeout;
  switch (fault.cause) {
    case out_of_bounds:
    case use_after_free:
    case beyond_shared_memory: return Status::illegal_address;
    case misaligned: return Status::misaligned_address;
    case assertion: return Status::assertion_failed;
    case illegal_instruction: return Status::illegal_instruction;
    default: return Status::launch_failed;
  }
}

bool is_allowed(const verify::Decision& decision, const verify::Program& program,
                const std::vector<std::string>& patterns) {
  return decision.finding &&
         (decision.finding->kind == Kind::race || decision.finding->kind == Kind::uninitialised) &&
         std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return cubin::matches_pattern(program.kernel->name, pattern);
         });
}

}  // namespace

bool EmulatedView::is_shared_with_host(u64 address) {
  return memory_.describe(address).value_or(Allocation{}).kind != MemoryKind::device;
}

std::optional<device::Buffer> EmulatedView::variable(std::string_view name) {
  const auto found = kernels_.find_variable(module_, name);
  return found ? std::optional(device::Buffer{found->address, found->size}) : std::nullopt;
}

Bytes EmulatedView::read(device::Buffer buffer) {
  const u8* first = memory_.global().find(buffer.address, buffer.size);
  return {first, first + buffer.size};
}

std::string Launcher::describe(const device::Launch& launch) const {
  return fmt::format("in launch {}, of grid {} and block {}", count_,
                     workload::format_dim3(launch.grid), workload::format_dim3(launch.block));
}

void Launcher::launch(Context& context, const Launch& asked, Bytes parameters, ReplyHead& reply) {
  Kernels::Kernel& kernel = context.kernels.kernel(asked.function);
  const device::Launch launch = to_device_launch(asked, std::move(parameters));
  const LiveLaunch live{kernel.program, launch, process_, ++count_};
  const double timeout_s = session_.settings.launch_timeout_s;
  Ledger& ledger = session_.ledger;
  EmulatedView view(context.memory, context.kernels, kernel.module);
  device::Remarks remarks{.goes_on = true, .search = device::Remarks::Search::complete};
  std::optional<Snapshot> snapshot;
  std::optional<Fault> fault;
  Witness::Sequel sequel;
  bool may_wait = false;
  try {
    const emu::LoadedKernel& loaded = context.kernels.ready(kernel);
    if (const auto objection = find_objection(loaded, asked, launch)) {
      note_refusal(kernel.line, fmt::format("{}: {}", describe(launch), objection->reason));
      throw Refusal{objection->status};
    }
    if (!ledger.has_failed(kernel.line) && kernel.judge.wants_snapshot(launch))
      snapshot = take_snapshot(live, view, Judge::most_snapshot_bytes);
    if (session_.witness != nullptr) sequel = session_.witness->before_launch(live, view);
    may_wait = loaded.program.blocks_in_order;
    ledger.count_launch(kernel.line);
    emu::run_launch(loaded, launch, context.memory.global(),
                    {.on_print = [&](std::string_view text) { reply.printed += text; }},
                    now_s() + timeout_s, &remarks);
  } catch (const Fault& caught) {
    fault = caught;
    reply.sticky = status_of(caught);
  }
  if (sequel) sequel(fault ? fault->what() : "");
  if (ledger.has_failed(kernel.line)) return;

  verify::Decision decision = kernel.judge.decide(remarks, fault, snapshot, timeout_s);
  if (decision.finding && decision.finding->kind == Kind::timeout && may_wait &&
      (asked.may_overlap || context.memory.is_shared_with_host()))
    decision = verify::decide(
        {Kind::undecided, decision.reason + "; it may be waiting for the host or "
                                            "for another stream, which do not run meanwhile"});
  if (!fault && is_allowed(decision, kernel.program, session_.settings.allowed)) {
    const std::string note = "allowed: " + decision.reason;
    decision = verify::decide(verify::Observation{});
    if (!std::exchange(kernel.has_allowed_finding, true)) decision.notes.push_back(note);
  }
  if (decision.finding) {
    decision.reason = fmt::format("{}: {}", describe(launch), decision.reason);
    context.kernels.locate(*decision.finding, kernel);
    const bool has_lines = find_section(kernel.program.module->cubin.elf, ".debug_line") != nullptr;
    if (decision.finding->site && !has_lines && session_.settings.toolchain.empty())
      decision.notes.emplace_back("build it with -lineinfo to get the source line");
    else if (const auto& site = decision.finding->site;
             site && site->source.file.empty() && has_lines)
      decision.notes.emplace_back("it is in a library's code; if you trust that, see --allow");
    add_histories(decision, context.memory);
  }
  ledger.add(kernel.line, decision);
}

void Launcher::settle_refusal(bool is_seen) {
  for (const auto& [line, reason] : std::exchange(refused_, {})) {
    if (is_seen)
      session_.ledger.add_refusal(line, "it was refused " + reason);
    else
      session_.ledger.add(line, verify::decide({Kind::bad_launch,
                                                "it was refused, and the program "
                                                "never asked for the error, " +
                                                    reason}));
  }
}

void Launcher::add_histories(verify::Decision& decision, const ProcessMemory& memory) const {
  const auto add = [&](const std::string& label, std::string_view verb, const Call& call) {
    if (const artifact::SourceLine line = find_host_line(pid_, call.stack); !line.file.empty())
      decision.notes.push_back(
          fmt::format("{} was {} at {}:{}: {}", label, verb, line.file, line.line, line.text));
  };
  for (const auto& [label, made, freed] : memory.histories_in(decision.reason)) {
    add(label, "made", made);
    if (freed) add(label, "freed", *freed);
  }
}

}  // namespace workbench::exec
