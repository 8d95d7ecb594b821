#pragma once

#include "toolchain/config.hpp"
#include "toolchain/step.hpp"

namespace workbench::toolchain {

// Each makes the step for one compiler, or throws an Error that says how to get it.

// How far a compiler that can do the whole job should go.
enum class Until { ptx, cubin };

// ptxas, or any program that takes its arguments.
Step ptxas_step(const fs::path& program, const Words& flags);
Step nvcc_step(const fs::path& program, const Words& flags, Until until);
Step nvrtc_step(const Words& flags, Until until);
Step clang_step(const fs::path& program, const Words& flags);
Step openptxas_step(bool keeps_name = false);
Step opencuda_step();
Step custom_step(const CustomToolchain& definition, const Words& flags);

// Whether nvcc lacks the C++ compiler that it needs even for device code.
bool lacks_host_compiler(const Step& nvcc);

fs::path require_clang();

// The release, such as "13.0.88", that NVIDIA wrote into a program or a library. Nothing for any
// other file, a script that calls one included.
std::optional<std::string> nvidia_release(const fs::path& file);

// The body of the process that nvrtc_step starts.
void serve_nvrtc(const fs::path& library);

}  // namespace workbench::toolchain
