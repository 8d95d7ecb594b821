#include "suite/captured.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sass/disassembly.hpp"
#include "suite/given_calls.hpp"

namespace workbench::suite {
namespace {

using workload::Case;
using workload::Type;

struct Atomics {
  std::optional<Type> float_type;  // of those that add floats
  bool uses_results = false;
};

Atomics global_atomics_of(const verify::Program& program) {
  constexpr std::pair<std::string_view, Type> types[] = {
      {".F32", Type::f32}, {".F64", Type::f64}, {".F16", Type::f16}, {".BF16", Type::bf16}};
  Atomics atomics;
  try {
    for (const sass::Instruction& each :
         sass::disassemble(program.kernel->code, program.module->cubin.arch)) {
      const bool gives_result = each.opcode == "ATOM" || each.opcode == "ATOMG";
      if (!gives_result && each.opcode != "RED" && each.opcode != "REDG" &&
          each.opcode != "UBLKRED")
        continue;
      const std::string name = sass::mnemonic(each);
      const auto* type =
          std::ranges::find_if(types, [&](auto& t) { return contains(name, t.first); });
      if (type != std::end(types))
        atomics.float_type = type->second;
      else
        atomics.uses_results |= gives_result && !contains(each.text, ", RZ,");
    }
  } catch (const Error&) {
    return {};  // A GPU can run it with no nvdisasm to read it.
  }
  return atomics;
}

// Bytes and halves are often only a way to move something else.
bool tells_type(const infer::Slot& slot) {
  return slot.kind == infer::Slot::Kind::pointer && slot.is_type_certain &&
         (is_float(slot.type) || size_of(slot.type) >= 4);
}

void give_types(Case& which, const infer::Signature& signature) {
  const std::vector<workload::Argument>& arguments = which.launches[0].arguments;
  for (const infer::Slot& slot : signature.slots) {
    if (!tells_type(slot) || slot.parameter >= arguments.size()) continue;
    for (const workload::Field& field : arguments[slot.parameter].fields) {
      if (field.offset != slot.offset || !field.buffer) continue;
      for (workload::Part& part : which.buffers[*field.buffer].captured->parts)
        if (part.offset == field.bits && !part.type)
          part = {part.offset, part.argument, slot.type, true};
    }
  }
}

verify::Program recorded_program(const workload::Manifest& manifest) {
  const toolchain::Source source = recorded_cubin(*manifest.recording);
  const auto module = std::make_shared<verify::Module>(
      toolchain::Build{.cubin = {source.content.begin(), source.content.end()},
                       .ptx = source.ptx_of_cubin},
      source);
  const cubin::Kernel* kernel = module->find(manifest.recording->entry);
  if (kernel == nullptr)
    throw Error(manifest.place, "its cubin has no kernel " + manifest.recording->entry,
                "capture the launch again");
  return {module, kernel};
}

bool is_as_recorded(const Job& job, const Case& which, const verify::Subject& recorded) {
  const auto code = [](const verify::Program& program) {
    return cubin::kernel_hash(program.module->cubin, *program.kernel);
  };
  const workload::Launch &ours = which.launches[0], &theirs = recorded.launches[0];
  return code(*job.candidate) == code(recorded.programs[0]) && ours.geometry == theirs.geometry &&
         ours.arguments == theirs.arguments && ours.cluster == theirs.cluster;
}

bool is_large(const workload::Recording& recording) {
  constexpr u64 large_bytes = 256 << 20;
  u64 bytes = 0;
  for (const workload::RecordedMemory& memory : recording.memory) bytes += memory.size;
  return bytes > large_bytes;
}

// Each byte is as recorded, or was left alone both times.
bool ignores_garbage(const workload::Outputs& got, const workload::Inputs& inputs,
                     const workload::Outputs& recorded) {
  for (std::size_t at = 0; at < got.size(); ++at) {
    const Bytes &now = got[at].bytes, &then = recorded[at].bytes, &start = *inputs[at].stored();
    for (u64 i = 0; i < then.size(); ++i)
      if (now[i] != then[i] && (now[i] != start[i] || then[i] != (*recorded[at].before)[i]))
        return false;
  }
  return true;
}

}  // namespace

std::optional<workload::Data> with_garbage_in_outputs(const Job& job,
                                                      verify::DeviceBuffers& buffers,
                                                      const workload::Data& data) {
  constexpr u8 garbage = 0x4b;
  const Case& which = buffers.which();
  if (!data.expected || is_large(*job.manifest->recording)) return std::nullopt;
  const verify::Subject recorded = recorded_subject(job);
  if (is_as_recorded(job, which, recorded)) return std::nullopt;
  std::optional<workload::Data> found;
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    const workload::Output& then = (*data.expected)[at];
    const std::vector<workload::Part>& parts = which.buffers[at].captured->parts;
    for (std::size_t i = 0; then.before && i < parts.size(); ++i) {
      const u64 start = parts[i].offset,
                end = i + 1 < parts.size() ? parts[i + 1].offset : then.bytes.size();
      if (std::equal(then.bytes.data() + start, then.bytes.data() + end,
                     then.before->data() + start))
        continue;
      workload::Inputs inputs = found ? found->inputs : data.inputs;
      Bytes bytes = inputs[at].whole();
      std::fill(bytes.data() + start, bytes.data() + end, garbage);
      inputs[at] = std::move(bytes);
      verify::Observation seen = buffers.observe(recorded, inputs, {}, 1);
      if (!seen.failure && ignores_garbage(seen.outputs, inputs, *data.expected))
        found = {std::move(inputs), std::move(seen.outputs)};
    }
  }
  for (std::size_t at = 0; found && at < which.buffers.size(); ++at)
    if (which.buffers[at].is_compared())
      found->expected.value()[at].before = std::make_shared<const Bytes>(found->inputs[at].whole());
  return found;
}

