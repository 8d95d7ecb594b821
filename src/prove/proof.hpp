#pragma once

#include <functional>

#include "device/device.hpp"
#include "prove/recording.hpp"

// Holds the emulator's arithmetic to a GPU's, one instruction form at a time.
namespace workbench::prove {

inline constexpr u32 operand_sets = 102'400;

enum class Verdict {
  same,
  different,  // or one of the devices could not run it
  unrecorded,
};

std::string_view verdict_name(Verdict verdict);

struct FormResult {
  RecordedForm form;  // with nvdisasm's text, and the digest that the emulator had to match
  std::string opcode;
  Verdict verdict = Verdict::same;
  std::string reason;  // how it differs
};

struct Proof {
  std::string device;  // the GPU, live or recorded
  bool live = false;
  u64 seed = 0;
  std::vector<FormResult> results;

  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] Recording recording() const;
};

struct Request {
  Recording recording;
  std::vector<std::string> mnemonics;  // only forms that start with one of these; none means all
  device::Device* gpu = nullptr;       // without one, the recorded digests stand for it
  std::function<void(std::string_view form)> on_form;
};

// Throws an Error where a mnemonic matches no form, or a word is no arithmetic instruction.
Proof prove(const Request& request);

}  // namespace workbench::prove
