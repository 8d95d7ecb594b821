#pragma once

#include "interp/form.hpp"

namespace workbench::interp {

// What an atomic, or a reduction, does to one element.
class Update {
 public:
  // Takes the operation and the type from the suffixes.
  explicit Update(Form& form);

  Type type() const { return type_; }
  bool compares() const { return operation_ == compare_and_swap; }
  // Gives what was there before.
  Value apply(Thread& thread, const Place& place, device::Scope scope, bool is_observed,
              const Value& operand, const Value& replacement = {}) const;

 private:
  enum Kind {
    add,
    min,
    max,
    bit_and,
    bit_or,
    bit_xor,
    increment,
    decrement,
    exchange,
    compare_and_swap
  };

  u64 on_integers(u64 old, u64 operand, u64 replacement) const;
  Value on_floats(const Value& old, const Value& operand, bool is_global) const;

  Kind operation_;
  Type type_;
};

}  // namespace workbench::interp
