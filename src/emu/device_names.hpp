#pragma once

#include "device/global_memory.hpp"
#include "device/order.hpp"
#include "device/shadow.hpp"

// The memory, and the record of accesses to it, that the emulator shares with the interpreter.
namespace workbench::emu {

using device::Access, device::GlobalShadow, device::History, device::Line, device::Scope,
    device::Touch;
using device::GlobalMemory, device::PagedBuffer;
using device::Knowledge, device::LaneClocks, device::Recall, device::Releases, device::Moment;
using device::local_window, device::shared_window, device::system_window;

}  // namespace workbench::emu
