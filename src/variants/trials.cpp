#include "variants/trials.hpp"

#include <algorithm>
#include <cctype>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "emu/device.hpp"
#include "sass/disassembly.hpp"
#include "verify/device_buffers.hpp"

namespace workbench::variants {
namespace {

using verify::Interpretation;

Interpretation interpret(const Attempt& attempt, double timeout_s, std::vector<u64> addresses,
                         u64& steps) {
  const Variant& variant = attempt.variant;
  interp::Trace trace{.most_steps = attempt.most_steps};
  Interpretation meant =
      verify::interpret(*variant.ptx, {&variant.entry, 1}, variant.which, variant.inputs,
                        {std::move(addresses), timeout_s, &trace});
  steps = trace.steps;
  return meant;
}

std::string why_indecisive(const Interpretation& meant) {
  if (meant.failure) return meant.failure->reason;
  return "its results depend on " +
         verify::describe(meant.doubt ? *meant.doubt : *meant.find_undefined()->opening);
}

// One run, with none of the further builds by which `run` weighs a suspicion.
verify::Observation observe(verify::DeviceBuffers& buffers, const Variant& variant,
                            const Built& built, device::Remarks& remarks) {
  verify::Observation seen;
  try {
    buffers.run({variant.which.launches, {{built.module, built.kernel}}}, variant.inputs, 0,
                &remarks);
    seen.failure = buffers.find_changed_input(variant.inputs);
    seen.outputs = buffers.read_outputs();
  } catch (const device::Fault& fault) {
    seen.failure = verify::failure_of(fault);
  }
  return seen;
}

verify::Decision check(const Rig& rig, const Attempt& attempt, const Built& built,
                       Interpretation meant) {
  const Variant& variant = attempt.variant;
  verify::Observation seen;
  std::vector<u64> addresses;
  device::Remarks remarks;
  const auto run_on = [&](device::Device& device) {
    verify::DeviceBuffers buffers(device, variant.which, device::Guard::checked, rig.timeout_s);
    seen = observe(buffers, variant, built, remarks);
    addresses = buffers.addresses();
  };
  rig.with_gpu ? rig.with_gpu(run_on) : run_on(*emu::open_device());
  if (u64 steps = 0; rig.with_gpu) meant = interpret(attempt, rig.timeout_s, addresses, steps);
  const verify::Decision decision =
      decide(variant.which, variant.inputs, seen, {.interpretation = &meant}, {});
  // The emulator goes on as if the code had waited, so one common hazard need not hide all else.
  return remarks.hazard && !is_failure(decision.verdict)
             ? verify::decide(verify::failure_of(*remarks.hazard))
             : decision;
}

}  // namespace

std::string gist_of(std::string_view message) {
  const auto lines = split_lines(trim(message));
  const auto error = std::ranges::find_if(lines, [](auto line) { return contains(line, "rror"); });
  std::string gist;
  for (const std::string_view word : split(error != lines.end() ? *error
                                           : lines.empty()      ? ""
                                                                : lines[0],
                                           ' '))
    if (!word.empty() && word.find_first_of("/%") == word.npos && !contains(word, ".ptx") &&
        (std::isalpha(word[0]) != 0 || word.find_first_of("0123456789") == word.npos))
      gist.append(gist.empty() ? "" : " ").append(word);
  return gist;
}

bool Trial::fails_like(const Trial& other) const {
  if (!is_failure(decision.verdict) || !is_failure(other.decision.verdict)) return false;
  return decision.finding->kind == other.decision.finding->kind &&
         build_failure == other.build_failure &&
         (decision.finding->kind != verify::Kind::build ||
          gist_of(decision.reason) == gist_of(other.decision.reason));
}

std::vector<Trial> Rig::run(std::span<const Attempt> attempts) const {
  std::vector<Trial> trials(attempts.size());
  std::vector<Interpretation> meanings(attempts.size());
  parallel_for(attempts.size(), [&](std::size_t at) {
    if (attempts[at].variant.runs())
      meanings[at] = interpret(attempts[at], timeout_s, {}, trials[at].steps);
  });

  std::vector<std::size_t> places;
  std::vector<const Variant*> defined;
  for (std::size_t at = 0; at < attempts.size(); ++at)
    if (meanings[at].is_decisive()) {
      places.push_back(at);
      defined.push_back(&attempts[at].variant);
    } else {
      trials[at].decision = verify::decide({verify::Kind::undefined, why_indecisive(meanings[at])});
    }
  const std::vector<Built> built = builder.build(defined);

  std::vector<ByteSpan> codes;
  for (std::size_t at = 0; at < built.size() && !with_gpu; ++at)
    if (built[at].kernel != nullptr && defined[at]->runs()) codes.push_back(built[at].kernel->code);
  const sass::HeldListings listings(codes, builder.arch);
  parallel_for(built.size(), [&](std::size_t at) {
    Trial& trial = trials[places[at]];
    const toolchain::Build& build = built[at].module->build;
    if (built[at].kernel == nullptr) {
      trial.decision = verify::decide(
          {verify::Kind::build, build.ok() ? "its cubin lacks the kernel" : build.error});
      trial.build_failure = build.ok() ? toolchain::Failure::crashed : build.failure;
    } else if (defined[at]->runs()) {
      trial.decision =
          check(*this, attempts[places[at]], built[at], std::move(meanings[places[at]]));
    }
  });
  return trials;
}

}  // namespace workbench::variants
