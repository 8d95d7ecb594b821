#pragma once

#include "infer/signature.hpp"
#include "infer/signature_declarations.hpp"

// The two ways to a signature. Each has a Declared for every parameter, and leaves names empty.
namespace workbench::infer {

Signature signature_in_ptx(const ptx::Module& module, const ptx::Function& kernel,
                           const std::vector<Declared>& declared);

Signature signature_in_sass(const cubin::Kernel& kernel, Arch arch,
                            const std::vector<Declared>& declared);

}  // namespace workbench::infer
