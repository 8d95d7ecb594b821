#pragma once

#include <initializer_list>

#include "interp/memory.hpp"
#include "interp/real.hpp"

namespace workbench::interp {

// An operand in square brackets.
struct Address {
  Source base;
  u64 offset = 0;
  Space space = Space::generic;

  Value read(const Thread& thread) const {
    Value value = thread.read(base);
    value.bits += offset;
    return value;
  }
  Place locate(Thread& thread, u64 size, u64 alignment = 0) const {
    return interp::locate(thread, space, read(thread), size, alignment != 0 ? alignment : size);
  }
};

// An instruction while it is decoded. Its suffixes and operands are taken one by one, and if any is
// left over, the instruction is refused. So nothing unknown is ever run as if it were known.
class Form {
 public:
  Form(Program& of_program, Routine& of_routine, Step& step);

  // Suffixes have no dot here.
  bool take(std::string_view suffix);
  // Takes any of them, and gives the place of the last in the list, or else -1.
  int choose(std::initializer_list<std::string_view> suffixes);
  std::optional<std::string_view> take_starting_with(std::string_view start);
  Type take_type();
  Type take_type(std::initializer_list<Type> allowed);
  Space take_space();  // `generic` if there is none
  unsigned take_vector_size();
  std::optional<Rounding> take_rounding(std::string_view ending = "");
  // The scope, if the suffixes name one.
  std::optional<device::Scope> take_scope();

  bool has_operand() const { return next_ < instruction.operands.size(); }
  const ptx::Operand& peek() const;
  const ptx::Operand& operand();
  // These take the next operand.
  Source source(Type type) { return source(operand(), width_of(type), type); }
  Target target() { return target(operand()); }
  std::pair<Target, Target> target_pair();
  // Those of a vector, or the one operand.
  std::vector<Source> sources(Type type) { return sources(operand(), type); }
  std::vector<Target> targets() { return targets(operand()); }
  Address address(Space space);

  Source source(const ptx::Operand& from, unsigned width, Type type = Type::none);
  std::vector<Source> sources(const ptx::Operand& from, Type type);
  Target target(const ptx::Operand& to);
  std::vector<Target> targets(const ptx::Operand& to);
  const ptx::Variable* variable(const ptx::Operand& of) const;

  void require(bool is_known) const;
  void require_nothing_left() const;

  const ptx::Instruction& instruction;
  std::string_view name;
  Program& program;
  Routine& routine;

 private:
  u32 slot_of(const ptx::Operand& of) const;

  Step& step_;
  std::vector<std::string_view> suffixes_;
  std::size_t next_ = 0;
};

}  // namespace workbench::interp
