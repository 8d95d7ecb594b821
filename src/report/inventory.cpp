#include "report/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace workbench::report {
namespace {

using cubin::Spills;
using std::to_string;

constexpr Align right = Align::right;

// The widest that a name in the last column may be without wrapping.
std::size_t room_for_names(const Table& table) {
  constexpr std::size_t least = 40;
  const std::size_t width = terminal_width(std::string::npos);
  if (width == std::string::npos) return width;
  std::size_t used = 0;
  for (std::size_t column = 0; column + 1 < table.columns.size(); ++column) {
    std::size_t widest = table.columns[column].title.size();
    for (const auto& row : table.rows) widest = std::max(widest, row[column].text.size());
    used += widest + 2;
  }
  return std::max(least, width - std::min(width, used));
}

std::string spill_text(const cubin::KernelSummary& kernel, u32 Spills::*way) {
  return kernel.spills ? to_string(*kernel.spills.*way) : "";
}

void cut_names_to_fit(Table& table) {
  const std::size_t room = room_for_names(table);
  for (auto& row : table.rows)
    if (std::string& name = row.back().text; name.size() > room)
      name.replace(room - 3, std::string::npos, "...");
}

}  // namespace

Table kernel_summary_table(std::span<const cubin::KernelSummary> kernels) {
  Table table{{{"cubin"},
               {"arch"},
               {"regs", right},
               {"stack", right},
               {"spill stores", right},
               {"spill loads", right},
               {"shared", right},
               {"constant", right},
               {"params", right},
               {"code", right},
               {"kernel"}}};
  const bool many_cubins = std::ranges::any_of(
      kernels, [&](const auto& kernel) { return kernel.image != kernels.front().image; });
  const bool any_spills = std::ranges::any_of(
      kernels, [](const auto& kernel) { return kernel.spills && kernel.spills->stores > 0; });
  const auto spilled = [&](const auto& kernel, u32 Spills::*way) {
    return !any_spills ? "" : kernel.spills ? spill_text(kernel, way) : "unknown";
  };
  for (const auto& kernel : kernels)
    table.rows.push_back(
        {many_cubins ? to_string(kernel.image->number) : "", kernel.image->arch.name(),
         to_string(kernel.regs), kernel.stack_bytes ? to_string(*kernel.stack_bytes) : "unknown",
         spilled(kernel, &Spills::stores), spilled(kernel, &Spills::loads),
         to_string(kernel.shared_bytes), to_string(kernel.constant_bytes),
         to_string(kernel.parameters.size()), to_string(kernel.code_bytes), kernel.demangled});
  drop_empty_columns(table);
  cut_names_to_fit(table);
  return table;
}

Table kernel_summary_records(std::span<const cubin::KernelSummary> kernels) {
  Table table{{{"kernel"},
               {"demangled"},
               {"cubin"},
               {"arch"},
               {"regs"},
               {"barriers"},
               {"stack_bytes"},
               {"shared_bytes"},
               {"constant_bytes"},
               {"module_constant_bytes"},
               {"parameter_count"},
               {"parameter_bytes"},
               {"code_bytes"},
               {"sass_total"},
               {"spill_store_bytes"},
               {"spill_load_bytes"}}};
  for (const auto& kernel : kernels)
    table.rows.push_back(
        {kernel.mangled, kernel.demangled, kernel.image->name, kernel.image->arch.name(),
         to_string(kernel.regs), to_string(kernel.barriers),
         kernel.stack_bytes ? to_string(*kernel.stack_bytes) : "", to_string(kernel.shared_bytes),
         to_string(kernel.constant_bytes), to_string(kernel.module_constant_bytes),
         to_string(kernel.parameters.size()), to_string(kernel.parameter_bytes),
         to_string(kernel.code_bytes), to_string(kernel.instructions),
         spill_text(kernel, &Spills::stores), spill_text(kernel, &Spills::loads)});
  return table;
}

Json kernel_summary_json(const cubin::KernelSummary& kernel) {
  Json parameters = Json::array();
  for (const auto& parameter : kernel.parameters)
    parameters.push(Json::object({{"offset", parameter.offset}, {"size", parameter.size}}));
  return Json::object({{"kernel", kernel.mangled},
                       {"demangled", kernel.demangled},
                       {"cubin", kernel.image->name},
                       {"arch", kernel.image->arch.name()},
                       {"regs", kernel.regs},
                       {"barriers", kernel.barriers},
                       {"stack_bytes", kernel.stack_bytes},
                       {"shared_bytes", kernel.shared_bytes},
                       {"constant_bytes", kernel.constant_bytes},
                       {"module_constant_bytes", kernel.module_constant_bytes},
                       {"parameter_count", kernel.parameters.size()},
                       {"parameter_bytes", kernel.parameter_bytes},
                       {"code_bytes", kernel.code_bytes},
                       {"sass_total", kernel.instructions},
                       {"spill_store_bytes", kernel.spills ? kernel.spills->stores : Json()},
                       {"spill_load_bytes", kernel.spills ? kernel.spills->loads : Json()},
                       {"parameters", std::move(parameters)}});
}

Table image_table(std::span<const cubin::Image> images) {
  Table table{{{"name"},
               {"kind"},
               {"arch"},
               {"bytes", right},
               {"stored_bytes", right},
               {"compression"},
               {"offset", right},
               {"member"}}};
  for (const auto& image : images)
    table.rows.push_back({image.name, kind_name(image.kind), image.arch.name(),
                          to_string(image.size), to_string(image.stored.size()),
                          compression_name(image.compression), to_string(image.file_offset),
                          image.member});
  return table;
}

Json image_json(const cubin::Image& image) {
  return Json::object({{"name", image.name},
                       {"kind", kind_name(image.kind)},
                       {"arch", image.arch.name()},
                       {"bytes", image.size},
                       {"stored_bytes", image.stored.size()},
                       {"compression", compression_name(image.compression)},
                       {"offset", image.file_offset},
                       {"member", image.member.empty() ? Json() : Json(image.member)}});
}

}  // namespace workbench::report
