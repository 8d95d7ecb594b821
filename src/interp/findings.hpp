#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "interp/value.hpp"
#include "ptx/module.hpp"

// What a run tells besides its outputs.
namespace workbench::interp {

// A place at which PTX leaves something open.
struct Opening {
  Why why = Why::none;
  u32 line = 0;
  std::string instruction;
};

// The words of 8 bytes that have loose bits, by their address over 8.
using LooseWords = std::unordered_map<u64, Value>;

// What one instruction did.
struct Activity {
  bool has_run = false, was_skipped = false;  // by its guard, in any thread
  std::optional<bool> has_run_there;          // the last time that the followed thread came by
  std::optional<u64> result;                  // the last in the followed thread, where fixed
};

struct Trace {
  // These ask for something.
  std::optional<u64> followed_thread, watched_address;
  u64 most_steps = ~u64{0};  // a limit that, unlike a time, is the same on every machine

  u64 steps = 0;
  std::unordered_map<const ptx::Instruction*, Activity> activity;  // with a thread to follow
  const ptx::Instruction* writer = nullptr;  // the last to write the watched byte
  u64 writing_thread = 0;
};

}  // namespace workbench::interp
