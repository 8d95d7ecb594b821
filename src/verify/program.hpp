#pragma once

#include <memory>

#include "artifact/record.hpp"
#include "cubin/cubin.hpp"
#include "device/device.hpp"
#include "workload/argument.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::verify {

// A build, and its cubin parsed where it succeeded. It cannot move, as the second views the first.
struct Module {
  Module(toolchain::Build result, std::string source_name);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const cubin::Kernel* find(std::string_view entry) const;

  toolchain::Build build;
  std::string name;
  cubin::Cubin cubin;
};

// One kernel of a module.
struct Program {
  std::shared_ptr<const Module> module;
  const cubin::Kernel* kernel = nullptr;

  device::KernelId load(device::Device& device) const;
  // Lays out one value for each parameter.
  Bytes pack(const std::vector<Bytes>& values) const;
  // Whether it keeps variables from one launch to the next.
  bool has_globals() const;
};

artifact::Side measure(const Program& program, const toolchain::Source& source);

// Throws an Error at `place` where the kernel cannot be launched in that shape.
void check_geometry(const Program& program, const workload::Geometry& geometry,
                    std::string_view place);

}  // namespace workbench::verify
