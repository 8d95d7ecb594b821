#include "workload/sandbox.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <lua.hpp>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/random.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"

// Lua is linked as C++, so its errors unwind the stack like any exception.
namespace workbench::workload {
namespace {

struct Sandbox {
  const Script& script;
  const std::function<void(lua_State*)>&before, &after;
  Random random;
  std::size_t used_bytes = 0;
  std::atomic<bool> out_of_time = false;
};

Sandbox& sandbox_of(lua_State* lua) {
  void* sandbox = nullptr;
  lua_getallocf(lua, &sandbox);
  return *static_cast<Sandbox*>(sandbox);
}

void* allocate(void* sandbox, void* block, std::size_t old_size, std::size_t size) {
  std::size_t& used_bytes = static_cast<Sandbox*>(sandbox)->used_bytes;
  const std::size_t others = used_bytes - (block != nullptr ? old_size : 0);
  void* result = nullptr;
  if (size == 0)
    std::free(block);
  else if (size <= script_memory_bytes - others)
    result = std::realloc(block, size);
  if (size == 0 || result != nullptr) used_bytes = others + size;
  return result;
}

// A double that a narrower type rounds as it would round the integer itself.
double rounded_to_odd(s64 value) {
  constexpr s64 lost_bits = 0x7ff, exact = s64{1} << 53;
  if ((value > -exact && value < exact) || (value & lost_bits) == 0)
    return static_cast<double>(value);
  return static_cast<double>((value & ~lost_bits) | (lost_bits + 1));
}

Type check_type(lua_State* lua, int index) {
  const auto type = parse_type(luaL_checkstring(lua, index));
  luaL_argcheck(lua, type.has_value(), index, "not a type such as \"f16\"");
  return *type;
}

int convert(lua_State* lua) {
  const auto type = static_cast<Type>(lua_tointeger(lua, lua_upvalueindex(1)));
  push_element(lua, type, check_element(lua, 1, type));
  return 1;
}

int to_bits(lua_State* lua) {
  lua_pushinteger(lua, static_cast<lua_Integer>(check_element(lua, 2, check_type(lua, 1))));
  return 1;
}

int from_bits(lua_State* lua) {
  push_element(lua, check_type(lua, 1), static_cast<u64>(luaL_checkinteger(lua, 2)));
  return 1;
}

template <typename Float>
int fused_multiply_add(lua_State* lua) {
  const auto operand = [&](int index) { return static_cast<Float>(luaL_checknumber(lua, index)); };
  lua_pushnumber(lua, std::fma(operand(1), operand(2), operand(3)));
  return 1;
}

int multiply_high(lua_State* lua) {
  const __uint128_t left = static_cast<u64>(luaL_checkinteger(lua, 1));
  const __uint128_t product = left * static_cast<u64>(luaL_checkinteger(lua, 2));
  lua_pushinteger(lua, static_cast<lua_Integer>(product >> 64));
  return 1;
}

int random_between(lua_State* lua) {
  Random& random = sandbox_of(lua).random;
  if (lua_isinteger(lua, 1) != 0 && lua_isinteger(lua, 2) != 0) {
    luaL_argcheck(lua, lua_tointeger(lua, 1) <= lua_tointeger(lua, 2), 2, "the range is empty");
    const u64 low = lua_tointeger(lua, 1), high = lua_tointeger(lua, 2);
    push_element(lua, Type::s64, low + random.below(high - low + 1));
  } else {
    lua_pushnumber(lua,
                   std::lerp(luaL_checknumber(lua, 1), luaL_checknumber(lua, 2), random.unit()));
  }
  return 1;
}

// Standard output may be carrying JSON.
int print_to_stderr(lua_State* lua) {
  std::vector<std::string> words;
  for (int i = 1, count = lua_gettop(lua); i <= count; ++i) {
    words.emplace_back(luaL_tolstring(lua, i, nullptr));
    lua_pop(lua, 1);
  }
  say(stderr, "{}\n", join(words, "\t"));
  return 0;
}

// Calls the library's function that is its upvalue.
int call_original(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

// A table with a few far keys can have any length, and Lua would move that many elements.
template <int arguments_with_position>
int shift_within_limit(lua_State* lua) {
  constexpr lua_Integer most_moved = 1 << 24;
  if (lua_gettop(lua) >= arguments_with_position &&
      luaL_len(lua, 1) > most_moved + std::min(luaL_checkinteger(lua, 2), most_moved << 8))
    luaL_error(lua, "this would move more than %I elements of a table", most_moved);
  return call_original(lua);
}

int is_less(lua_State* lua) {
  lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
  return 1;
}

// The time limit acts on calls, and a sort with no comparison of its own makes none.
int sort_by_calls(lua_State* lua) {
  if (lua_isnoneornil(lua, 2)) {
    lua_settop(lua, 1);
    lua_pushcfunction(lua, is_less);
  }
  return call_original(lua);
}

void guard_table_functions(lua_State* lua) {
  constexpr luaL_Reg guards[] = {{"insert", shift_within_limit<3>},
                                 {"remove", shift_within_limit<2>},
                                 {"sort", sort_by_calls}};
  lua_getglobal(lua, LUA_TABLIBNAME);
  for (const auto& [name, guard] : guards) {
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, guard, 1);
    lua_setfield(lua, -2, name);
  }
  lua_pop(lua, 1);
}

void open_library(lua_State* lua, const char* name, lua_CFunction open,
                  std::initializer_list<const char*> left_out) {
  luaL_requiref(lua, name, open, 1);
  for (const char* function : left_out) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, function);
  }
  lua_pop(lua, 1);
}

