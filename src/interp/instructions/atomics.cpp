#include "interp/instructions/atomics.hpp"

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"
#include "interp/races.hpp"
#include "interp/range.hpp"

namespace workbench::interp {

Update::Update(Form& form) {
  const int operation =
      form.choose({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  form.take("noftz");
  type_ = form.take_type();
  form.require(operation >= 0 && size_of(type_) >= 2 && (!is_float(type_) || operation == add));
  operation_ = static_cast<Kind>(operation);
}

u64 Update::on_integers(u64 old, u64 operand, u64 replacement) const {
  const bool is_less = number_in(type_, old) < number_in(type_, operand);
  switch (operation_) {
    case add: return old + operand;
    case min: return is_less ? old : operand;
    case max: return is_less ? operand : old;
    case bit_and: return old & operand;
    case bit_or: return old | operand;
    case bit_xor: return old ^ operand;
    case increment: return is_less ? old + 1 : 0;
    case decrement: return old == 0 || old > operand ? operand : old - 1;
    default: return old == operand ? replacement : old;
  }
}

Value Update::on_floats(const Value& old, const Value& operand, bool is_global) const {
  const Type format = lane_of(type_);
  const auto sum = [&](double a, double b, double) {
    return compute(Operation::add, format, Rounding::nearest, a, b, 0);
  };
  Value result;
  for (unsigned lane = 0; lane < size_of(type_) / size_of(format); ++lane) {
    const Range a = range_of(old, format, lane), b = range_of(operand, format, lane);
    Range range = at_corners(sum, a, b);
    if (format == Type::f32) {  // Whether it flushes subnormals is up to the machine.
      Range flushed = flush(at_corners(sum, flush(a, format), flush(b, format)), format);
      if (is_global) std::swap(range, flushed);
      range.include(flushed.low);
      range.include(flushed.high);
    }
    insert(result, value_of(range, format, std::array{old, operand}), lane * width_of(format),
           width_of(format));
  }
  return result;
}

Value Update::apply(Thread& thread, const Place& place, device::Scope scope, bool is_observed,
                    const Value& operand, const Value& replacement) const {
  const Value old = peek(thread, place, size_of(type_));
  Value result = operand;
  if (is_float(type_)) {
    result = on_floats(old, operand, place.region == nullptr);
  } else if (operation_ != exchange) {
    result = {on_integers(extend(old, type_).bits, extend(operand, type_).bits, replacement.bits)};
    for (const Value* cause : {&old, &operand, &replacement}) result.loosen(~u64{0}, *cause);
  }
  // Counting up or down commutes only for one bound.
  const u64 kind = (operation_ >= increment ? operand.bits << 16 : 0) | (operation_ + 1U) << 8 |
                   static_cast<u64>(type_);
  const u64 commutes_as = is_observed || operation_ >= exchange ? 0
                          : is_float(type_)                     ? float_sum
                                                                : kind;
  store(thread, place, size_of(type_), result, {scope, true, commutes_as, is_observed});
  return old;
}

Run decode_atomic(Form& form) {
  if (form.name != "atom" && form.name != "red") return {};
  const bool releases = form.choose({"relaxed", "acquire", "release", "acq_rel"}) >= 2;
  const bool has_hint = form.take("L2::cache_hint"), has_result = form.name == "atom";
  const device::Scope scope = form.take_scope().value_or(device::Scope::device);
  const Space space = form.take_space();
  const Update update(form);
  const bool is_observed = has_result && form.variable(form.peek()) != nullptr &&
                           form.routine.is_read[form.peek().index];
  const Target target = has_result ? form.target() : Target{};
  const Address address = form.address(space);
  const Source operand = form.source(update.type());
  const Source replacement = update.compares() ? form.source(update.type()) : Source{};
  if (has_hint) form.operand();
  return [=](Thread& thread) {
    const Place place = address.locate(thread, size_of(update.type()));
    if (releases) fence(thread, scope);
    thread.write(target, update.apply(thread, place, scope, is_observed, thread.read(operand),
                                      thread.read(replacement)));
    thread.yields = is_observed;
  };
}

}  // namespace workbench::interp
