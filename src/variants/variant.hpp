#pragma once

#include <memory>

#include "ptx/module.hpp"
#include "workload/case.hpp"

// Many small changes to one kernel, each tried against the interpreter.
namespace workbench::variants {

// A kernel and its call. One whose case has no launch is only built.
struct Variant {
  std::shared_ptr<const ptx::Module> ptx;
  std::string entry;
  workload::Case which;
  workload::Inputs inputs;

  bool runs() const { return !which.launches.empty(); }
};

// A statement, by its function's place among the items and its own in the body.
struct Position {
  u32 item = 0, statement = 0;

  bool operator<(const Position& other) const {
    return std::pair(item, statement) < std::pair(other.item, other.statement);
  }
};

struct Located {
  Position at;
  const ptx::Function* function;
  const ptx::Instruction* instruction;

  u32 line() const { return function->body[at.statement].line; }
  // The register that is its only result, or the first of a pair.
  const ptx::Operand* result() const;
  const ptx::Variable& variable(const ptx::Operand& operand) const {
    return function->variables[operand.index];
  }
};

std::vector<Located> instructions_of(const ptx::Module& module);

// An edit need not keep the kernel's meaning: the interpreter says what the new one means.
struct Edit {
  struct Change {
    Position at;
    std::string text;        // new statements
    bool keeps_own = false;  // they go after the old one, and not in its place
  };

  std::vector<Change> changes;
  std::function<void(Variant&)> on_call;
};

// An edit is left out where an earlier one has changed one of its statements. New statements have
// the line 0. With `tidies`, what they make needless goes too.
Variant apply(const Variant& variant, std::span<const Edit> edits, bool tidies);

}  // namespace workbench::variants
