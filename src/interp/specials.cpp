#include "interp/specials.hpp"

namespace workbench::interp {
namespace {

using device::Dim3;
using Shape = Dim3 (*)(const Thread&);

Dim3 tid(const Thread& thread) { return position_in(thread.grid().launch.block, thread.index); }
Dim3 ntid(const Thread& thread) { return thread.grid().launch.block; }
Dim3 ctaid(const Thread& thread) { return thread.block().position; }
Dim3 nctaid(const Thread& thread) { return thread.grid().launch.grid; }
Dim3 clusterid(const Thread& thread) { return thread.cluster().position; }
Dim3 cluster_nctaid(const Thread& thread) { return thread.grid().cluster_shape; }
Dim3 cluster_ctaid(const Thread& thread) {
  return position_in(cluster_nctaid(thread), thread.block().rank);
}
Dim3 nclusterid(const Thread& thread) {
  const Dim3 all = nctaid(thread), each = cluster_nctaid(thread);
  return {all.x / each.x, all.y / each.y, all.z / each.z};
}

template <Shape shape, u32 Dim3::*axis>
Value along(const Thread& thread) {
  return {shape(thread).*axis};
}

template <Shape shape>
constexpr std::array<Special, 3> axes = {along<shape, &Dim3::x>, along<shape, &Dim3::y>,
                                         along<shape, &Dim3::z>};

constexpr std::pair<std::string_view, std::array<Special, 3>> shapes[] = {
    {"%tid", axes<tid>},
    {"%ntid", axes<ntid>},
    {"%ctaid", axes<ctaid>},
    {"%nctaid", axes<nctaid>},
    {"%clusterid", axes<clusterid>},
    {"%nclusterid", axes<nclusterid>},
    {"%cluster_ctaid", axes<cluster_ctaid>},
    {"%cluster_nctaid", axes<cluster_nctaid>},
};

Value of_the_machine(const Thread& thread) {
  return open_value(thread.cluster().tick(), Why::machine);
}

constexpr std::pair<std::string_view, Special> numbers[] = {
    {"%laneid", [](const Thread& t) { return Value{t.lane()}; }},
    {"%lanemask_eq", [](const Thread& t) { return Value{1U << t.lane()}; }},
    {"%lanemask_lt", [](const Thread& t) { return Value{ones(t.lane())}; }},
    {"%lanemask_le", [](const Thread& t) { return Value{ones(t.lane() + 1)}; }},
    {"%lanemask_ge", [](const Thread& t) { return Value{~0U << t.lane()}; }},
    {"%lanemask_gt", [](const Thread& t) { return Value{~1U << t.lane()}; }},
    {"%cluster_ctarank", [](const Thread& t) { return Value{t.block().rank}; }},
    {"%cluster_nctarank", [](const Thread& t) { return Value{t.grid().cluster_shape.count()}; }},
    {"%dynamic_smem_size", [](const Thread& t) { return Value{t.grid().launch.shared_bytes}; }},
    {"%warpid", [](const Thread& t) { return open_value(t.index / warp_size, Why::machine); }},
    {"%smid", [](const Thread&) { return open_value(0, Why::machine); }},
    {"%gridid", of_the_machine},
    {"%clock", of_the_machine},
    {"%clock64", of_the_machine},
    {"%globaltimer", of_the_machine},
};

}  // namespace

Special find_special(std::string_view name) {
  for (const auto& [known, special] : numbers)
    if (name == known) return special;
  const std::size_t axis = std::string_view("xyz").find(name.back());
  for (const auto& [known, specials] : shapes)
    if (axis < specials.size() && name.size() == known.size() + 2 && name.starts_with(known))
      return specials[axis];
  return nullptr;
}

}  // namespace workbench::interp
