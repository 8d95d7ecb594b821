#include "infer/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "cubin/names.hpp"
#include "infer/ptx_flow.hpp"

namespace workbench::infer {
namespace {

using Kind = ParameterUsage::Kind;

// An array is declared for the whole file, as in `.extern .shared .align 16 .b8 tile[];`.
bool uses_dynamic_shared(std::string_view text) {
  for (std::size_t at = 0; (at = text.find(".extern .shared", at)) != text.npos;) {
    const std::string_view declaration = text.substr(at, text.find('[', at) - at);
    at += declaration.size();
    if (contains(text.substr(at), declaration.substr(declaration.find_last_of(" \t") + 1)))
      return true;
  }
  return false;
}

Usage usage_in_ptx(const PtxKernel& kernel) {
  const std::string& text = kernel.reachable_text;
  Usage usage{follow_parameters(kernel)};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto reads = [&](std::string_view name) {
      return contains(text, fmt::format("%{}.{}", name, "xyz"[axis]));
    };
    usage.thread_axes[axis] = reads("tid");
    usage.block_axes[axis] = reads("ctaid") || reads("clusterid");
  }
  usage.thread_axes[0] |= contains(text, "%laneid");
  usage.has_dynamic_shared = uses_dynamic_shared(text);
  usage.reads_block_size = contains(text, "%ntid");
  for (const char* exchange : {"shfl.", "redux.", "bar.sync", "bar.red", "barrier."})
    usage.cooperates |= contains(text, exchange);
  return usage;
}

// Random integers would be NaN and infinity to a kernel that computes with floats.
Type arithmetic_type(ByteSpan code) {
  Type type = Type::u32;
  for (std::size_t at = 0; at + 16 <= code.size(); at += 16) {
    const u64 opcode = load(Type::u16, code, at / 2) & 0x1ff;
    if (opcode == 0x28 || opcode == 0x29 || opcode == 0x2b) return Type::f64;  // DMUL, DADD, DFMA
    if (opcode == 0x20 || opcode == 0x21 || opcode == 0x23) type = Type::f32;  // FMUL, FADD, FFMA
  }
  return type;
}

Usage usage_in_cubin(const cubin::Kernel& kernel) {
  Usage usage;
  const Type element = arithmetic_type(kernel.code);
  for (const auto& [offset, size] : kernel.parameters) {
    if (size == 8)
      usage.parameters.push_back({Kind::pointer, size, element, true, true});
    else if (size < 8 && std::has_single_bit(size))
      usage.parameters.push_back({Kind::scalar, size, integer_type(size, false)});
    else
      usage.parameters.push_back({Kind::structure, size});
  }
  return usage;
}

// The parameters in `void f<int, 2>(float const*, int)`.
std::vector<std::string> declared_parameters(std::string_view signature) {
  std::vector<std::string> parameters;
  int depth = 0;
  for (std::size_t end = signature.size() - 1, at = end; signature.ends_with(')') && at-- > 0;) {
    const char letter = signature[at];
    if (letter == ')' || letter == '>') ++depth;
    if (depth == 0 && (letter == ',' || letter == '(')) {
      parameters.emplace(parameters.begin(), trim(signature.substr(at + 1, end - at - 1)));
      if (letter == '(') break;
      end = at;
    }
    if (letter == '(' || letter == '<') --depth;
  }
  return parameters;
}

std::optional<Type> type_in_cpp(std::string_view name) {
  constexpr std::pair<std::string_view, Type> types[] = {{"float", Type::f32},
                                                         {"double", Type::f64},
                                                         {"__half", Type::f16},
                                                         {"__nv_bfloat16", Type::bf16},
                                                         {"__nv_bfloat162", Type::bf16},
                                                         {"signed char", Type::s8},
                                                         {"short", Type::s16},
                                                         {"int", Type::s32},
                                                         {"long", Type::s64},
                                                         {"long long", Type::s64},
                                                         {"unsigned char", Type::u8},
                                                         {"unsigned short", Type::u16},
                                                         {"unsigned int", Type::u32},
                                                         {"unsigned long", Type::u64},
                                                         {"unsigned long long", Type::u64}};
  // A vector such as float4 is so many of its parts.
  const bool is_vector = name.ends_with('2') || name.ends_with('3') || name.ends_with('4');
  for (const auto& [known, type] : types)
    if (name == known || (is_vector && name.substr(0, name.size() - 1) == known)) return type;
  return std::nullopt;
}

void apply_declaration(ParameterUsage& usage, std::string_view declaration) {
  const std::size_t star = declaration.find('*');
  std::string_view name = declaration.substr(0, star);
  const bool is_constant = contains(name, " const");
  name = name.substr(0, std::min(name.find(" const"), name.find(" volatile")));
  const auto type = type_in_cpp(name);
  if (star == std::string_view::npos) {
    if (type && size_of(*type) == usage.size) usage = {Kind::scalar, usage.size, *type};
    return;
  }
  if (usage.kind != Kind::pointer) usage = {Kind::pointer, usage.size, Type::u32, true, true};
  if (type) usage.type = *type;
  if (is_constant) usage.is_written = false;
}

}  // namespace

Usage find_usage(std::string_view ptx, const cubin::Kernel& kernel) {
  const auto source = read_ptx_kernel(ptx, kernel.name);
  Usage usage = source ? usage_in_ptx(*source) : usage_in_cubin(kernel);
  const auto declarations = declared_parameters(cubin::demangle(kernel.name));
  if (declarations.size() == usage.parameters.size())
    for (std::size_t i = 0; i < declarations.size(); ++i)
      apply_declaration(usage.parameters[i], declarations[i]);
  return usage;
}

Usage merge_usages(const Usage& original, const Usage& edit) {
  Usage usage = original;
  for (std::size_t i = 0; i < std::min(usage.parameters.size(), edit.parameters.size()); ++i) {
    ParameterUsage& ours = usage.parameters[i];
    const ParameterUsage& theirs = edit.parameters[i];
    if (ours.kind != Kind::pointer && theirs.kind == Kind::pointer && !is_float(ours.type))
      ours = theirs;
    // A kernel that only moves floats does not show that they are floats.
    if (is_float(theirs.type) && !is_float(ours.type) && ours.kind == theirs.kind &&
        size_of(ours.type) == size_of(theirs.type))
      ours.type = theirs.type;
    ours.indexes = std::max(ours.indexes, theirs.indexes);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    usage.thread_axes[axis] |= edit.thread_axes[axis];
    usage.block_axes[axis] |= edit.block_axes[axis];
  }
  usage.has_dynamic_shared |= edit.has_dynamic_shared;
  return usage;
}

}  // namespace workbench::infer
