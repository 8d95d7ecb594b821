#include "exec/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cubin/names.hpp"
#include "cubin/notes.hpp"
#include "emu/allotment.hpp"
#include "ptx/text.hpp"
#include "sass/disassembly.hpp"

namespace workbench::exec {
namespace {

using emu::reserved_shared_bytes;

u32 static_shared_bytes(const verify::Program& program) {
  const u64 declared = program.kernel->shared_bytes;
  const bool counts_reserved =
      program.module->cubin.arch.sm >= 90 && declared >= reserved_shared_bytes;
  return declared - (counts_reserved ? reserved_shared_bytes : 0);
}

// Registers are allotted to warps, in each quarter of a multiprocessor.
u32 most_threads_of(const cubin::Kernel& kernel) {
  constexpr u32 registers_in_quarter = emu::register_file / 4, warp_size = 32;
  const u32 of_warp = std::max(emu::allotted_registers(kernel.regs), 8U) * warp_size;
  return std::min<u64>(verify::most_threads(kernel),
                       registers_in_quarter / of_warp * 4 * warp_size);
}

// Libraries choose their tile sizes by this on the host, and by __CUDA_ARCH__ on the device.
u32 ptx_sm_of(const Code& code, const cubin::Cubin& cubin) {
  const auto target = ptx::target_of(code.source.content);
  const u32 sm = target ? target->sm : cubin::virtual_sm(cubin.elf);
  return sm != 0 ? sm : cubin.arch.sm;
}

}  // namespace

u32 Kernels::load(ByteSpan image) {
  const Settings& settings = session_.settings;
  Module module{
      std::make_unique<Code>(image, process_,
                             CodeChoice{arch_, &session_.toolchain, !settings.toolchain.empty(),
                                        settings.build_timeout_s})};
  const verify::Module& built = *module.code->compilation.module;
  // An assembler that makes a cubin for each kernel may yet build the others.
  if (!built.build.ok() && built.build.entries.size() <= 1) {
    if (built.build.could_not_run || built.build.has_no_kernel || settings.toolchain.empty())
      throw Error(process_, "its PTX cannot be assembled: " + built.build.error,
                  "see `workbench doctor`");
    throw Refusal{Status::invalid_ptx, {{verify::Kind::build, built.build.error}}};
  }
  const std::vector<cubin::Variable> variables = cubin::list_variables(built.cubin);
  module.variables = emu::place_variables(
      built.cubin, memory_.global(), [&](const cubin::Symbol* symbol, u64 size) {
        if (symbol == nullptr)
          return memory_.allocate_variable("constant memory", size, false).address;
        const auto variable = std::ranges::find(variables, symbol->name, &cubin::Variable::name);
        return memory_
            .allocate_variable("variable " + cubin::demangle(symbol->name), size,
                               variable != variables.end() && variable->is_managed)
            .address;
      });
  for (const cubin::Variable& variable : variables)
    module.by_name.emplace(variable.name, emu::locate_variable(module.variables, variable).value());
  modules_.push_back(std::move(module));
  return modules_.size() - 1;
}

Function Kernels::find_function(u32 module, const std::string& name) {
  const Code& code = *modules_.at(module).code;
  const suite::Compilation& compilation = code.compilation;
  if (compilation.module->find(name) == nullptr &&
      std::ranges::count(compilation.entries(), name) == 0)
    throw Refusal{Status::not_found};
  std::string error;
  const std::optional<verify::Program> program = compilation.program(name, error);
  if (!program)
    throw Refusal{Status::invalid_ptx,
                  {{verify::Kind::build, fmt::format("{}: {}", cubin::short_name(name), error)}}};
  kernels_.push_back(
      {module, *program, session_.ledger.line_of_kernel(process_, *program), Judge(*program)});

  const cubin::Cubin& cubin = program->module->cubin;
  const cubin::Kernel& kernel = *program->kernel;
  Function function{.id = static_cast<u32>(kernels_.size() - 1),
                    .sm = static_cast<u32>(cubin.arch.sm),
                    .ptx_sm = ptx_sm_of(code, cubin),
                    .registers = kernel.regs,
                    .most_threads = most_threads_of(kernel),
                    .shared_bytes = static_shared_bytes(*program),
                    .local_bytes = static_cast<u32>(kernel.local_bytes + kernel.stack_bytes),
                    .cluster = kernel.cluster};
  for (const cubin::ConstantBank& bank : cubin.constant_banks)
    if (bank.bank == cubin::user_constant_bank)
      function.constant_bytes = cubin.elf.sections[bank.section].size;
  for (const auto& [offset, size] : kernel.parameters)
    function.parameters.push_back({offset, size});
  return function;
}

std::optional<Allocation> Kernels::find_variable(u32 module, std::string_view name) const {
  const auto& by_name = modules_.at(module).by_name;
  const auto found = by_name.find(name);
  if (found == by_name.end()) return std::nullopt;
  Allocation place = memory_.describe(found->second.address).value_or(Allocation{});
  place.address = found->second.address;
  place.size = found->second.size;
  return place;
}

// Where each kernel has a cubin of its own, the symbols have other numbers in each.
emu::Variables Kernels::variables_for(const Kernel& kernel) const {
  const Module& module = modules_[kernel.module];
  if (kernel.program.module == module.code->compilation.module) return module.variables;
  if (!cubin::list_variables(kernel.program.module->cubin).empty())
    throw device::Fault(
        device::Fault::Kind::unsupported,
        "the toolchain makes a cubin for each kernel, so they cannot share variables");
  return {};
}

const emu::LoadedKernel& Kernels::ready(Kernel& kernel) {
  // nvdisasm takes as long to start as to read this much.
  constexpr u64 most_prefetched_bytes = 1 << 20;
  if (kernel.loaded) return *kernel.loaded;
  const cubin::Cubin& cubin = kernel.program.module->cubin;
  if (!std::exchange(modules_[kernel.module].is_prefetched, true) &&
      !emu::cannot_emulate(cubin.arch)) {
    std::vector<ByteSpan> codes;
    u64 bytes = 0;
    for (const cubin::Kernel& each : cubin.kernels) bytes += codes.emplace_back(each.code).size();
    if (bytes <= most_prefetched_bytes) sass::prefetch_disassembly(codes, cubin.arch);
  }
  const emu::Variables variables = variables_for(kernel);
  return kernel.loaded.emplace(
      emu::load_kernel(cubin, *kernel.program.kernel, memory_.global(), &variables));
}

void Kernels::locate(artifact::Finding& finding, const Kernel& kernel) const {
  modules_[kernel.module].code->compilation.locate(finding, kernel.program);
}

}  // namespace workbench::exec
