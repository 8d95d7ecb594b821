#include "interp/machine.hpp"

#include <fmt/core.h>

#include <utility>

#include "interp/meeting.hpp"

namespace workbench::interp {
namespace {

constexpr std::size_t deepest_call = 1024;

Fault::Kind kind_of(Fault::Cause cause) {
  switch (cause) {
    case Fault::Cause::deadlock: return Fault::Kind::timeout;
    case Fault::Cause::unknown:
    case Fault::Cause::uninitialised:
    case Fault::Cause::race:
    case Fault::Cause::bad_mask: return Fault::Kind::hazard;
    default: return Fault::Kind::crash;
  }
}

}  // namespace

device::Dim3 position_in(device::Dim3 shape, u64 index) {
  return {static_cast<u32>(index % shape.x), static_cast<u32>(index / shape.x % shape.y),
          static_cast<u32>(index / shape.x / shape.y)};
}

Opening opening_at(const Program& program, Why why, u32 step) {
  if (step == 0) return {why};
  return {why, program.step(step).statement->line, program.step(step).text()};
}

u64 Block::index() const {
  const device::Dim3 shape = cluster.grid.launch.grid;
  return position.x + u64{shape.x} * (position.y + u64{shape.y} * position.z);
}

u64 Thread::index_in_grid() const { return block().index() * grid().launch.block.count() + index; }

Fault Thread::fault(Fault::Cause cause, std::string_view what) const {
  Fault fault(kind_of(cause),
              fmt::format("at line {} of the PTX (`{}`), in thread {} of block {}, {}",
                          step->statement->line, step->text(), index, block().index(), what),
              cause);
  fault.site = {step->text(), step->statement->line, index_in_grid(), grid().kernel.name};
  return fault;
}

void Thread::doubt(Why why, u32 origin) const {
  if (auto& first = grid().memory.doubt; !first)
    first = opening_at(grid().program, why, origin != 0 ? origin : step->number);
}

void Thread::rely_on_loose(const Value& value, std::string_view role) const {
  if (!is_undefined(value.why)) return doubt(value.why, value.origin);
  const Opening start = opening_at(grid().program, value.why, value.origin);
  throw fault(Fault::Cause::uninitialised,
              fmt::format("{} depends on {}{}", role, describe(value.why),
                          start.line == 0 ? ""
                                          : fmt::format(", from line {} (`{}`)", start.line,
                                                        start.instruction)));
}

void Thread::enter(const ptx::Function& function) {
  Routine& routine = grid().program.routine_of(function);
  if (callers.size() == deepest_call || (locals.size() + routine.locals.size() + 1)
                                                << Addresses::local_shift >=
                                            Addresses::first_constant)
    throw unsupported("room for calls that nest so deeply");
  if (frame.routine != nullptr) callers.push_back(std::move(frame));
  frame = {.routine = &routine, .slots = routine.slots, .first_local = locals.size()};
  for (const u32 at : routine.locals) {
    const ptx::Variable& variable = function.variables[at];
    locals.push_back({variable.space, variable.name, variable.size});
    frame.slots[routine.slot_of[at]].bits = locals.size() << Addresses::local_shift;
  }
}

void Thread::leave() {
  if (callers.empty()) return depart(*this);
  const Frame callee = std::exchange(frame, std::move(callers.back()));
  callers.pop_back();
  frame.carry = open_value(0, Why::never_written);
  callee.on_return(*this, callee);
  locals.resize(callee.first_local);
}

}  // namespace workbench::interp