Hints find_hints(const workload::Manifest& captured, u64 address) {
  const verify::Program program = recorded_program(captured);
  Case which = *captured.captured_case;
  give_types(which, infer::find_signature(program.module->cubin, *program.kernel,
                                          {program.module->ptx()}));
  Hints hints;
  for (const workload::Buffer& buffer : which.buffers) {
    const u64 offset = address - buffer.captured->address;
    if (offset >= buffer.count || !buffer.is_compared()) continue;
    hints.has_free_order = global_atomics_of(program).uses_results;
    for (const workload::Part& part : buffer.captured->parts)
      if (part.offset <= offset) hints = {part.type, part.is_guessed, hints.has_free_order};
  }
  return hints;
}

verify::Subject recorded_subject(const Job& job) {
  const workload::Recording& recording = *job.manifest->recording;
  const bool is_candidate =
      job.compilations[0].source->path == recording.folder / recording.cubin &&
      job.candidate->kernel->name == recording.entry;
  return {case_of(recording).launches,
          {is_candidate ? *job.candidate : recorded_program(*job.manifest)}};
}

void plan_captured(const Job& job, infer::Plan& plan) {
  const workload::Recording& recording = *job.manifest->recording;
  infer::PlannedCase& planned = plan.cases[0];
  Case& which = planned.which;
  give_types(which, signature_of(*job.candidate, job.compilations[0]));
  const Atomics atomics = global_atomics_of(*job.candidate);
  const bool changes_nothing = std::ranges::none_of(which.buffers, &workload::Buffer::is_compared);
  if (!is_as_recorded(job, which, recorded_subject(job))) {
    if (atomics.uses_results)
      planned.rules.doubt_of_capture = "it uses the results of atomics, whose order is free";
    if (changes_nothing)
      plan.why_undecided = "the captured launch changed no memory, so an empty kernel would pass";
  } else {
    // Sums of atomics come out in another order each time.
    for (workload::Buffer& buffer : which.buffers)
      for (workload::Part& part : buffer.captured->parts)
        if (!part.type) part.type = atomics.float_type;
    if (changes_nothing) plan.notes.emplace_back("it changes no memory, as when it was captured");
    if (recording.fault.empty())
      planned.rules.doubt_of_capture =
          "this very code ran well when it was captured, so it may depend on the order of atomics, "
          "on the clock, or on memory that the capture lacks";
  }
  plan.for_timing = planned;
}

bool has_large_capture(const std::vector<Job>& jobs) {
  return std::ranges::any_of(jobs, [](const Job& job) {
    return job.manifest->recording && is_large(*job.manifest->recording);
  });
}

}  // namespace workbench::suite
