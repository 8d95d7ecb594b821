// Asynchronous copies, and the mbarriers that count them. Each copy is made at once, which is one
// of the moments that PTX allows.
#include "interp/instructions/atomics.hpp"
#include "interp/instructions/decode.hpp"
#include "interp/meeting.hpp"

namespace workbench::interp {
namespace {

constexpr std::string_view counts_bytes = "mbarrier::complete_tx::bytes";

Phases& mbarrier_at(Thread& thread, const Address& address) {
  const auto found = thread.cluster().mbarriers.find(address.locate(thread, 8).bytes);
  if (found == thread.cluster().mbarriers.end())
    throw thread.fault(Fault::Cause::uninitialised, "the mbarrier was never initialised");
  return found->second;
}

s64 read_count(Thread& thread, const Source& count) {
  return static_cast<s64>(thread.rely_on(thread.read(count), "its count"));
}

void take_order(Form& form) {
  form.choose({"weak", "relaxed", "release", "acquire"});
  form.take_scope();
}

Run arrive(Form& form, Space space, bool drops_out) {
  const bool expects_bytes = form.take("expect_tx");
  form.take("noComplete");
  const Target target = form.target();
  const Address address = form.address(space);
  const Source count = form.has_operand() ? form.source(Type::u32) : Source{.constant = 1};
  return [=](Thread& thread) {
    Phases& phases = mbarrier_at(thread, address);
    const s64 amount = read_count(thread, count), arrivals = expects_bytes ? 1 : amount;
    thread.write(target, open_value(phases.completed, Why::machine));
    if (drops_out) phases.expected -= arrivals;
    count_down(phases, thread, arrivals, expects_bytes ? -amount : 0);
  };
}

Run test_phase(Form& form, Space space) {
  form.take("parity");
  const Target target = form.target();
  const Address address = form.address(space);
  const Source phase = form.source(Type::u32);
  if (form.has_operand()) form.operand();
  return [=](Thread& thread) {
    const Phases& phases = mbarrier_at(thread, address);
    const bool is_over = (thread.read(phase).bits ^ phases.completed) % 2 == 1;
    if (is_over) thread.grid().releases.merge(thread.warp.knowledge, phases.released);
    thread.doubt(Why::order);
    thread.write(target, {is_over});
    thread.yields = !is_over;
  };
}

Run mbarrier(Form& form) {
  take_order(form);
  const Space space = form.take_space();
  form.take_type({Type::b64});
  if (const int drops = form.choose({"arrive", "arrive_drop"}); drops >= 0)
    return arrive(form, space, drops != 0);
  if (form.choose({"test_wait", "try_wait"}) >= 0) return test_phase(form, space);
  const Address address = form.address(space);
  if (form.take("inval"))
    return
        [=](Thread& thread) { thread.cluster().mbarriers.erase(address.locate(thread, 8).bytes); };
  const Source count = form.source(Type::u32);
  const int action = form.choose({"init", "expect_tx", "complete_tx"});
  form.require(action >= 0);
  return [=](Thread& thread) {
    const s64 amount = read_count(thread, count);
    if (action == 0)
      thread.cluster().mbarriers[address.locate(thread, 8).bytes] = {amount, amount};
    else
      count_down(mbarrier_at(thread, address), thread, 0, action == 1 ? -amount : amount);
  };
}

Run arrive_after_copies(Form& form) {
  const bool counts = form.take("noinc");
  form.require(form.take("arrive") && form.take("b64"));
  const Address address = form.address(form.take_space());
  return [=](Thread& thread) { count_down(mbarrier_at(thread, address), thread, counts); };
}

Run small_copy(Form& form) {
  const bool has_hint = form.take("L2::cache_hint");
  form.take_starting_with("L2::");
  const Address to = form.address(form.take_space()), from = form.address(form.take_space());
  const u64 size = form.operand().value;
  const bool is_cut = form.instruction.operands.size() > (has_hint ? 4 : 3);
  const bool is_by_predicate =
      is_cut && form.variable(form.peek()) != nullptr && form.variable(form.peek())->size == 0;
  const Source cut =
      is_cut ? form.source(is_by_predicate ? Type::pred : Type::u32) : Source{.constant = size};
  if (has_hint) form.operand();
  form.require(size != 0);
  return [=](Thread& thread) {
    const u64 given = read_count(thread, cut);
    const u64 taken = is_by_predicate ? (1 - given) * size : given;
    if (taken > size)
      throw thread.fault(Fault::Cause::out_of_bounds, "it reads more than it copies");
    const Place place = to.locate(thread, size);
    if (taken != 0) copy(thread, place, from.locate(thread, taken, size), taken);
    for (u64 at = taken; at < size; ++at) store(thread, place.after(at), 1, {});
  };
}

Run bulk_copy(Form& form, bool reduces) {
  const bool signals = form.take(counts_bytes), has_hint = form.take("L2::cache_hint");
  form.require(signals || form.take("bulk_group"));
  const auto update = reduces ? std::optional(Update(form)) : std::nullopt;
  const Address to = form.address(form.take_space()), from = form.address(form.take_space());
  const Source count = form.source(Type::u32);
  const Address signal = signals ? form.address(Space::shared) : Address{};
  if (has_hint) form.operand();
  return [=](Thread& thread) {
    constexpr u64 alignment = 16;
    const s64 size = read_count(thread, count);
    const Place place = to.locate(thread, size, alignment),
                start = from.locate(thread, size, alignment);
    if (!update) copy(thread, place, start, size);
    for (s64 at = 0; update && at < size; at += size_of(update->type()))
      update->apply(thread, place.after(at), device::Scope::device, false,
                    load(thread, start.after(at), size_of(update->type())));
    if (signals) count_down(mbarrier_at(thread, signal), thread, 0, size);
  };
}

Run remote_store(Form& form, bool reduces) {
  take_order(form);
  form.require(form.take(counts_bytes));
  const Space space = form.take_space();
  form.take_vector_size();
  const auto update = reduces ? std::optional(Update(form)) : std::nullopt;
  const Type type = update ? update->type() : form.take_type();
  form.require(size_of(type) != 0);
  const Address to = form.address(space);
  const std::vector<Source> sources = form.sources(type);
  const Address signal = form.address(space);
  return [=](Thread& thread) {
    const unsigned size = size_of(type);
    const Place place = to.locate(thread, size * sources.size());
    for (std::size_t at = 0; at < sources.size(); ++at)
      if (update)
        update->apply(thread, place, device::Scope::device, false, thread.read(sources[at]));
      else
        store(thread, place.after(at * size), size, thread.read(sources[at]));
    count_down(mbarrier_at(thread, signal), thread, 0, size * std::ssize(sources));
  };
}

}  // namespace

Run decode_asynchronous(Form& form) {
  if (form.name == "mbarrier") return mbarrier(form);
  if (form.name == "fence" || form.instruction.action() == ptx::Action::hint || !form.take("async"))
    return {};
  if (form.name == "st" || form.name == "red") return remote_store(form, form.name == "red");
  form.require(form.name == "cp" && !form.take("tensor"));
  const bool is_bulk = form.take("bulk");
  if (form.choose({"commit_group", "wait_group", "wait_all"}) >= 0) {
    form.take("read");
    if (form.has_operand()) form.operand();
    return do_nothing;
  }
  if (is_bulk) return bulk_copy(form, form.take("reduce"));
  if (form.take("mbarrier")) return arrive_after_copies(form);
  form.require(form.choose({"ca", "cg"}) >= 0);
  return small_copy(form);
}

}  // namespace workbench::interp
