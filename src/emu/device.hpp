#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "device/device.hpp"

// The SASS emulator: a device that runs a cubin's own machine code on the CPU.
namespace workbench::emu {

// Follows one thread through every launch.
struct Trace {
  u64 thread = 0;  // in the whole grid: block after block, each counting x first, then y, then z
  // Gets each instruction that the thread executes, with its values, and no newline.
  std::function<void(std::string_view line)> on_line;
};

class Meter;

struct Options {
  std::optional<Trace> trace;
  // Gets what the kernel prints with printf, in a fixed order. Without it, that is dropped.
  std::function<void(std::string_view text)> on_print;
  // Gets the number of warp instructions that each finished launch took.
  std::function<void(u64 count)> on_launch;
  Meter* meter = nullptr;  // counts what each instruction costs, and may leave blocks out
};

std::unique_ptr<device::Device> open_device(Options options = {});

// Whether it calls grid.sync(), which takes a cooperative launch.
bool syncs_grid(Arch arch, const cubin::Kernel& kernel);

}  // namespace workbench::emu
