#pragma once

#include "toolchain/step.hpp"

namespace workbench::toolchain {

// A whole CUDA program, host code and all.
struct ProgramSources {
  Words files;
  Words flags;  // for nvcc
  Arch arch;
  fs::path driver_folder;       // has a libcuda.so to link with
  bool shares_runtime = false;  // it also has the libcudart.so; else NVIDIA's is linked in
};

bool is_program_source(const fs::path& file);

// Builds it with nvcc, with line information, or takes it from the cache. Throws an Error with the
// compiler's message.
void build_program(const ProgramSources& sources, const fs::path& output, double timeout_s);

// 13 for CUDA 13.
int nvcc_major();

}  // namespace workbench::toolchain
