#include "infer/signature_types.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace workbench::infer {
namespace {

using ptx::Action;
using ptx::DataFlow;
using ptx::Direction;
using ptx::Edge;
using ptx::Node;
using ptx::NodeId;
using workload::Type;
using Kind = Node::Kind;
using Strength = TypeEvidence::Strength;

std::optional<Type> float_type(ptx::Type type) {
  switch (lane_of(type)) {
    case ptx::Type::e4m3: return Type::e4m3;
    case ptx::Type::e5m2: return Type::e5m2;
    case ptx::Type::f16: return Type::f16;
    case ptx::Type::bf16: return Type::bf16;
    case ptx::Type::tf32:
    case ptx::Type::f32: return Type::f32;
    case ptx::Type::f64: return Type::f64;
    default: return std::nullopt;
  }
}

// How the bits of a value fare along an edge. Each way includes those before it.
enum class Passage { whole, repacked, through_shared, none };

Passage passage_of(const DataFlow& flow, const Edge& edge) {
  const Node& to = flow[edge.to];
  if (is_copy(flow, edge)) return Passage::whole;
  if (edge.role == Edge::Role::memory) return Passage::through_shared;
  if (edge.role != Edge::Role::value) return Passage::none;
  if (to.kind == Kind::store) return Passage::whole;
  if (to.kind == Kind::part) return Passage::repacked;
  if (to.kind != Kind::compute) return Passage::none;
  const auto when = [](bool condition, Passage way) { return condition ? way : Passage::none; };
  const auto& types = to.instruction->types;
  const u32 constant = static_cast<u32>(integer_at(flow, to, 2).value_or(1));
  switch (to.instruction->action()) {
    case Action::move: return Passage::repacked;
    case Action::select: return when(edge.operand < 3, Passage::whole);
    case Action::shuffle: return when(edge.operand == 1, Passage::whole);
    case Action::permute: return when(edge.operand < 3, Passage::repacked);
    case Action::convert:
      return when(!is_float(types[0]) && !is_float(types[1]) && size_of(types[1]) <= 4 &&
                      size_of(types[0]) <= 4,
                  Passage::repacked);
    case Action::shift_left:
    case Action::shift_right: return when(edge.operand == 1 && constant == 16, Passage::repacked);
    case Action::mask:
      if (constant == 0x7fffffff) return Passage::whole;
      return when(constant == 0xffff0000 || constant == 0xffff, Passage::repacked);
    case Action::combine: return when(constant == 0x80000000, Passage::whole);
    default: return Passage::none;
  }
}

// Whether it treats signed and unsigned numbers differently. Compilers write add.s32 for both.
bool minds_sign(const ptx::Instruction& instruction) {
  switch (instruction.action()) {
    case Action::add:
    case Action::subtract:
    case Action::multiply:
    case Action::multiply_add: return instruction.has(".wide") || instruction.has(".hi");
    case Action::compare: return !instruction.has(".eq") && !instruction.has(".ne");
    default: return true;
  }
}

class Witnesses {
 public:
  explicit Witnesses(const DataFlow& flow) : flow_(flow) {}

  // Follows values to what uses them, or back to what made them.
  void follow(const Nodes& starts, Direction direction) {
    ptx::NodeSet seen(flow_);
    for (const Passage way : {Passage::whole, Passage::repacked, Passage::through_shared}) {
      const auto passes = [&](const Edge& edge) { return passage_of(flow_, edge) <= way; };
      const ptx::NodeSet reached = reach(flow_, starts, direction, passes);
      for (const NodeId id : reached.members()) {
        if (seen.contains(id)) continue;
        seen.insert(id);
        note_node(id, way, direction);
        for (const Edge& edge : flow_[id].uses)
          if (direction == Direction::forward && passage_of(flow_, edge) == Passage::none)
            note_use(edge, way);
      }
    }
  }

  // Of something no larger than `most_bytes`, and probably of `likely_bytes`.
  TypeEvidence conclude(unsigned most_bytes, unsigned likely_bytes) {
    std::optional<Type> best;
    const auto rank = [&](Type type) {
      return std::tuple(floats_[type], size_of(type) == likely_bytes, -int(size_of(type)));
    };
    for (const auto& [type, strength] : floats_)
      if (size_of(type) <= most_bytes && (!best || rank(type) > rank(*best))) best = type;
    if (best && (floats_[*best] == Strength::computed || !is_computed_integer_))
      return {*best, floats_[*best], std::move(copied_to_)};
    const bool has_sign = signed_uses_ > 0 || (unsigned_uses_ == 0 && may_have_sign_);
    return {workload::integer_type(likely_bytes, has_sign),
            is_computed_integer_ ? Strength::computed : Strength::none, std::move(copied_to_)};
  }

