#include "interp/instructions/formula.hpp"

#include <algorithm>
#include <bit>

namespace workbench::interp {
namespace {

using Operands = std::array<Value, 4>;

// Tries each loose operand with its loose bits clear and set.
u64 find_loose_bits(const Formula& formula, const Operands& in, unsigned loose, u64 result) {
  u64 differing = 0;
  for (unsigned choice = 0; choice <= loose; ++choice) {
    const auto bits = [&](unsigned at) {
      return (choice >> at & 1) != 0 ? in[at].bits | in[at].loose : in[at].bits & ~in[at].loose;
    };
    differing |= formula(bits(0), bits(1), bits(2), bits(3)).bits ^ result;
  }
  return differing;
}

}  // namespace

Run apply(Form& form, Signature signature, Formula formula) {
  const Target target = form.target();
  std::vector<Source> sources;
  for (const Type type : signature.operands) sources.push_back(form.source(type));
  return [=, signature = std::move(signature), formula = std::move(formula)](Thread& thread) {
    Operands in;
    unsigned loose = 0;
    bool has_overflowed = false;
    for (std::size_t at = 0; at < sources.size(); ++at) {
      in[at] = extend(thread.read(sources[at]), signature.operands[at]);
      loose |= unsigned{!in[at].is_fixed()} << at;
      has_overflowed |= in[at].has_overflowed && sources[at].width == 16;
    }
    const Outcome outcome = formula(in[0].bits, in[1].bits, in[2].bits, in[3].bits);
    Value result{outcome.bits};
    result.loosen(~u64{0}, outcome.why);
    if (loose != 0) {
      const u64 reach = (loose & ~signature.bitwise) != 0
                            ? ~u64{0}
                            : find_loose_bits(formula, in, loose, outcome.bits);
      for (const Value& operand : in) result.loosen(reach, operand);
      if (is_of_address(result.why) && !std::has_single_bit(loose)) result.why = Why::machine;
      if (result.why == Why::address && (loose & signature.pointers) == 0)
        result.why = Why::address_bits;
    }
    if (signature.ignores_overflow && size_of(signature.result) == 2)
      result.has_overflowed =
          has_overflowed || extend({outcome.bits}, signature.result).bits != outcome.bits;
    else if (has_overflowed)
      result.loosen(~u64{0}, Why::widening);
    thread.write(target, result);
  };
}

u64 clamp_to(Type type, __int128_t number) {
  const __int128_t most = ones(width_of(type) - unsigned{is_signed(type)});
  return static_cast<u64>(std::clamp(number, is_signed(type) ? -most - 1 : 0, most));
}

}  // namespace workbench::interp
