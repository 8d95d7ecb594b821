#include "interp/instructions/decode.hpp"
#include "interp/meeting.hpp"

namespace workbench::interp {
namespace {

using Kind = ptx::Operand::Kind;

u32 take_label(Form& form, const ptx::Operand& operand) {
  form.require(operand.kind == Kind::label);
  return operand.index;
}

// With .uni, a kernel promises that all active lanes go the same way. Which are active is open, so
// the promise is not checked.
Run branch(Form& form) {
  form.take("uni");
  const u32 label = take_label(form, form.operand());
  return [=](Thread& thread) { thread.frame.next = label; };
}

Run branch_by_index(Form& form) {
  form.take("uni");
  form.require(form.take("idx"));
  const Source index = form.source(Type::u32);
  const auto& body = form.routine.function->body;
  const u32 after = take_label(form, form.operand()) + 1;
  const auto* table =
      after < body.size() ? std::get_if<ptx::Verbatim>(&body[after].content) : nullptr;
  form.require(table != nullptr);
  std::vector<u32> labels;
  for (const ptx::Operand& name : table->names) labels.push_back(take_label(form, name));
  return [=](Thread& thread) {
    const u64 choice = thread.rely_on(thread.read(index), "its index");
    if (choice >= labels.size())
      throw thread.fault(Fault::Cause::out_of_bounds, "the index is past the end of the table");
    thread.frame.next = labels[choice];
  };
}

// What a call passes or gets back: a value, or the variable at an address.
struct Passed {
  Source source;
  Target target;
  u64 variable_size = 0;
  u32 lanes = 1;  // of a register
};

std::vector<Passed> take_list(Form& form, bool is_written) {
  std::vector<Passed> all;
  if (!form.has_operand() || form.peek().kind != Kind::list) return all;
  for (const ptx::Operand& part : form.operand().parts) {
    const ptx::Variable* variable = form.variable(part);
    form.require(part.kind != Kind::f64);  // Its size would depend on the function.
    const bool is_in_memory = variable != nullptr && variable->space == Space::param;
    all.push_back(
        {form.source(part, part.kind == Kind::f32 ? 32 : 64),
         is_written && !is_in_memory ? form.target(part) : Target{},
         is_in_memory ? variable->size : 0,
         variable != nullptr && !is_in_memory && part.selector().empty() ? variable->lanes : 1});
  }
  return all;
}

// Either end is a value with a size of 0, or else the address of that many bytes. Gives the value
// for an end that is a register.
Value pass(Thread& thread, const Value& from, u64 from_size, const Value& to, u64 to_size) {
  const auto at = [&](const Value& address, u64 size) {
    return locate(thread, Space::param, address, size, 1);
  };
  if (from_size != 0 && to_size != 0)
    copy(thread, at(to, to_size), at(from, from_size), std::min(from_size, to_size));
  else if (to_size != 0)
    store(thread, at(to, to_size), std::min<u64>(to_size, 8), from);
  else if (from_size != 0)
    return load(thread, at(from, from_size), std::min<u64>(from_size, 8));
  return from;
}

u64 size_in_memory(const ptx::Variable& variable) {
  return variable.space == Space::reg ? 0 : variable.size;
}

void require_same_lanes(const Passed& passed, const ptx::Variable& own) {
  if (passed.lanes != (own.space == Space::reg ? own.lanes : 1))
    throw unsupported("calls that pass a vector between a register and memory");
}

void enter_function(Thread& thread, const ptx::Function& callee,
                    const std::vector<Passed>& arguments, const std::vector<Passed>& results) {
  if (arguments.size() != callee.parameters.size() || results.size() > callee.results.size())
    throw thread.fault(Fault::Cause::unknown, "the call does not fit the function");
  std::vector<Value> values;
  for (const Passed& argument : arguments) values.push_back(thread.read(argument.source));
  thread.enter(callee);
  for (std::size_t at = 0; at < values.size(); ++at) {
    require_same_lanes(arguments[at], callee.variables[at]);
    Value* slots = &thread.frame.slots[thread.frame.routine->slot_of[at]];
    const u64 size = size_in_memory(callee.variables[at]);
    const Value value = pass(thread, values[at], arguments[at].variable_size, *slots, size);
    if (size == 0) *slots = value;
    for (u32 lane = 1; lane < arguments[at].lanes; ++lane)
      slots[lane] = thread.callers.back().slots[arguments[at].source.slot + lane];
  }
  thread.frame.on_return = [&callee, &results](Thread& caller, const Frame& done) {
    for (std::size_t at = 0; at < results.size(); ++at) {
      const Passed& result = results[at];
      const std::size_t own = callee.parameters.size() + at;
      require_same_lanes(result, callee.variables[own]);
      const Value* slots = &done.slots[done.routine->slot_of[own]];
      caller.write(result.target, pass(caller, *slots, size_in_memory(callee.variables[own]),
                                       caller.read(result.source), result.variable_size));
      for (u32 lane = 1; lane < result.lanes; ++lane)
        caller.write({result.target.slot + lane}, slots[lane]);
    }
  };
}

Run call(Form& form) {
  form.take("uni");
  const std::vector<Passed> results = take_list(form, true);
  const ptx::Operand& function = form.operand();
  const std::vector<Passed> arguments = take_list(form, false);
  if (form.has_operand()) form.operand();  // the prototype, or the possible targets
  if (function.text == "__assertfail")
    return
        [](Thread& thread) { throw thread.fault(Fault::Cause::assertion, "an assertion fails"); };
  if (function.text == "vprintf")
    return [=](Thread& thread) {
      for (const Passed& result : results)
        thread.write(result.target, pass(thread, open_value(0, Why::machine), 0,
                                         thread.read(result.source), result.variable_size));
    };
  const Source address = form.source(function, 64);
  return [=](Thread& thread) {
    const Value value = thread.read(address);
    if (value.why != Why::address) thread.rely_on(value, "the function that it calls");
    const ptx::Function* callee = thread.grid().program.function_at(value.bits);
    if (callee == nullptr) throw thread.fault(Fault::Cause::out_of_bounds, "it calls no function");
    enter_function(thread, *callee, arguments, results);
  };
}

}  // namespace

Run decode_control(Form& form) {
  const std::string_view name = form.name;
  if (name == "bra") return branch(form);
  if (name == "brx") return branch_by_index(form);
  if (name == "call") return call(form);
  if (name == "exit") return depart;
  if (name == "trap")
    return [](Thread& thread) { throw thread.fault(Fault::Cause::trap, "it traps"); };
  if (name == "ret") {
    form.take("uni");
    return [](Thread& thread) { thread.leave(); };
  }
  if ((form.instruction.action() != ptx::Action::hint || name == "discard") &&
      name != "griddepcontrol")
    return {};
  while (form.take_starting_with("")) continue;
  while (form.has_operand()) form.operand();
  return do_nothing;
}

}  // namespace workbench::interp
