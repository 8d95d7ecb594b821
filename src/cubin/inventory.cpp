#include "cubin/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cubin/names.hpp"

namespace workbench::cubin {
namespace {

using Summary = const KernelSummary&;

struct Order {
  std::string_view key;
  bool (*before)(Summary, Summary);
};

constexpr Order orders[] = {
    {"name", [](Summary a, Summary b) { return a.demangled < b.demangled; }},
    {"arch", [](Summary a, Summary b) { return a.image->arch.sm < b.image->arch.sm; }},
    {"regs", [](Summary a, Summary b) { return a.regs > b.regs; }},
    {"stack",
     [](Summary a, Summary b) {
       return a.stack_bytes.value_or(unknown_stack) > b.stack_bytes.value_or(unknown_stack);
     }},
    {"shared", [](Summary a, Summary b) { return a.shared_bytes > b.shared_bytes; }},
    {"constant", [](Summary a, Summary b) { return a.constant_bytes > b.constant_bytes; }},
    {"params", [](Summary a, Summary b) { return a.parameters.size() > b.parameters.size(); }},
    {"code", [](Summary a, Summary b) { return a.code_bytes > b.code_bytes; }},
};

u64 total_bytes(const Elf& elf, const std::vector<ConstantBank>& banks) {
  u64 total = 0;
  for (const ConstantBank& bank : banks) total += elf.sections[bank.section].size;
  return total;
}

std::string list_architectures(const std::vector<Image>& images) {
  std::set<std::pair<int, char>> distinct;
  for (const Image& image : images) distinct.emplace(image.arch.sm, image.arch.suffix);
  std::vector<std::string> names;
  for (const auto& [sm, suffix] : distinct) names.push_back(Arch{sm, suffix}.name());
  return join(names, ", ");
}

}  // namespace

bool Selection::takes_arch(Arch other) const {
  return !arch || *arch == other || (arch->suffix == 0 && arch->sm == other.sm);
}

bool Selection::takes_kernel(std::string_view mangled) const {
  if (!symbols.empty() && std::ranges::count(symbols, mangled) == 0) return false;
  if (!name.empty() && !is_named(mangled, name)) return false;
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return matches_pattern(mangled, pattern);
         });
}

std::vector<Image> select_images(std::vector<Image> images, const Selection& selection,
                                 std::string_view file) {
  if (!selection.arch) return images;
  const auto is_left_out = [&](const Image& image) { return !selection.takes_arch(image.arch); };
  if (std::ranges::all_of(images, is_left_out))
    throw Error(file, fmt::format("it has no code for {}", selection.arch->name()),
                fmt::format("it has {}", list_architectures(images)));
  std::erase_if(images, is_left_out);
  return images;
}

std::vector<const Kernel*> select_functions(const Cubin& cubin, const Selection& selection) {
  std::vector<const Kernel*> selected;
  for (const auto* group : {&cubin.kernels, &cubin.functions})
    for (const Kernel& function : *group)
      if (selection.takes_kernel(function.name)) selected.push_back(&function);
  return selected;
}

std::vector<KernelSummary> summarise_kernels(const Image& image, const Cubin& cubin,
                                             const Selection& selection) {
  const u64 module_constant_bytes = total_bytes(cubin.elf, cubin.constant_banks);
  std::vector<KernelSummary> summaries;
  for (const Kernel& kernel : cubin.kernels) {
    if (!selection.takes_kernel(kernel.name)) continue;
    const bool stack_is_known = kernel.declared_stack != unknown_stack;
    summaries.push_back({
        .image = &image,
        .mangled = std::string(kernel.name),
        .demangled = demangle(kernel.name),
        .regs = kernel.regs,
        .barriers = kernel.barriers,
        .stack_bytes = stack_is_known ? std::optional(kernel.stack_bytes) : std::nullopt,
        .shared_bytes = kernel.shared_bytes,
        .constant_bytes = total_bytes(cubin.elf, kernel.constant_banks),
        .module_constant_bytes = module_constant_bytes,
        .parameters = kernel.parameters,
        .parameter_bytes = kernel.parameter_bytes,
        .code_bytes = kernel.code.size(),
        .instructions = sass_total(cubin, kernel),
        .spills = count_spills(cubin, kernel),
    });
  }
  return summaries;
}

std::vector<std::string> sort_keys() {
  std::vector<std::string> keys;
  for (const Order& order : orders) keys.emplace_back(order.key);
  return keys;
}

void sort_kernels(std::vector<KernelSummary>& kernels, std::string_view key) {
  for (const Order& order : orders)
    if (order.key == key) std::ranges::stable_sort(kernels, order.before);
}

}  // namespace workbench::cubin
