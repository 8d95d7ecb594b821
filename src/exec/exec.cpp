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

using artifact::Verdict;
using verify::Kind;

Standing standing_of(const std::vector<artifact::Record>& records) {
  if (std::ranges::any_of(records, artifact::is_failure, &artifact::Record::verdict))
    return Standing::found;
  const bool has_skip =
      std::ranges::count(records, Verdict::skipped, &artifact::Record::verdict) > 0;
  return records.empty() || has_skip ? Standing::unchecked : Standing::clean;
}

// An exit code may mean a wrong result, or only that the program wants two GPUs.
verify::Failure failure_of(const ProcessResult& ending) {
  if (ending.timed_out)
    return {Kind::timeout,
            fmt::format("the program made no CUDA call for {:.0f} s, and was stopped; "
                        "--timeout sets that limit",
                        ending.elapsed_s)};
  return {ending.signal != 0 ? Kind::crash : Kind::undecided, "the program " + ending.ending()};
}

// A kernel in which nothing was found has passed the program's own checks only if that ends well.
void weigh_ending(Outcome& outcome, const std::string& name) {
  std::vector<artifact::Record>& records = outcome.run.records;
  if (outcome.ending.ok()) return;
  const bool is_explained = outcome.was_stopped || outcome.standing == Standing::found;
  const verify::Failure failure =
      interrupted() ? verify::Failure{Kind::undecided, "the program was interrupted"}
                    : failure_of(outcome.ending);
  for (artifact::Record& record : records) {
    if (record.verdict != Verdict::pass) continue;
    if (is_explained)
      record.checked_against = "itself";
    else
      record_decision(
          verify::decide({Kind::undecided, "nothing was found in it, but " + failure.reason}),
          record);
  }
  if (!is_explained && (outcome.standing == Standing::clean || records.empty()))
    record_decision(verify::decide(failure),
                    records.emplace_back(artifact::Record{
                        .kernel = name + " (the program)", .display = name, .device = "emu"}));
}

}  // namespace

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

  artifact::Run& run = outcome.run = suite::start_run(toolchains, chosen);
  if (settings.toolchain.empty()) run.toolchain = {.name = "the program's own code"};
  run.suite = target.name();
  run.partial = interrupted();
  run.device = suite::describe(emu::open_device()->info());
  run.records = session.ledger.records();
  outcome.standing = standing_of(run.records);
  weigh_ending(outcome, target.name());
  return outcome;
}

}  // namespace workbench::exec
