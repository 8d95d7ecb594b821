#include "interp/instructions/decode.hpp"

#include <fmt/core.h>

namespace workbench::interp {

void decode_step(Program& program, Routine& routine, Step& step) {
  if (step.instruction() == nullptr)
    throw unsupported(fmt::format("`{}` (line {} of the PTX)", step.text(), step.statement->line));
  Form form(program, routine, step);
  // Floats come before integers, whose names they share, and `st.async` before `st`.
  for (const auto family :
       {decode_float, decode_packed, decode_integer, decode_bits, decode_conversion,
        decode_comparison, decode_asynchronous, decode_move, decode_atomic, decode_control,
        decode_barrier, decode_warp, decode_matrix})
    if (Run run = family(form)) {
      form.require_nothing_left();
      if (const auto& guard = form.instruction.guard) step.guard = form.source(*guard, 1);
      step.is_non_coherent = form.name == "ldu" || form.instruction.has(".nc");
      step.run = std::move(run);
      return;
    }
  form.require(false);
}

}  // namespace workbench::interp
