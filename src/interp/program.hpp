#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "device/device.hpp"
#include "interp/value.hpp"
#include "ptx/module.hpp"

// A PTX module, made ready to run. Each function and instruction is prepared when it is first met.
namespace workbench::interp {

using device::Fault;
using ptx::Space;

struct Thread;
using Run = std::function<void(Thread&)>;

// An operand that is read.
struct Source {
  static constexpr u32 no_slot = UINT32_MAX;

  u32 slot = no_slot;
  Value (*special)(const Thread&) = nullptr;
  u64 constant = 0;  // it is added to either of those
  u8 width = 64;
  bool is_negated = false;
  bool is_address = false;  // of a function
};

// One that is written. `_` has no slot.
struct Target {
  u32 slot = Source::no_slot;
};

struct Step {
  const ptx::Statement* statement = nullptr;
  u32 number = 0;
  bool is_idle = false;          // a label, a declaration or the like
  bool is_non_coherent = false;  // a load that need not see what the launch stores
  Run run;                       // empty until it is decoded
  std::optional<Source> guard;
  Target first_result;

  const ptx::Instruction* instruction() const {
    return std::get_if<ptx::Instruction>(&statement->content);
  }
  std::string text() const;
};

// A register has a slot for each of its lanes. Any other variable has one, with its address.
struct Routine {
  const ptx::Function* function = nullptr;
  std::vector<Step> steps;  // one for each statement
  std::vector<u32> slot_of;
  std::vector<Value> slots;  // as they are on entry
  std::vector<u32> locals;   // the variables that each call has for itself
  std::vector<bool> is_read;
};

// Each variable outside global memory lies far from the next, so no stray access lands in one.
struct Addresses {
  static constexpr unsigned shared_shift = 18, rank_shift = 27, local_shift = 19;
  // Constants and a kernel's parameters share the local window, from here on.
  static constexpr u32 first_constant = 1U << 31;
};

inline bool lie_in_one_variable(const Value& first, const Value& second) {
  return first.why == Why::address && second.why == Why::address &&
         (first.bits ^ second.bits) >> Addresses::shared_shift == 0;
}

struct Constant {
  std::optional<u32> parameter;  // its place among its kernel's; or else it is a variable
  device::Buffer variable;
};

class Program {
 public:
  using Variables = std::map<std::string, device::Buffer, std::less<>>;

  // `variables` has the module's global and constant ones.
  Program(const ptx::Module& of_module, Variables of_memory)
      : module(of_module), variables(std::move(of_memory)) {}

  Routine& routine_of(const ptx::Function& function);
  const Step& step(u32 number) const { return *steps_[number - 1]; }
  // Of a function, or of a global or constant variable in its own space.
  std::optional<u64> address_of(std::string_view name);
  const ptx::Function* function_at(u64 address) const;

  const ptx::Module& module;
  const Variables variables;
  // The first of these stands for the shared memory that the launch sizes.
  std::vector<const ptx::Variable*> shared = {nullptr};
  std::vector<Constant> constants;

 private:
  u64 place_constant(const Constant& constant);
  u64 place_shared(const ptx::Variable& variable);

  std::unordered_map<const ptx::Function*, Routine> routines_;
  std::vector<const Step*> steps_;
  std::map<std::string, u64, std::less<>> placed_;
};

// Of a variable of that function, or of the module where that is null.
std::string full_name(const ptx::Function* owner, std::string_view name);

Fault unsupported(std::string_view what);

}  // namespace workbench::interp
