#pragma once

#include "variants/batch.hpp"
#include "verify/decide.hpp"

namespace workbench::variants {

struct Attempt {
  Variant variant;
  u64 most_steps = ~u64{0};  // of the interpreter, since an edit can make a loop endless
};

struct Trial {
  verify::Decision decision;  // SKIPPED where the interpreter cannot tell a wrong result
  toolchain::Failure build_failure = toolchain::Failure::none;
  u64 steps = 0;

  // Whether both show the same kind of fault. Two failed builds must also have the same message.
  bool fails_like(const Trial& other) const;
};

// A compiler's message, without the places and numbers in it.
std::string gist_of(std::string_view message);

struct Rig {
  Builder builder;
  double timeout_s = 10;
  // Lends a GPU. Without it, each variant gets an emulator.
  std::function<void(const std::function<void(device::Device&)>&)> with_gpu;

  // Interprets each, builds those that are defined, and holds their machine code to that.
  std::vector<Trial> run(std::span<const Attempt> attempts) const;
  Trial run(const Variant& variant) const { return run(std::array{Attempt{variant}}).front(); }
};

}  // namespace workbench::variants
