#pragma once

#include "toolchain/config.hpp"
#include "toolchain/step.hpp"

namespace workbench::toolchain {

// Each makes the step for one compiler, or throws an Error that says how to get it.

// How far a compiler that can do the whole job should go.
enum class Until { ptx, cubin };

// ptxas, or any program that takes its arguments.
Step ptxas_step(const fs::path& program, const Options& options);
// ptxas@`version`, which is fetched if need be.
Step ptxas_release_step(std::string_view version, const Options& options);
Step nvcc_step(const fs::path& program, const Options& options, Until until);
Step nvrtc_step(const Options& options, Until until);
Step clang_step(const fs::path& program, const Options& options);
// With no `revision`, these run the checkout's files as they are.
Step openptxas_step(std::string_view revision, const Options& options);
Step opencuda_step(std::string_view revision, const Options& options);
Step custom_step(const CustomToolchain& definition, Options options);

// Whether nvcc lacks the C++ compiler that it needs even for device code.
bool lacks_host_compiler(const Step& nvcc);

fs::path require_clang();
// `use` ends the message "not found, and ...".
fs::path require_python(std::string_view use, const fs::path& usual = "python3");

// The release, such as "13.0.88", that NVIDIA wrote into a program or a library. Nothing for any
// other file, a script that calls one included.
std::optional<std::string> nvidia_release(const fs::path& file);

// The body of the process that nvrtc_step starts.
void serve_nvrtc(const fs::path& library);

}  // namespace workbench::toolchain
