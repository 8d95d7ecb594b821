#include "exec/exec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "emu/kernel.hpp"
#include "exec/process.hpp"
#include "exec/protocol.hpp"
#include "suite/run.hpp"

namespace workbench::exec {
namespace {

using verify::Kind;

// Kernels that ran without a fault have not passed the program's own checks unless it ends well.
void judge_ending(Outcome& outcome, const Target& target, Ledger& ledger) {
  const ProcessResult& ending = outcome.ending;
  if (ending.ok() || outcome.was_stopped || interrupted()) return;
  // What else went wrong is likely to be the cause.
  for (const artifact::Record& record : ledger.records())
    if (record.verdict != artifact::Verdict::pass) return;
  const verify::Failure failure =
      ending.timed_out
          ? verify::Failure{Kind::timeout,
                            fmt::format(
                                "the program made no CUDA call for {:.0f} s, and was stopped; "
                                "--timeout sets that limit",
                                ending.elapsed_s)}
          : verify::Failure{Kind::crash, "the program " + ending.ending()};
  ledger.add(ledger.line_of(target.name(), target.name()), verify::decide(failure));
  outcome.ends_badly = true;
}

}  // namespace

Standing standing_of(const Outcome& outcome) {
  std::span records(outcome.run.records);
  if (outcome.ends_badly) records = records.first(records.size() - 1);
  if (std::ranges::any_of(records, artifact::is_failure, &artifact::Record::verdict))
    return Standing::found;
  const bool has_skip =
      std::ranges::count(records, artifact::Verdict::skipped, &artifact::Record::verdict) > 0;
  return records.empty() || has_skip ? Standing::unchecked : Standing::clean;
}

Outcome run_program(const Target& target, const Settings& settings, Witness* witness) {
  const DeferInterrupts deferral;
  if (const auto why = settings.arch ? emu::cannot_emulate(*settings.arch) : std::nullopt)
    throw Error("--arch", *why, "choose one of those");
  require_cuda_tool("nvdisasm");
  const suite::Settings chosen{.toolchain =
                                   settings.toolchain.empty() ? "ptxas" : settings.toolchain};
  const suite::Toolchains toolchains(chosen);
  const Stage stage;
  const Command command = stage.on_emulator(
      target, settings.arch.value_or(toolchains.candidate->only_target().value_or(Arch{90})));

  Session session{settings, *toolchains.candidate, witness};
  Outcome outcome;
  outcome.ending = run_served(
      command,
      {.socket_variable = socket_variable,
       .idle_timeout_s = settings.idle_timeout_s,
       .serve = [&](Connection& connection) { serve_process(connection, session); },
       .should_stop =
           [&] { return outcome.was_stopped = witness != nullptr && witness->is_done(); }});
  judge_ending(outcome, target, session.ledger);

  artifact::Run& run = outcome.run = suite::start_run(toolchains, chosen);
  if (settings.toolchain.empty()) run.toolchain = {.name = "the program's own code"};
  run.suite = target.name();
  run.partial = interrupted();
  run.device = suite::describe(emu::open_device()->info());
  run.records = session.ledger.records();
  return outcome;
}

}  // namespace workbench::exec
