#include "workload/script.hpp"

#include <fmt/core.h>

#include <deque>
#include <lua.hpp>
#include <utility>

#include "workload/inputs.hpp"
#include "workload/python_reference.hpp"
#include "workload/sandbox.hpp"

namespace workbench::workload {
namespace {

// An input is made only as far as it is read, until `prepare` writes to it.
struct Input {
  Content& content;
  ElementReader reader;
  Bytes edited;
};

// What a Lua buffer points at. Scripts cannot reach a metatable, so its functions trust argument 1.
struct View {
  const char* label;
  Type type;
  u64 count;
  std::span<u8> bytes;
  const char* refusal;           // why it may not be written, if so
  std::vector<bool>* unwritten;  // null where every element has a value
  u64 origin;                    // the element that has index 0
  Input* input;                  // in place of `bytes`, if it is not null
};

View& view_at(lua_State* lua) { return *static_cast<View*>(lua_touserdata(lua, 1)); }

u64 check_index(lua_State* lua, const View& view) {
  int is_whole = 0;
  const u64 index = static_cast<u64>(lua_tointegerx(lua, 2, &is_whole)) + view.origin;
  if (is_whole == 0 || index >= view.count)
    luaL_error(lua, "%s has no element %s: its indices are %I to %I", view.label,
               luaL_tolstring(lua, 2, nullptr), -static_cast<lua_Integer>(view.origin),
               static_cast<lua_Integer>(view.count - view.origin - 1));
  return index;
}

int read_element(lua_State* lua) {
  const View& view = view_at(lua);
  const u64 index = check_index(lua, view);
  if (view.unwritten != nullptr && (*view.unwritten)[index])
    luaL_error(lua, "element %I of %s is read before it is written; is it an inout?",
               static_cast<lua_Integer>(index), view.label);
  Input* input = view.input;
  push_element(lua, view.type,
               input != nullptr && input->edited.empty()
                   ? input->reader(index)
                   : load(view.type, input != nullptr ? input->edited : view.bytes, index));
  return 1;
}

int write_element(lua_State* lua) {
  const View& view = view_at(lua);
  const u64 index = check_index(lua, view);
  if (view.refusal != nullptr) luaL_error(lua, "%s is %s", view.label, view.refusal);
  Input* input = view.input;
  if (input != nullptr && input->edited.empty()) input->edited = input->content.whole();
  store(view.type, input != nullptr ? input->edited : view.bytes, index,
        check_element(lua, 3, view.type));
  if (view.unwritten != nullptr) (*view.unwritten)[index] = false;
  return 0;
}

int length(lua_State* lua) {
  lua_pushinteger(lua, static_cast<lua_Integer>(view_at(lua).count - view_at(lua).origin));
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

void check_is_free(lua_State* lua, const std::string& name) {
  if (lua_getglobal(lua, name.c_str()) != LUA_TNIL)
    luaL_error(lua, "`%s` is taken in Lua, so give that size or buffer another name", name.c_str());
  lua_pop(lua, 1);
}

void set_constants(lua_State* lua, const Case& which) {
  for (const Size& size : which.sizes) check_is_free(lua, size.name);
  for (const Buffer& buffer : which.buffers) check_is_free(lua, buffer.name);
  if (which.launches.size() == 1) {
    const GeometryChoice& geometry = which.launches[0].geometry;
    if (geometry.grid) set_shape(lua, "grid", *geometry.grid);
    if (geometry.block) set_shape(lua, "block", *geometry.block);
  }
  for (const auto& [name, value] : which.sizes) {
    push_element(lua, Type::u64, value);
    lua_setglobal(lua, name.c_str());
  }
}

class Evaluation {
 public:
  Evaluation(const Case& which, Inputs& inputs) : case_(which), outputs_(inputs.size()) {
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const Buffer& buffer = which.buffers[at];
      inputs_.push_back({inputs[at], {buffer.type, inputs[at]}});
      if (buffer.is_poisoned()) outputs_[at].unwritten.assign(buffer.count, true);
    }
  }

  void prepare(lua_State* lua) {
    if (lua_getglobal(lua, "prepare") == LUA_TFUNCTION) call(lua);
  }
  // In the order of the arguments; empty where there is no `prepare`.
  const std::deque<Bytes>& prepared_structs() const { return structs_; }

  void run(lua_State* lua) {
    prepare(lua);
    if (lua_getglobal(lua, "reference") != LUA_TFUNCTION)
      luaL_error(lua, "there is no `function reference(...)` that takes the kernel's parameters");
    is_preparing_ = false;
    for (std::size_t at = 0; at < inputs_.size(); ++at) {
      Input& input = inputs_[at];
      if (!input.edited.empty()) {
        input.content = std::exchange(input.edited, {});
        input.reader = {case_.buffers[at].type, input.content};
      }
      if (case_.buffers[at].role != Role::in) outputs_[at].bytes = input.content.whole();
    }
    call(lua);
  }

  Outputs take_outputs() {
    for (std::size_t at = 0; at < outputs_.size(); ++at) {
      if (!case_.buffers[at].is_compared()) outputs_[at] = {};
      outputs_[at].forget_if_all_written();
    }
    return std::move(outputs_);
  }

 private:
  void push_pointer(lua_State* lua, std::size_t at, u64 offset_bytes) {
    const Buffer& buffer = case_.buffers[at];
    View view{labels_.emplace_back(buffer.label()).c_str(), buffer.type, buffer.count};
    view.input = &inputs_[at];
    if (offset_bytes % size_of(buffer.type) != 0)
      luaL_error(
          lua,
          "a pointer into the middle of an element of %s cannot be indexed; make it a buffer of u8",
          view.label);
    view.origin = offset_bytes / size_of(buffer.type);
    if (buffer.is_poisoned()) view.unwritten = &outputs_[at].unwritten;
    if (is_preparing_) {
      if (buffer.is_poisoned()) view.refusal = "an output, which `prepare` cannot write";
    } else if (buffer.role == Role::in) {
      view.refusal = "an input, which only `prepare` can write";
    } else {
      view.bytes = outputs_[at].bytes;
      view.input = nullptr;
    }
    push_view(lua, view);
  }

  void push_field(lua_State* lua, const Field& field) {
    if (field.buffer)
      push_pointer(lua, *field.buffer, field.bits);
    else
      push_element(lua, field.type, field.bits);
  }

  void push_argument(lua_State* lua, const Argument& argument, std::size_t position) {
    if (!argument.is_struct || (argument.is_plain_bytes() && argument.size == 1))
      return push_field(lua, argument.fields[0]);
    if (argument.is_plain_bytes()) {
      Bytes& bytes = structs_.emplace_back();
      for (const Field& field : argument.fields) bytes.push_back(static_cast<u8>(field.bits));
      const std::string& label = labels_.emplace_back(fmt::format("argument {}", position));
      return push_view(
          lua, {label.c_str(), Type::u8, bytes.size(), bytes,
                is_preparing_ ? nullptr : "passed by value, so only `prepare` can write it"});
    }
    lua_newtable(lua);
    for (std::size_t i = 0; i < argument.fields.size(); ++i) {
      push_field(lua, argument.fields[i]);
      lua_rawseti(lua, -2, static_cast<lua_Integer>(i));
    }
  }

  // Calls the function on top of the stack: with the kernel's parameters, if there is one launch.
  void call(lua_State* lua) {
    // Backwards, so that a name is the candidate's where the baseline has a workspace of that name.
    for (std::size_t at = case_.buffers.size(); at-- > 0;) {
      if (case_.buffers[at].name.empty()) continue;
      push_pointer(lua, at, 0);
      lua_setglobal(lua, case_.buffers[at].name.c_str());
    }
    const auto& arguments = case_.launches[0].arguments;
    const int count = case_.launches.size() == 1 ? static_cast<int>(arguments.size()) : 0;
    luaL_checkstack(lua, count + 8, "too many arguments");
    for (int at = 0; at < count; ++at) push_argument(lua, arguments[at], at);
    lua_call(lua, count, 0);
  }

  const Case& case_;
  std::vector<Input> inputs_;
  Outputs outputs_;
  bool is_preparing_ = true;
  // Views point into these, and a script may keep a view.
  std::deque<std::string> labels_;
  std::deque<Bytes> structs_;
};

}  // namespace

void prepare_structs(const Script& script, Case& which, double timeout_s) {
  const auto is_bytes = [](const Argument& argument) {
    return argument.is_struct && argument.is_plain_bytes() && argument.size > 1;
  };
  if (is_python(script) || which.launches.size() != 1 ||
      std::ranges::none_of(which.launches[0].arguments, is_bytes))
    return;
  Inputs inputs = initial_contents(which);
  Evaluation evaluation(which, inputs);
  run_sandboxed(
      script, which.seed, timeout_s, [&](lua_State* lua) { set_constants(lua, which); },
      [&](lua_State* lua) { evaluation.prepare(lua); });
  if (evaluation.prepared_structs().empty()) return;
  for (auto* launches : {&which.launches, &which.baseline_launches}) {
    auto next = evaluation.prepared_structs().begin();
    for (Launch& launch : *launches)
      for (Argument& argument : launch.arguments) {
        if (!is_bytes(argument) || next == evaluation.prepared_structs().end() ||
            next->size() != argument.size)
          continue;
        for (Field& field : argument.fields) field.bits = (*next)[field.offset];
        ++next;
      }
  }
}

Outputs run_script(const Script& script, const Case& which, Inputs& inputs, double timeout_s) {
  Evaluation evaluation(which, inputs);
  run_sandboxed(
      script, which.seed, timeout_s, [&](lua_State* lua) { set_constants(lua, which); },
      [&](lua_State* lua) { evaluation.run(lua); });
  return evaluation.take_outputs();
}

}  // namespace workbench::workload
