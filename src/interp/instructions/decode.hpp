#pragma once

#include "interp/form.hpp"

namespace workbench::interp {

// Gives the step its guard and what it runs, or throws a Fault that names it.
void decode_step(Program& program, Routine& routine, Step& step);

// Each family gives an empty Run for an instruction that is not one of its own.
Run decode_integer(Form& form);
Run decode_bits(Form& form);
Run decode_packed(Form& form);
Run decode_float(Form& form);
Run decode_conversion(Form& form);
Run decode_comparison(Form& form);
Run decode_move(Form& form);
Run decode_atomic(Form& form);
Run decode_asynchronous(Form& form);
Run decode_control(Form& form);
Run decode_barrier(Form& form);
Run decode_warp(Form& form);
Run decode_matrix(Form& form);

inline void do_nothing(Thread&) {}

}  // namespace workbench::interp
