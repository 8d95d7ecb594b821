#include "prove/proof.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "emu/device.hpp"
#include "emu/ops/op.hpp"
#include "prove/operands.hpp"
#include "prove/probe.hpp"
#include "prove/warpgroup_probe.hpp"
#include "sass/disassembly.hpp"

namespace workbench::prove {
namespace {

constexpr double timeout_s = 300;

bool is_matrix_product(const sass::Instruction& form) { return form.opcode.ends_with("MMA"); }

// A uniform instruction runs once for a whole warp, so each operand set needs a warp of its own.
u32 block_size(const sass::Instruction& form) { return form.opcode.starts_with('U') ? 1 : 128; }

// Forms that share a probe kernel.
struct Batch {
  Layout layout;
  sass::Listing forms;
  std::vector<FormResult*> results;
  Probe probe;
  std::vector<u64> operands;

  bool has_own_entries() const { return results[0]->form.is_warpgroup; }
};

// A batch loaded on one device.
class Bench {
 public:
  Bench(device::Device& device, const Batch& batch) : device_(device), batch_(batch) {}

  Bytes run(std::size_t index) {
    try {
      if (!loaded_) load();
      const u32 block = block_size(batch_.forms[index]);
      if (batch_.has_own_entries())
        kernel_ =
            load_by_name(device_, batch_.probe.cubin, fmt::format("{}{}", probe_entry, index));
      device::Launch launch{kernel_, {operand_sets / block}, {block}};
      const u64 offset = batch_.has_own_entries() ? 0 : batch_.probe.offsets[index];
      for (const u64 value : {inputs_.address, outputs_.address, offset})
        append_value(launch.parameters, value);
      device_.run({&launch, 1}, timeout_s);
      return device_.read(outputs_);
    } catch (const device::Fault& fault) {
      loaded_ = false;
      throw device::Fault(fault.kind, fmt::format("on {}: {}", device_.info().kind, fault.what()));
    }
  }

 private:
  void load() {
    device_.reset();
    if (!batch_.has_own_entries()) kernel_ = load_by_name(device_, batch_.probe.cubin, probe_entry);
    inputs_ = allocate(batch_.layout.input_bytes(), "the operands");
    outputs_ = allocate(batch_.layout.output_bytes(), "the results");
    device_.write(inputs_, {reinterpret_cast<const u8*>(batch_.operands.data()), inputs_.size});
    loaded_ = true;
  }

  device::Buffer allocate(u64 bytes_per_set, std::string_view label) {
    return device_.allocate(bytes_per_set * operand_sets, device::Guard::plain, label);
  }