// Besides files and bytecode, this leaves out what could outlast the time limit: catching errors,
// finalisers, and the C functions that can loop for long without using memory.
void open_libraries(lua_State* lua) {
  open_library(lua, LUA_GNAME, luaopen_base,
               {"dofile", "loadfile", "load", "pcall", "xpcall", "collectgarbage", "getmetatable",
                "setmetatable"});
  open_library(lua, LUA_STRLIBNAME, luaopen_string,
               {"dump", "find", "match", "gmatch", "gsub", "rep"});
  open_library(lua, LUA_TABLIBNAME, luaopen_table, {"move"});
  open_library(lua, LUA_MATHLIBNAME, luaopen_math, {});
  guard_table_functions(lua);

  lua_getglobal(lua, LUA_MATHLIBNAME);
  lua_getfield(lua, -1, "randomseed");
  lua_pushinteger(lua, static_cast<lua_Integer>(sandbox_of(lua).random.next()));
  lua_call(lua, 1, 0);
  lua_pop(lua, 1);
}

void add_helpers(lua_State* lua) {
  for (int type = 0; type < type_count; ++type) {
    lua_pushinteger(lua, type);
    lua_pushcclosure(lua, convert, 1);
    lua_setglobal(lua, std::string(name_of(static_cast<Type>(type))).c_str());
  }
  lua_register(lua, "bits", to_bits);
  lua_register(lua, "from_bits", from_bits);
  lua_register(lua, "fma32", fused_multiply_add<float>);
  lua_register(lua, "fma64", fused_multiply_add<double>);
  lua_register(lua, "mulhi_u64", multiply_high);
  lua_register(lua, "random", random_between);
  lua_register(lua, "print", print_to_stderr);
}

int run_protected(lua_State* lua) {
  const Sandbox& sandbox = sandbox_of(lua);
  open_libraries(lua);
  add_helpers(lua);
  sandbox.before(lua);
  // With no name and blank lines in front, Lua's messages start ":LINE:", in the file's numbering.
  const std::string text = std::string(sandbox.script.first_line - 1, '\n') + sandbox.script.text;
  if (luaL_loadbufferx(lua, text.data(), text.size(), "=", "t") != LUA_OK) lua_error(lua);
  lua_call(lua, 0, 0);
  sandbox.after(lua);
  return 0;
}

void stop_script(lua_State* lua, lua_Debug* where) {
  for (int level = 0; lua_getstack(lua, level, where) != 0; ++level)
    if (lua_getinfo(lua, "l", where) != 0 && where->currentline > 0) break;
  lua_pushfstring(lua, ":%d: stopped", where->currentline);
  lua_error(lua);
}

// A hook that is always set would halve Lua's speed, so another thread sets it when it is due.
std::jthread start_watchdog(lua_State* lua, Sandbox& sandbox, double timeout_s) {
  return std::jthread(
      [lua, &sandbox, deadline_s = now_s() + timeout_s](const std::stop_token& done) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        while (!interrupted() && now_s() < deadline_s)
          if (sleeper.wait_for(lock, done, std::chrono::milliseconds(50),
                               [&] { return done.stop_requested(); }))
            return;
        sandbox.out_of_time = true;
        lua_sethook(lua, stop_script, LUA_MASKCOUNT | LUA_MASKCALL, 1);
      });
}

[[noreturn]] void report_failure(const Sandbox& sandbox, int status, std::string_view message,
                                 double timeout_s) {
  std::string place = fmt::format("{}:{}", sandbox.script.file, sandbox.script.first_line);
  if (const std::size_t end = message.find(": "); message.starts_with(':') && end != message.npos) {
    place = sandbox.script.file + std::string(message.substr(0, end));
    message.remove_prefix(end + 2);
  }
  if (status == LUA_ERRMEM)
    throw Error(place, fmt::format("the reference needs over {} MiB", script_memory_bytes >> 20),
                "use smaller arguments, or give the expected values as .npy files");
  if (sandbox.out_of_time)
    throw Error(place, fmt::format("the reference did not finish in {} s", timeout_s),
                "look for an endless loop there, or raise --timeout");
  throw Error(place, message, "mend the reference; buffers index from 0");
}

}  // namespace

void run_sandboxed(const Script& script, u64 seed, double timeout_s,
                   const std::function<void(lua_State*)>& before,
                   const std::function<void(lua_State*)>& after) {
  Sandbox sandbox{script, before, after, Random(~seed)};
  const std::unique_ptr<lua_State, decltype(&lua_close)> lua(lua_newstate(allocate, &sandbox),
                                                             lua_close);
  if (!lua) throw std::bad_alloc();
  const std::jthread watchdog = start_watchdog(lua.get(), sandbox, timeout_s);
  lua_pushcfunction(lua.get(), run_protected);
  const int status = lua_pcall(lua.get(), 0, 0, 0);
  throw_if_interrupted();
  if (status == LUA_OK) return;
  const char* message = lua_tostring(lua.get(), -1);
  report_failure(sandbox, status, message != nullptr ? message : "the reference failed", timeout_s);
}

void push_element(lua_State* lua, Type type, u64 bits) {
  if (is_float(type))
    lua_pushnumber(lua, float_value(type, bits));
  else
    lua_pushinteger(lua, integer_value(type, bits));
}

u64 check_element(lua_State* lua, int index, Type type) {
  if (type == Type::boolean)
    return lua_isboolean(lua, index) ? lua_toboolean(lua, index)
                                     : luaL_checknumber(lua, index) != 0;
  if (is_float(type) && type != Type::f64 && lua_isinteger(lua, index) != 0)
    return float_bits(type, rounded_to_odd(lua_tointeger(lua, index)));
  if (is_float(type)) return float_bits(type, luaL_checknumber(lua, index));
  return static_cast<u64>(luaL_checkinteger(lua, index)) & all_bits(type);
}

}  // namespace workbench::workload
