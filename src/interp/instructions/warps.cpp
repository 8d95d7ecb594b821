// Values that pass between the lanes of a warp.
#include <bit>

#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"
#include "interp/meeting.hpp"

namespace workbench::interp {
namespace {

using Attendance = Gathering::Attendance;
using Finish = decltype(Gathering::finish);

// The member mask is the last operand. The old forms without one take whichever lanes are there.
Run together(Form& form, std::vector<Source> offered, const Finish& finish) {
  if (form.take("sync"))
    return gather({Attendance::mask, form.source(Type::b32), std::move(offered), finish});
  return gather(
      {Attendance::present, {}, std::move(offered), [=](Thread& thread, const Meeting& meeting) {
         thread.doubt(Why::lanes);
         finish(thread, meeting);
       }});
}

// Lets all of the result differ if any lane's offer may.
Value from_all_offers(u64 bits, const Meeting& meeting) {
  Value result{bits};
  for (unsigned lane = 0; lane < warp_size; ++lane)
    if (meeting.has(lane)) result.loosen(~u64{0}, meeting.offer(lane));
  return result;
}

u32 lanes_offering(u64 bits, const Meeting& meeting) {
  u32 lanes = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    lanes |= u32{meeting.has(lane) && meeting.offer(lane).bits == bits} << lane;
  return lanes;
}

Run shuffle(Form& form) {
  enum Mode { up, down, butterfly, indexed };
  const int mode = form.choose({"up", "down", "bfly", "idx"});
  form.require(mode >= 0 && form.take("b32"));
  const auto targets = form.target_pair();
  const Source a = form.source(Type::b32), b = form.source(Type::b32), c = form.source(Type::b32);
  return together(form, {a}, [=](Thread& thread, const Meeting& meeting) {
    const Value distance = slice(thread.read(b), 0, 5), limits = thread.read(c);
    const int lane = static_cast<int>(thread.lane()), by = static_cast<int>(distance.bits);
    const int segment = static_cast<int>(limits.bits >> 8 & 31), start = lane & segment;
    const int limit = start | (static_cast<int>(limits.bits & 31) & ~segment);
    const int wanted = mode == up          ? lane - by
                       : mode == down      ? lane + by
                       : mode == butterfly ? lane ^ by
                                           : start | (by & ~segment);
    Value is_within{mode == up ? wanted >= limit : wanted <= limit};
    const int source = is_within.bits != 0 ? wanted : lane;
    Value result = meeting.has(source) ? meeting.offer(source) : open_value(0, Why::absent_lane);
    for (Value* one : {&result, &is_within}) {
      one->loosen(~u64{0}, distance);
      one->loosen(~u64{0}, limits);
    }
    thread.write(targets.first, result);
    thread.write(targets.second, is_within);
  });
}

Run vote(Form& form) {
  enum Mode { all, any, uniform, ballot };
  const int mode = form.choose({"all", "any", "uni", "ballot"});
  form.require(mode >= 0);
  form.take_type();
  const Target target = form.target();
  return together(form, {form.source(Type::pred)}, [=](Thread& thread, const Meeting& meeting) {
    const u32 ayes = lanes_offering(1, meeting);
    const bool is_all = ayes == meeting.lanes;
    thread.write(target, from_all_offers(mode == all       ? is_all
                                         : mode == any     ? ayes != 0
                                         : mode == uniform ? is_all || ayes == 0
                                                           : ayes,
                                         meeting));
  });
}

Run match(Form& form) {
  const int needs_all = form.choose({"any", "all"});
  form.require(needs_all >= 0);
  const Type type = form.take_type({Type::b32, Type::b64});
  const auto targets = form.target_pair();
  return together(form, {form.source(type)}, [=](Thread& thread, const Meeting& meeting) {
    const u32 alike = lanes_offering(meeting.offer(thread.lane()).bits, meeting);
    const bool is_all = alike == meeting.lanes;
    thread.write(targets.first, from_all_offers(needs_all == 0 || is_all ? alike : 0, meeting));
    thread.write(targets.second, from_all_offers(is_all, meeting));
  });
}

Run reduce(Form& form) {
  enum Operation { add, min, max, bit_and, bit_or, bit_xor };
  const int operation = form.choose({"add", "min", "max", "and", "or", "xor"});
  form.require(operation >= 0);
  const Type type = form.take_type({Type::u32, Type::s32, Type::b32});
  const Target target = form.target();
  return together(form, {form.source(type)}, [=](Thread& thread, const Meeting& meeting) {
    std::optional<s64> so_far;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      if (!meeting.has(lane)) continue;
      const auto next = static_cast<s64>(extend(meeting.offer(lane), type).bits);
      so_far = !so_far                ? next
               : operation == add     ? *so_far + next
               : operation == min     ? std::min(*so_far, next)
               : operation == max     ? std::max(*so_far, next)
               : operation == bit_and ? *so_far & next
               : operation == bit_or  ? *so_far | next
                                      : *so_far ^ next;
    }
    thread.write(target, from_all_offers(so_far.value_or(0), meeting));
  });
}

Run elect(Form& form) {
  const auto targets = form.target_pair();
  return together(form, {}, [=](Thread& thread, const Meeting& meeting) {
    const unsigned leader = std::countr_zero(meeting.lanes);
    thread.write(targets.first, open_value(leader, Why::machine));
    thread.write(targets.second, open_value(leader == thread.lane(), Why::machine));
  });
}

Run active_mask(Form& form) {
  form.take_type({Type::b32});
  const Target target = form.target();
  return gather(
      {.attendance = Attendance::present, .finish = [=](Thread& thread, const Meeting& meeting) {
         Value lanes{meeting.lanes};
         lanes.loosen(ones(thread.grid().launch.block.count()) & ~(1U << thread.lane()),
                      Why::lanes);
         thread.write(target, lanes);
       }});
}

}  // namespace

Run decode_warp(Form& form) {
  const std::string_view name = form.name;
  if (name == "shfl") return shuffle(form);
  if (name == "vote") return vote(form);
  if (name == "match") return match(form);
  if (name == "redux") return reduce(form);
  if (name == "elect") return elect(form);
  if (name == "activemask") return active_mask(form);
  return {};
}

}  // namespace workbench::interp