  device::Device& device_;
  const Batch& batch_;
  bool loaded_ = false;
  device::KernelId kernel_{};
  device::Buffer inputs_, outputs_;
};

std::string describe_difference(const Batch& batch, ByteSpan expected, ByteSpan got) {
  const Layout layout = batch.layout;
  std::size_t count = 0, first = 0;
  for (std::size_t set = 0; set < operand_sets; ++set) {
    const std::size_t at = set * layout.output_bytes();
    if (std::memcmp(&expected[at], &got[at], layout.output_bytes()) != 0 && count++ == 0)
      first = set;
  }
  const auto outputs = [&](ByteSpan all) {
    std::string text;
    for (u32 at = 0; at < layout.output_bytes(); at += 8)
      text += fmt::format(" {:016x}",
                          ByteReader{"results", all}.read<u64>(first * layout.output_bytes() + at));
    return text;
  };
  const auto inputs = std::span(batch.operands).subspan(first * (layout.source_pairs() + 1));
  return fmt::format(
      "{} of {} operand sets differ; in set {}, R16 {:016x}, R32 {:016x}, R40 {:016x} and "
      "predicates {:02x} give{} on the GPU and{} on the emulator",
      count, operand_sets, first, inputs[0], inputs[layout.a_pairs],
      inputs[layout.a_pairs + layout.b_pairs], inputs[layout.source_pairs()] & 0x7f,
      outputs(expected), outputs(got));
}

// These give how the emulator differs, or nothing.
std::string compare_live(const Batch& batch, std::size_t index, Bench& gpu, Bench& emulator) {
  std::optional<u64>& digest = batch.results[index]->form.digest;
  digest.reset();
  const Bytes expected = gpu.run(index);
  digest = hash_u64(expected);
  const Bytes got = emulator.run(index);
  return got == expected ? "" : describe_difference(batch, expected, got);
}

std::string compare_recorded(const Batch& batch, std::size_t index, Bench& emulator) {
  if (hash_u64(emulator.run(index)) == batch.results[index]->form.digest) return "";
  return "the results differ from those recorded; a run on a GPU shows where";
}

void prove_batch(Batch& batch, const Request& request) {
  if (batch.forms.empty()) return;
  std::vector<std::string> texts;
  for (const sass::Instruction& form : batch.forms) texts.push_back(form.text);
  batch.probe = batch.has_own_entries() ? build_warpgroup_probe(texts)
                                        : build_probe(batch.forms, batch.layout);
  batch.operands = make_operands(request.recording.seed, operand_sets, batch.layout.source_pairs());
  const auto emulated = emu::open_device();
  Bench emulator(*emulated, batch);
  std::optional<Bench> gpu;
  if (request.gpu != nullptr) gpu.emplace(*request.gpu, batch);

  for (std::size_t index = 0; index < batch.forms.size(); ++index) {
    FormResult& result = *batch.results[index];
    if (request.on_form) request.on_form(result.form.text);
    try {
      result.reason = gpu ? compare_live(batch, index, *gpu, emulator)
                          : compare_recorded(batch, index, emulator);
    } catch (const device::Fault& fault) {
      result.reason = fault.what();
    }
    if (!result.reason.empty()) result.verdict = Verdict::different;
  }
}

// A branch or a store would make nonsense of the probe.
bool is_arithmetic(const sass::Instruction& form) {
  try {
    return emu::decode_arithmetic(form).has_value();
  } catch (const std::runtime_error&) {
    return true;  // an unknown or illegal form of one, as the emulator will say
  }
}

sass::Listing disassemble_forms(const Recording& recording) {
  Bytes words;
  for (const RecordedForm& form : recording.forms)
    if (!form.is_warpgroup) append_value(words, scheduled(form.word, false));
  const sass::Listing listing =
      words.empty() ? sass::Listing{} : sass::disassemble(words, probe_arch);
  for (const sass::Instruction& form : listing)
    if (!is_arithmetic(form))
      throw Error("prove", fmt::format("`{}` is not an arithmetic instruction of sm_90", form.text),
                  "take its line out of the recording");
  sass::Listing forms;
  auto next = listing.begin();
  for (const RecordedForm& form : recording.forms)
    forms.push_back(form.is_warpgroup ? sass::parse_instruction(form.text) : *next++);
  return forms;
}

bool matches(const sass::Instruction& form, const std::string& wanted) {
  return (sass::mnemonic(form) + '.').starts_with(wanted + '.');
}

void check_mnemonics(const sass::Listing& forms, const std::vector<std::string>& mnemonics) {
  std::vector<std::string> opcodes;
  for (const sass::Instruction& form : forms) opcodes.push_back(form.opcode);
  for (const std::string& wanted : mnemonics)
    if (std::none_of(forms.begin(), forms.end(),
                     [&](const auto& form) { return matches(form, wanted); }))
      throw Error(
          "prove", fmt::format("no form starts with {}", wanted),
          did_you_mean(wanted, opcodes) + "`workbench prove` alone runs and lists every opcode");
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  switch (verdict) {
    case Verdict::same: return "same";
    case Verdict::different: return "different";
    case Verdict::unrecorded: break;
  }
  return "unrecorded";
}

std::size_t Proof::count(Verdict verdict) const {
  return std::count_if(results.begin(), results.end(),
                       [&](const FormResult& result) { return result.verdict == verdict; });
}

Recording Proof::recording() const {
  Recording recording{device, seed};
  for (const FormResult& result : results) recording.forms.push_back(result.form);
  return recording;
}

Proof prove(const Request& request) {
  const sass::Listing forms = disassemble_forms(request.recording);
  check_mnemonics(forms, request.mnemonics);

  const bool live = request.gpu != nullptr;
  Proof proof{live ? request.gpu->info().name : request.recording.device, live,
              request.recording.seed};
  proof.results.reserve(forms.size());  // the batches point into it
  Batch scalars{scalar_layout}, matrices{matrix_layout}, warpgroups{warpgroup_layout};
  for (std::size_t index = 0; index < forms.size(); ++index) {
    const sass::Instruction& form = forms[index];
    const auto selects = [&](const std::string& wanted) { return matches(form, wanted); };
    if (!request.mnemonics.empty() &&
        std::none_of(request.mnemonics.begin(), request.mnemonics.end(), selects))
      continue;
    FormResult& result =
        proof.results.emplace_back(FormResult{request.recording.forms[index], form.opcode});
    result.form.text = form.text;
    if (!live && !result.form.digest) {
      result.verdict = Verdict::unrecorded;
      continue;
    }
    Batch& batch = result.form.is_warpgroup  ? warpgroups
                   : is_matrix_product(form) ? matrices
                                             : scalars;
    batch.forms.push_back(form);
    batch.results.push_back(&result);
  }
  prove_batch(scalars, request);
  prove_batch(matrices, request);
  prove_batch(warpgroups, request);
  return proof;
}

}  // namespace workbench::prove
