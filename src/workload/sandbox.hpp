#pragma once

#include <functional>

#include "workload/manifest.hpp"

struct lua_State;

namespace workbench::workload {

inline constexpr std::size_t script_memory_bytes = std::size_t{1} << 30;

// Loads the script into a Lua that can reach no file and no process, and has the numeric helpers of
// docs/manifests.md. `before` runs first, to add globals, and `after` once the script's own top
// level has. A Lua error in any of them, the time limit and the memory limit become an Error.
void run_sandboxed(const Script& script, u64 seed, double timeout_s,
                   const std::function<void(lua_State*)>& before,
                   const std::function<void(lua_State*)>& after);

// A Lua number for an element, and the element for the number at a stack index.
void push_element(lua_State* lua, Type type, u64 bits);
u64 check_element(lua_State* lua, int index, Type type);

}  // namespace workbench::workload
