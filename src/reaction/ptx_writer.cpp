#include "reaction/ptx_writer.hpp"

#include <fmt/core.h>

#include <bit>

#include "base/text.hpp"

namespace workbench::reaction {
namespace {

using Operand = PtxWriter::Operand;

struct RegisterKind {
  std::string_view type, prefix;
};

constexpr std::array<RegisterKind, 4> register_kinds = {
    {{"pred", "%p"}, {"b32", "%r"}, {"b64", "%rd"}, {"f32", "%f"}}};

Operand vector_of(const std::vector<Operand>& parts) {
  return parts.size() == 1 ? parts[0] : "{" + join(parts, ", ") + "}";
}

}  // namespace

Operand PtxWriter::fresh(std::size_t kind) {
  return fmt::format("{}{}", register_kinds.at(kind).prefix, registers_.at(kind)++);
}

Operand PtxWriter::define(std::size_t kind, std::string_view opcode, Operands sources) {
  Operand result = fresh(kind);
  emit(opcode, {result, join(sources, ", ")});
  return result;
}

void PtxWriter::emit(std::string_view opcode, Operands operands) {
  body_ +=
      fmt::format("    {}{}{};\n", opcode, operands.size() > 0 ? " " : "", join(operands, ", "));
}

void PtxWriter::label(std::string_view name) { body_ += fmt::format("{}:\n", name); }

Operand PtxWriter::pointer(std::string_view name) {
  return wide("cvta.to.global.u64", {wide("ld.param.u64", {fmt::format("[{}]", name)})});
}

Operand PtxWriter::thread_index_below(std::string_view axis, u64 limit) {
  const auto special = [&](std::string_view name) {
    return word("mov.u32", {fmt::format("%{}.{}", name, axis)});
  };
  Operand index = word("mad.lo.u32", {special("ctaid"), special("ntid"), special("tid")});
  emit(fmt::format("@{} ret", predicate("setp.ge.u32", {index, number(limit)})), {});
  return index;
}

Operand PtxWriter::before(const Operand& index, u32 side) {
  const Operand is_first = predicate("setp.eq.u32", {index, "0"});
  return word("selp.u32", {number(side - 1), word("sub.u32", {index, "1"}), is_first});
}

Operand PtxWriter::after(const Operand& index, u32 side) {
  const Operand is_last = predicate("setp.eq.u32", {index, number(side - 1)});
  return word("selp.u32", {"0", word("add.u32", {index, "1"}), is_last});
}

Operand PtxWriter::advance(const Operand& base, const Operand& index, u64 stride_bytes) {
  return wide("add.u64", {base, wide("mul.wide.u32", {index, number(stride_bytes)})});
}

std::vector<Operand> PtxWriter::load(const Operand& address, unsigned count) {
  std::vector<Operand> values;
  while (values.size() < count) values.push_back(fresh(3));
  emit(count == 1 ? "ld.global.f32" : "ld.global.v4.f32", {vector_of(values), "[" + address + "]"});
  return values;
}

void PtxWriter::store(const Operand& guard, const Operand& address,
                      const std::vector<Operand>& values) {
  const std::string opcode = values.size() == 1 ? "st.global.f32" : "st.global.v4.f32";
  emit(guard.empty() ? opcode : fmt::format("@{} {}", guard, opcode),
       {"[" + address + "]", vector_of(values)});
}

std::string PtxWriter::finish(std::string_view entry) const {
  std::string text = fmt::format(
      ".version 7.8\n.target sm_75\n.address_size 64\n\n"
      ".visible .entry {}(.param .u64 u, .param .u64 v, .param .u64 next_u, .param .u64 next_v,\n"
      "    .param .u32 rows)\n{{\n",
      entry);
  for (std::size_t kind = 0; kind < register_kinds.size(); ++kind)
    text += fmt::format("    .reg .{} {}<{}>;\n", register_kinds[kind].type,
                        register_kinds[kind].prefix, registers_[kind] + 1);
  return text + "\n" + body_ + "    ret;\n}\n";
}

std::string number(u64 value) { return std::to_string(value); }

std::string literal(float value) { return fmt::format("0f{:08X}", std::bit_cast<u32>(value)); }

// Collecting the terms in u and in v leaves three instructions for each:
//   u' = Du * sum + u * (1 - 4 Du - F - v v) + F
//   v' = Dv * sum + v * (1 - 4 Dv - F - k + u v)
Pair react(PtxWriter& ptx, const Rates& rates, const Pair& cell, const Pair& sums) {
  const auto& [u, v] = cell;
  const auto keep_u = static_cast<float>(1.0 - 4.0 * rates.diffusion_u - rates.feed);
  const auto keep_v = static_cast<float>(1.0 - 4.0 * rates.diffusion_v - rates.feed - rates.kill);
  const auto fma = [&](const Operand& a, const Operand& b, const Operand& c) {
    return ptx.real("fma.rn.f32", {a, b, c});
  };
  const Operand own_u =
      fma(u, fma(ptx.real("neg.f32", {v}), v, literal(keep_u)), literal(rates.feed));
  const Operand own_v = ptx.real("mul.rn.f32", {v, fma(u, v, literal(keep_v))});
  return {fma(sums[0], literal(rates.diffusion_u), own_u),
          fma(sums[1], literal(rates.diffusion_v), own_v)};
}

}  // namespace workbench::reaction
