#include "infer/signature_pointers.hpp"

#include <algorithm>
#include <unordered_map>

namespace workbench::infer {
namespace {

using ptx::Action;
using ptx::DataFlow;
using ptx::Edge;
using ptx::Node;
using ptx::NodeId;
using ptx::Space;

// In `bytes + offset` both are 64-bit parameters. The access belongs to the likelier pointer.
enum class Likelihood { number, doubtful, possible, certain };

Likelihood likelihood_of(const DataFlow& flow, const Field& field,
                         const ptx::Declaration& parameter, const Declared& declared) {
  if (field.size != 8 || is_float(parameter.type)) return Likelihood::number;
  if (declared.is_pointer || parameter.pointee) return Likelihood::certain;
  if (declared.type) return Likelihood::number;
  Likelihood likelihood = Likelihood::possible;
  const ptx::NodeSet copies = copies_of(flow, field);
  for (const NodeId id : copies.members())
    for (const Edge& edge : flow[id].uses) {
      const Node& user = flow[edge.to];
      if (user.does(Action::convert_address)) return Likelihood::certain;
      // Compilers put the pointer first in a sum.
      if ((user.does(Action::compare) && integer_at(flow, user, 2) != 0) ||
          (user.does(Action::add) && edge.operand == 2))
        likelihood = std::min(likelihood, Likelihood::doubtful);
      if (user.does(Action::multiply) || user.does(Action::shift_left) ||
          user.does(Action::divide) || user.does(Action::remainder) ||
          (user.does(Action::multiply_add) && edge.operand < 3))
        likelihood = Likelihood::number;
    }
  return likelihood;
}

PointerUse follow_pointer(const DataFlow& flow, const Field& field) {
  PointerUse use{reach(flow, field.values, ptx::Direction::forward, [&](const Edge& edge) {
    // An address may be put together from halves, or be handed round a warp or a block.
    const Node& to = flow[edge.to];
    const bool is_value = edge.role == Edge::Role::value;
    return keeps_address(flow, edge) || to.kind == Node::Kind::part ||
           (is_value &&
            (to.does(Action::move) || (to.does(Action::shuffle) && edge.operand == 1))) ||
           (is_value && to.kind == Node::Kind::store && to.space == Space::shared &&
            to.size == 8) ||
           (edge.role == Edge::Role::memory && (to.kind == Node::Kind::merge || to.size == 8));
  })};
  for (const NodeId id : use.addresses.members())
    for (const Edge& edge : flow[id].uses) {
      const Node& user = flow[edge.to];
      use.escapes |= user.kind == Node::Kind::unknown;
      if (edge.role == Edge::Role::address &&
          (user.space == Space::global || user.space == Space::generic))
        use.accesses.push_back(edge.to);
    }
  return use;
}

}  // namespace

std::vector<std::optional<PointerUse>> find_pointers(const DataFlow& flow,
                                                     const ptx::Function& kernel,
                                                     const std::vector<Field>& fields,
                                                     const std::vector<Declared>& declared) {
  std::vector<std::optional<PointerUse>> uses(fields.size());
  std::vector<Likelihood> likelihoods;
  std::unordered_map<NodeId, Likelihood> likeliest;  // by access
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const u32 parameter = fields[i].parameter;
    likelihoods.push_back(
        likelihood_of(flow, fields[i], kernel.parameters[parameter], declared[parameter]));
    if (likelihoods[i] == Likelihood::number) continue;
    uses[i] = follow_pointer(flow, fields[i]);
    for (const NodeId access : uses[i]->accesses)
      likeliest[access] = std::max(likeliest[access], likelihoods[i]);
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!uses[i] || likelihoods[i] == Likelihood::certain) continue;
    std::erase_if(uses[i]->accesses, [&](NodeId id) { return likeliest[id] > likelihoods[i]; });
    if (uses[i]->accesses.empty() && !(uses[i]->escapes && likelihoods[i] == Likelihood::possible))
      uses[i].reset();
  }
  return uses;
}

}  // namespace workbench::infer
