#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "artifact/record.hpp"
#include "cubin/cubin.hpp"
#include "device/device.hpp"
#include "emu/survey.hpp"
#include "ptx/module.hpp"
#include "toolchain/lines.hpp"
#include "toolchain/toolchain.hpp"
#include "workload/case.hpp"

namespace workbench::verify {

// A build, and its cubin parsed where it succeeded. It cannot move, as the second views the first.
struct Module {
  Module(toolchain::Build result, const toolchain::Source& source);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const cubin::Kernel* find(std::string_view entry) const;

  // Parsed when first asked for. Null where the build had none.
  const ptx::Module* ptx() const;
  // That PTX through `ptxas -O0`, which keeps every __syncwarp and member mask. Built when first
  // asked for. Null where there is no PTX or no ptxas.
  std::shared_ptr<const Module> unoptimised() const;
  bool uses_variables() const;

  toolchain::Build build;
  std::string name, source_hash, cubin_hash;
  cubin::Cubin cubin;
  mutable toolchain::LinedCubins lined;

 private:
  std::unordered_map<std::string_view, const cubin::Kernel*> kernels_;
  mutable std::once_flag parsed_, rebuilt_, searched_;
  mutable bool names_variables_ = false;
  mutable std::shared_ptr<const Module> unoptimised_;
  mutable std::optional<ptx::Module> ptx_;
};

// One kernel of a module.
struct Program {
  std::shared_ptr<const Module> module;
  const cubin::Kernel* kernel = nullptr;
  std::shared_ptr<const emu::Surveyor> surveyor;  // null until `with_surveyor`

  device::KernelId load(device::Device& device) const;
  // Lays out one value for each parameter.
  Bytes pack(const std::vector<Bytes>& values) const;
  // Whether it keeps variables from one launch to the next.
  bool has_globals() const;
};

// The same, able to be surveyed if the emulator can take it.
Program with_surveyor(Program program);

// One side of a case: its launches, and the kernel of each.
struct Subject {
  std::vector<workload::Launch> launches;
  std::vector<Program> programs;

  // The one that has the site's instruction, or else the last.
  const Program& program_at(const std::optional<artifact::Site>& site) const;
  // `addresses` has that of each of the case's buffers.
  device::Launch launch(std::size_t index, std::span<const u64> addresses,
                        device::KernelId kernel = {}) const;
};

// One value for each parameter. `addresses` has that of each of the case's buffers.
std::vector<Bytes> argument_bytes(const workload::Launch& launch, std::span<const u64> addresses);

artifact::Side measure(const Program& program);

// The blocks that a kernel takes.
std::optional<device::Dim3> required_block(const cubin::Kernel& kernel);
u64 most_threads(const cubin::Kernel& kernel);

// Throws an Error at `place` where the kernel cannot be launched in that shape.
void check_geometry(const Program& program, const workload::Geometry& geometry,
                    std::string_view place);

}  // namespace workbench::verify
