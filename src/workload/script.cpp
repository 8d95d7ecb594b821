#include "workload/script.hpp"

#include <lua.hpp>

#include "workload/sandbox.hpp"

namespace workbench::workload {
namespace {

using Role = Argument::Role;

// What a Lua buffer points at. Scripts cannot reach a metatable, so its functions trust argument 1.
struct View {
  int position;
  Type type;
  u64 count;
  std::span<u8> bytes;
  std::vector<bool>* unwritten;  // null where every element has a value
  const char* refusal;           // why it may not be written, if so
};

View& view_at(lua_State* lua) { return *static_cast<View*>(lua_touserdata(lua, 1)); }

u64 check_index(lua_State* lua, const View& view) {
  int is_whole = 0;
  const auto index = static_cast<u64>(lua_tointegerx(lua, 2, &is_whole));
  if (is_whole == 0 || index >= view.count)
    luaL_error(lua, "argument %d has no element %s: its indices are 0 to %I", view.position,
               luaL_tolstring(lua, 2, nullptr), static_cast<lua_Integer>(view.count - 1));
  return index;
}

int read_element(lua_State* lua) {
  const View& view = view_at(lua);
  const u64 index = check_index(lua, view);
  if (view.unwritten != nullptr && (*view.unwritten)[index])
    luaL_error(lua, "element %I of argument %d is read before it is written; is it an inout?",
               static_cast<lua_Integer>(index), view.position);
  push_element(lua, view.type, load(view.type, view.bytes, index));
  return 1;
}

int write_element(lua_State* lua) {
  const View& view = view_at(lua);
  const u64 index = check_index(lua, view);
  if (view.refusal != nullptr) luaL_error(lua, "argument %d is %s", view.position, view.refusal);
  store(view.type, view.bytes, index, check_element(lua, 3, view.type));
  if (view.unwritten != nullptr) (*view.unwritten)[index] = false;
  return 0;
}

int length(lua_State* lua) {
  lua_pushinteger(lua, static_cast<lua_Integer>(view_at(lua).count));
  return 1;
}

void push_view(lua_State* lua, const View& view) {
  constexpr luaL_Reg methods[] = {
      {"__index", read_element}, {"__newindex", write_element}, {"__len", length}, {}};
  *static_cast<View*>(lua_newuserdatauv(lua, sizeof(View), 0)) = view;
  if (luaL_newmetatable(lua, "buffer") != 0) luaL_setfuncs(lua, methods, 0);
  lua_setmetatable(lua, -2);
}

void set_shape(lua_State* lua, const char* name, device::Dim3 shape) {
  lua_newtable(lua);
  for (const auto& [axis, size] : {std::pair{"x", shape.x}, {"y", shape.y}, {"z", shape.z}}) {
    lua_pushinteger(lua, size);
    lua_setfield(lua, -2, axis);
  }
  lua_setglobal(lua, name);
}

struct Evaluation {
  const std::vector<Argument>& arguments;
  std::vector<Bytes>& inputs;
  Outputs outputs;

  View view_of(std::size_t at, bool preparing) {
    const Argument& argument = arguments[at];
    View view{static_cast<int>(at), argument.type, argument.count, inputs[at]};
    if (argument.role == Role::out) view.unwritten = &outputs[at].unwritten;
    if (preparing) {
      if (argument.role == Role::out) view.refusal = "an output, which `prepare` cannot write";
    } else if (argument.is_written()) {
      outputs[at].bytes = inputs[at];
      view.bytes = outputs[at].bytes;
    } else {
      view.refusal = "an input, which only `prepare` can write";
    }
    return view;
  }

  // Calls the function on top of the stack with the kernel's parameters. A struct is a buffer of
  // u8.
  void call(lua_State* lua, bool preparing) {
    luaL_checkstack(lua, static_cast<int>(arguments.size()) + 4, "too many arguments");
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const Argument& argument = arguments[at];
      if (argument.is_buffer() || argument.count > 1)
        push_view(lua, view_of(at, preparing));
      else
        push_element(lua, argument.type, load(argument.type, inputs[at], 0));
    }
    lua_call(lua, static_cast<int>(arguments.size()), 0);
  }
};

}  // namespace

Outputs run_script(const Script& script, const Call& call, std::vector<Bytes>& inputs, u64 seed,
                   double timeout_s) {
  Evaluation evaluation{call.arguments, inputs, Outputs(inputs.size())};
  for (std::size_t at = 0; at < inputs.size(); ++at)
    if (call.arguments[at].role == Role::out)
      evaluation.outputs[at].unwritten.assign(call.arguments[at].count, true);

  const auto add_geometry = [&](lua_State* lua) {
    set_shape(lua, "grid", call.geometry.grid);
    set_shape(lua, "block", call.geometry.block);
  };
  run_sandboxed(script, seed, timeout_s, add_geometry, [&](lua_State* lua) {
    if (lua_getglobal(lua, "prepare") == LUA_TFUNCTION) evaluation.call(lua, true);
    if (lua_getglobal(lua, "reference") != LUA_TFUNCTION)
      luaL_error(lua, "there is no `function reference(...)` that takes the kernel's parameters");
    evaluation.call(lua, false);
  });
  for (auto& output : evaluation.outputs) output.forget_if_all_written();
  return std::move(evaluation.outputs);
}

}  // namespace workbench::workload
