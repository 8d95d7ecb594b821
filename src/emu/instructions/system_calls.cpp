#include <fmt/core.h>

#include "emu/cluster.hpp"
#include "emu/instructions/access.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/printf.hpp"

// The functions that the driver supplies. Their arguments start at R4, where the result goes too.
namespace workbench::emu {
namespace {

constexpr Slot first_argument = slots::vectors + 4;
constexpr u32 registers_used = 12;
constexpr std::size_t max_text_bytes = 1 << 20;
constexpr std::string_view heap_label = "memory from malloc";
// What the driver gives the whole heap, unless the host asks for more.
constexpr u64 heap_bytes = 8 << 20;

// One thread's view of its arguments.
struct Caller {
  const Step& step;
  Warp& warp;
  unsigned lane;

  u32 word(u32 index) const { return warp.rows[first_argument + index][lane]; }
  u64 pointer(u32 index) const { return u64{word(index + 1)} << 32 | word(index); }

  void give(u32 index, u32 value) const {
    warp.rows[first_argument + index][lane] = value;
    warp.unwritten.mark_written(first_argument + index, 1U << lane);
  }

  u64 read(u64 address, u32 size) const {
    u64 value = 0;
    std::memcpy(&value, locate({step, warp, lane}, Space::generic, address, size, "read").bytes,
                size);
    return value;
  }

  std::string text(u64 address) const {
    std::string text;
    while (text.size() < max_text_bytes) {
      const auto next = static_cast<char>(read(address + text.size(), 1));
      if (next == 0) break;
      text += next;
    }
    return text;
  }
};

// vprintf(format, arguments)
void print(const Caller& caller) {
  const Printed printed = format_printf(
      caller.text(caller.pointer(0)),
      {.number = [&](u32 at, u32 size) { return caller.read(caller.pointer(2) + at, size); },
       .text = [&](u64 address) { return caller.text(address); }});
  if (const auto& on_print = caller.warp.grid.options.on_print) on_print(printed.text);
  caller.give(0, printed.arguments);
}

// malloc(size)
void allocate(const Caller& caller) {
  const u64 size = caller.pointer(0);
  if (size > heap_bytes)
    fail(caller.step, caller.warp, caller.lane, FaultKind::unsupported,
         fmt::format("the emulator lacks a heap for {} bytes", size));
  const u64 address = caller.warp.grid.memory.allocate(size, heap_label);
  caller.give(0, address);
  caller.give(1, address >> 32);
}

// free(pointer)
void release(const Caller& caller) {
  if (caller.pointer(0) == 0) return;
  GlobalMemory& memory = caller.warp.grid.memory;
  GlobalMemory::Allocation* allocation = memory.with_high_word(caller.word(1));
  if (allocation == nullptr || allocation->label != heap_label || allocation->freed_bytes != 0 ||
      caller.word(0) != GlobalMemory::start)
    fail(caller.step, caller.warp, caller.lane, FaultKind::crash,
         "an invalid free " + memory.describe(caller.pointer(0)).place);
  memory.release(*allocation);
}

// __assertfail(message, file, line, function, character size)
[[noreturn]] void fail_assertion(const Caller& caller) {
  fail(caller.step, caller.warp, caller.lane, FaultKind::crash,
       fmt::format("assertion `{}` failed at {}:{}", caller.text(caller.pointer(0)),
                   caller.text(caller.pointer(2)), caller.word(4)),
       Cause::assertion);
}

void call(const Caller& caller, const std::string& function) {
  if (function == "vprintf") return print(caller);
  if (function == "malloc") return allocate(caller);
  if (function == "free") return release(caller);
  if (function == "__assertfail") fail_assertion(caller);
  fail(caller.step, caller.warp, caller.lane, FaultKind::unsupported,
       "the emulator lacks the function " + function);
}

}  // namespace

void call_system(const Step& step, Warp& warp) {
  if (warp.grid.module.registers < registers_used)
    fail(step, warp, first_lane(warp.executing), FaultKind::hazard,
         fmt::format("a call to the driver needs {} registers, and the kernel declares {}",
                     registers_used, warp.grid.module.registers));
  const std::vector<std::string>& functions = warp.grid.module.system_functions;
  for (const unsigned lane : SetBits(warp.executing)) {
    const u32 index = source(step.op, warp.registers(), 0)[lane] / sass::instruction_bytes;
    if (source(step.op, warp.registers(), 0, 1)[lane] != system_window || index >= functions.size())
      fail(step, warp, lane, FaultKind::unsupported,
           "the emulator lacks calls to absolute addresses");
    call({step, warp, lane}, functions[index]);
  }
}

void expect_system_call(StepDecoder& decoder) {
  // So that what is printed or allocated comes in a fixed order.
  for (const std::string& function : decoder.module().system_functions)
    decoder.program().blocks_in_order |= function != "__assertfail";
}

}  // namespace workbench::emu
