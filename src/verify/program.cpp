#include "verify/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "ptx/parse.hpp"
#include "sass/textures.hpp"
#include "workload/flags.hpp"

namespace workbench::verify {

namespace {

std::optional<device::Dim3> as_dim3(const std::optional<cubin::Shape>& shape) {
  if (!shape) return std::nullopt;
  return device::Dim3{(*shape)[0], (*shape)[1], (*shape)[2]};
}

}  // namespace

Module::Module(toolchain::Build result, const toolchain::Source& source)
    : build(std::move(result)),
      name(source.name),
      source_hash(hash_hex(bytes_of(source.content))),
      cubin_hash(hash_hex(build.cubin)) {
  if (build.ok()) cubin = cubin::parse_cubin({name, build.cubin});
  for (const cubin::Kernel& kernel : cubin.kernels) kernels_.emplace(kernel.name, &kernel);
}

const cubin::Kernel* Module::find(std::string_view entry) const {
  const auto kernel = kernels_.find(entry);
  return kernel == kernels_.end() ? nullptr : kernel->second;
}

const ptx::Module* Module::ptx() const {
  if (build.ptx.empty()) return nullptr;
  std::call_once(parsed_, [&] {
    try {
      ptx_ = ptx::parse(build.ptx, name);
    } catch (const Error&) {
      if (!build.stages.empty()) throw;  // A cubin can do without the PTX that came with it.
    }
  });
  return ptx_ ? &*ptx_ : nullptr;
}

// libcu++ declares variables in every module, which no code names.
bool Module::uses_variables() const {
  if (cubin.variable_sections.empty() || ptx() == nullptr) return !cubin.variable_sections.empty();
  std::call_once(searched_, [&] {
    for (const ptx::Function* function : ptx()->functions())
      for (const ptx::Variable& variable : function->variables)
        names_variables_ |= variable.is_module_level && (variable.space == ptx::Space::global ||
                                                         variable.space == ptx::Space::constant);
  });
  return names_variables_;
}

std::shared_ptr<const Module> Module::unoptimised() const {
  constexpr double timeout_s = 300;
  if (build.ptx.empty() || !find_cuda_tool("ptxas")) return nullptr;
  std::call_once(rebuilt_, [&] {
    const toolchain::Source source{.name = name, .content = build.ptx};
    unoptimised_ = std::make_shared<Module>(
        toolchain::make_toolchain("ptxas -O0")->build(source, cubin.arch, timeout_s), source);
  });
  return unoptimised_->build.ok() ? unoptimised_ : nullptr;
}

device::KernelId Program::load(device::Device& device) const {
  // A GPU answers an invented handle with zeros, on which any two kernels would agree.
  if (device.info().kind == "gpu" && sass::uses_textures(kernel->code, module->cubin.arch))
    throw device::Fault(device::Fault::Kind::unsupported,
                        "it uses a texture or a surface, which a workload cannot describe");
  return device.load(module->cubin, *kernel);
}

Bytes Program::pack(const std::vector<Bytes>& values) const {
  Bytes packed(kernel->parameter_bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t offset = kernel->parameters.at(i).offset;
    packed.resize(std::max(packed.size(), offset + values[i].size()));
    std::ranges::copy(values[i], packed.data() + offset);
  }
  return packed;
}

bool Program::has_globals() const { return module->uses_variables(); }

Program with_surveyor(Program program) {
  if (program.surveyor) return program;
  try {
    program.surveyor = std::make_shared<emu::Surveyor>(program.module->cubin, *program.kernel);
  } catch (const device::Fault&) {
    return program;
  } catch (const Error&) {
    return program;  // A GPU can run it with no nvdisasm to read it.
  }
  return program;
}

const Program& Subject::program_at(const std::optional<artifact::Site>& site) const {
  const auto found = std::ranges::find(programs, site ? site->kernel : "",
                                       [](const Program& program) { return program.kernel->name; });
  return found == programs.end() ? programs.back() : *found;
}

std::vector<Bytes> argument_bytes(const workload::Launch& launch, std::span<const u64> addresses) {
  std::vector<Bytes> values;
  for (const workload::Argument& argument : launch.arguments) {
    Bytes& bytes = values.emplace_back(argument.size);
    for (const auto& [offset, type, bits, buffer] : argument.fields)
      store(type, std::span(bytes).subspan(offset), 0, bits + (buffer ? addresses[*buffer] : 0));
  }
  return values;
}

device::Launch Subject::launch(std::size_t index, std::span<const u64> addresses,
                               device::KernelId kernel) const {
  const auto [grid, block, shared_bytes] = launches[index].geometry.over({});
  const Program& program = programs[index];
  return {kernel,
          grid,
          block,
          shared_bytes,
          program.pack(argument_bytes(launches[index], addresses)),
          program.kernel->cluster ? std::nullopt : launches[index].cluster,
          launches[index].is_cooperative};
}

std::optional<device::Dim3> required_block(const cubin::Kernel& kernel) {
  return as_dim3(kernel.required_block);
}

u64 most_threads(const cubin::Kernel& kernel) {
  return as_dim3(kernel.max_threads).value_or(device::Dim3{1024}).count();
}

artifact::Side measure(const Program& program) {
  const toolchain::Build& build = program.module->build;
  const cubin::Cubin& cubin = program.module->cubin;
  const cubin::Kernel& kernel = *program.kernel;
  return {.regs = kernel.regs,
          .sass_total = static_cast<u32>(cubin::sass_total(cubin, kernel)),
          .sass_non_nop = static_cast<u32>(cubin::sass_non_nop(cubin, kernel)),
          .shared_bytes = kernel.shared_bytes,
          .local_bytes = kernel.local_bytes + kernel.stack_bytes,
          .compile_ms = build.compile_ms,
          .cached = build.cached,
          .source_hash = program.module->source_hash,
          .cubin_hash = program.module->cubin_hash,
          .code_hash = fmt::format("{:016x}", cubin::kernel_hash(cubin, kernel)),
          .borrowed = build.borrowed,
          .cubin_bytes = build.cubin.size()};
}

void check_geometry(const Program& program, const workload::Geometry& geometry,
                    std::string_view place) {
  using workload::format_dim3;
  const cubin::Kernel& kernel = *program.kernel;
  const auto& [grid, block, shared_bytes] = geometry;
  if (const auto required = as_dim3(kernel.required_block); required && *required != block)
    throw Error(place,
                fmt::format("the kernel requires a block of {}, not {}", format_dim3(*required),
                            format_dim3(block)),
                "leave the block out, and that one is used");
  const u64 most = most_threads(kernel);
  if (block.x > most || block.y > most || block.z > 64 || block.count() > most)
    throw Error(place, fmt::format("a block of {} is too large", format_dim3(block)),
                fmt::format("this kernel takes at most {} threads a block, and 64 along z", most));
  if (grid.y > 65535 || grid.z > 65535)
    throw Error(place, fmt::format("a grid of {} is too large", format_dim3(grid)),
                "a grid has at most 65535 blocks along y and z");
  const auto cluster = as_dim3(kernel.cluster).value_or(device::Dim3{});
  if (cluster.count() > 0 && grid.x % cluster.x + grid.y % cluster.y + grid.z % cluster.z > 0)
    throw Error(
        place,
        fmt::format("a grid of {} does not divide into the kernel's clusters", format_dim3(grid)),
        fmt::format("make it a multiple of {}", format_dim3(cluster)));
}

}  // namespace workbench::verify
