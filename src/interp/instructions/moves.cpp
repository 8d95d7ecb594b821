// Moves, loads, stores, and the conversion of addresses.
#include "interp/instructions/decode.hpp"
#include "interp/races.hpp"

namespace workbench::interp {
namespace {

using device::Scope;

// It moves a whole value, packs several into one, or unpacks one.
Run move(Form& form) {
  const unsigned lanes = form.take_vector_size();
  const Type type = form.take_type();
  const std::vector<Target> targets = form.targets();
  std::vector<Source> sources = form.sources(type);
  const unsigned width = width_of(type) * lanes / std::max(targets.size(), sources.size());
  form.require(width != 0 && sources.size() <= 8 &&
               (targets.size() == sources.size() || targets.size() == 1 || sources.size() == 1));
  return [=](Thread& thread) {
    if (targets.size() + sources.size() == 2)
      return thread.write(targets[0], thread.read(sources[0]));
    std::array<Value, 8> parts;
    for (std::size_t at = 0; at < sources.size(); ++at) parts[at] = thread.read(sources[at]);
    if (targets.size() == 1)
      for (std::size_t at = 1; at < sources.size(); ++at)
        insert(parts[0], parts[at], at * width, width);
    for (std::size_t at = 0; at < targets.size(); ++at) {
      Value part = sources.size() == 1 ? slice(parts[0], at * width, width) : parts[at];
      part.has_overflowed = false;
      thread.write(targets[at], part);
    }
  };
}

// A load or a store.
struct Transfer {
  explicit Transfer(Form& form) {
    form.choose({"weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    has_hint = form.take("L2::cache_hint");
    while (form.take_starting_with("L1::") || form.take_starting_with("L2::")) continue;
    const int order = form.choose({"volatile", "relaxed", "acquire", "release"});
    manner.scope = form.take_scope().value_or(order < 0 ? Scope::none : Scope::device);
    releases = order == 3;
    space = form.take_space();
    lanes = form.take_vector_size();
    type = form.take_type();
  }

  Space space;
  Type type;
  unsigned lanes;
  Manner manner;
  bool has_hint, releases;
};

Run load_values(Form& form) {
  const Transfer transfer(form);
  const std::vector<Target> targets = form.targets();
  const Address address = form.address(transfer.space);
  if (transfer.has_hint) form.operand();
  const unsigned size = size_of(transfer.type);
  form.require(targets.size() == transfer.lanes && size != 0);
  return [=](Thread& thread) {
    const Place place = address.locate(thread, size * targets.size());
    for (std::size_t at = 0; at < targets.size(); ++at)
      thread.write(targets[at], extend(load(thread, place.after(at * size), size, transfer.manner),
                                       transfer.type));
    thread.yields = transfer.manner.scope != Scope::none;
  };
}

Run store_values(Form& form) {
  const Transfer transfer(form);
  const Address address = form.address(transfer.space);
  const std::vector<Source> sources = form.sources(transfer.type);
  if (transfer.has_hint) form.operand();
  const unsigned size = size_of(transfer.type);
  form.require(sources.size() == transfer.lanes && size != 0);
  return [=](Thread& thread) {
    const Place place = address.locate(thread, size * sources.size());
    if (transfer.releases) fence(thread, transfer.manner.scope);
    for (std::size_t at = 0; at < sources.size(); ++at)
      store(thread, place.after(at * size), size, thread.read(sources[at]), transfer.manner);
    thread.yields = transfer.manner.scope != Scope::none;
  };
}

Run convert_address(Form& form) {
  const bool leaves_generic = form.take("to");
  const Space space = form.take_space();
  form.take_type({Type::u64});
  const Target target = form.target();
  const Source source = form.source(Type::u64);
  return [=](Thread& thread) {
    Value address = thread.read(source);
    if (space != Space::global) {
      // A constant may also be known by its place in global memory.
      const Space own = space_at(thread, address.bits);
      if (leaves_generic && own != space)
        address.loosen(~u64{0}, space == Space::constant ? Why::machine : Why::bad_operand);
      address.bits = (address.bits & ones(32)) + (leaves_generic ? 0 : window_of(space));
      address.loosen(~u64{0}, Why::address);
    }
    thread.write(target, address);
  };
}

Run test_space(Form& form) {
  const bool is_of_cluster = form.instruction.has(".shared::cluster");
  const Space space = form.take_space();
  const Target target = form.target();
  const Source source = form.source(Type::u64);
  return [=](Thread& thread) {
    const Value address = thread.read(source);
    const Space own = space_at(thread, address.bits);
    const u64 rank = (address.bits & ones(32)) >> Addresses::rank_shift;
    Value result{own == space && (own != Space::shared || is_of_cluster || rank == 0)};
    if (address.why != Why::address) result.loosen(1, address);
    // Constants and parameters may lie within the global window.
    if (space == Space::global ? own == Space::param || own == Space::constant
                               : space == Space::constant && own == Space::global)
      result.loosen(1, Why::machine);
    thread.write(target, result);
  };
}

Run map_to_block(Form& form) {
  form.take_space();
  const Type type = form.take_type({Type::u32, Type::u64});
  const Target target = form.target();
  const Source source = form.source(type), block = form.source(Type::u32);
  return [=](Thread& thread) {
    Value address = thread.read(source);
    const u64 rank = thread.rely_on(thread.read(block), "the block's rank");
    if (rank >= thread.cluster().blocks.size()) address.loosen(~u64{0}, Why::bad_operand);
    address.bits &= ~(ones(32) ^ ones(Addresses::rank_shift));
    if (rank != thread.block().rank) address.bits |= (rank + 1) << Addresses::rank_shift;
    thread.write(target, address);
  };
}

Run make_policy(Form& form) {
  while (form.take_starting_with("")) continue;
  const Target target = form.target();
  while (form.has_operand()) form.operand();
  return [=](Thread& thread) { thread.write(target, open_value(0, Why::machine)); };
}

}  // namespace

Run decode_move(Form& form) {
  const std::string_view name = form.name;
  if (name == "mov") return move(form);
  if (name == "ld" || name == "ldu") return load_values(form);
  if (name == "st") return store_values(form);
  if (name == "cvta") return convert_address(form);
  if (name == "isspacep") return test_space(form);
  if (name == "mapa") return map_to_block(form);
  if (name == "createpolicy") return make_policy(form);
  return {};
}

}  // namespace workbench::interp