  void note(const ptx::Instruction& instruction, ptx::Type type, Passage way) {
    if (auto real = float_type(type)) {
      // Half a word that is then used as an f32 has been moved into its upper half.
      if (way == Passage::repacked && real == Type::f32 && has_halves_) real = Type::bf16;
      note_float(*real, way == Passage::through_shared ? Strength::implied : Strength::computed);
    } else if (way != Passage::through_shared && (is_signed(type) || is_unsigned(type))) {
      is_computed_integer_ = true;
      may_have_sign_ |= is_signed(type);
      if (minds_sign(instruction)) ++(is_signed(type) ? signed_uses_ : unsigned_uses_);
    }
  }

 private:
  void note_float(Type type, Strength strength) {
    floats_[type] = std::max(floats_[type], strength);
  }

  void note_use(const Edge& edge, Passage way) {
    const Node& user = flow_[edge.to];
    if (edge.role == Edge::Role::value && user.instruction != nullptr)
      note(*user.instruction, user.instruction->type_of(edge.operand), way);
  }

  void note_node(NodeId id, Passage way, Direction direction) {
    const Node& node = flow_[id];
    if (node.kind == Kind::constant && way == Passage::whole &&
        node.operand->kind == ptx::Operand::Kind::f32)
      note_float(Type::f32, Strength::implied);
    if (node.instruction == nullptr) return;
    const ptx::Type type = node.instruction->types[0];
    const bool is_moved = std::ranges::any_of(
        node.inputs, [&](const Edge& edge) { return passage_of(flow_, edge) != Passage::none; });
    if (node.kind == Kind::atomic || (node.kind == Kind::compute && !is_moved)) {
      if (!node.does(Action::compare)) note(*node.instruction, type, way);
      return;
    }
    if (const auto real = float_type(type)) note_float(*real, Strength::implied);
    if (way == Passage::repacked) has_halves_ |= node.kind != Kind::part && size_of(type) == 4;
    if (node.does(Action::convert) && way == Passage::repacked)
      signed_uses_ += is_signed(node.instruction->types[1]) ? 1 : 0;
    if (node.kind == Kind::load && way == Passage::whole) signed_uses_ += is_signed(type) ? 1 : 0;
    const bool is_global = node.space == ptx::Space::global || node.space == ptx::Space::generic;
    if (node.kind == Kind::store && is_global && direction == Direction::forward)
      copied_to_.push_back(id);
  }

  const DataFlow& flow_;
  std::map<Type, Strength> floats_;
  bool is_computed_integer_ = false, may_have_sign_ = false, has_halves_ = false;
  int signed_uses_ = 0, unsigned_uses_ = 0;
  Nodes copied_to_;
};

// The least factor by which an index is scaled before it is added to the pointer.
unsigned least_stride(const DataFlow& flow, const ptx::NodeSet& addresses) {
  u64 least = 16;
  const auto note = [&](const Node& node) {
    const bool shifts = node.does(Action::shift_left);
    if (!shifts && !node.does(Action::multiply) && !node.does(Action::multiply_add)) return;
    const u64 factor = integer_at(flow, node, 2).value_or(0);
    const u64 stride = shifts ? u64{1} << factor % 64 : factor;
    if (stride > 1 && std::has_single_bit(stride)) least = std::min(least, stride);
  };
  for (const NodeId id : addresses.members()) {
    note(flow[id]);
    for (const Edge& edge : flow[id].inputs)
      if (flow[id].does(Action::add) && !addresses.contains(edge.from))
        note(origin_of(flow, edge.from));
  }
  return static_cast<unsigned>(least);
}

}  // namespace

TypeEvidence type_of_number(const DataFlow& flow, const Field& field) {
  Witnesses witnesses(flow);
  witnesses.follow(field.values, Direction::forward);
  const unsigned size = std::bit_floor(field.size);
  return witnesses.conclude(size, size);
}

TypeEvidence type_of_elements(const DataFlow& flow, const Nodes& accesses,
                              const ptx::NodeSet& addresses) {
  Nodes loads, stores;
  unsigned narrowest = 16;
  for (const NodeId id : accesses) {
    const Node& access = flow[id];
    if (access.kind != Kind::store) loads.push_back(id);
    if (access.kind != Kind::load) stores.push_back(id);
    if (access.size != 0) narrowest = std::min(narrowest, access.size);
  }
  Witnesses witnesses(flow);
  witnesses.follow(loads, Direction::forward);
  witnesses.follow(stores, Direction::backward);
  const unsigned likely = std::min(narrowest, least_stride(flow, addresses));
  return witnesses.conclude(narrowest, likely > 8 ? 4 : likely);
}

}  // namespace workbench::infer
