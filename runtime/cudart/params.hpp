#pragma once

#include "cudart/api.hpp"
#include "general.hpp"

namespace workbench::cudart {

// The general form of a node's parameters, or why there is none.
struct Params {
  CUgraphNodeParams params;
  CUresult status = CUDA_SUCCESS;
};

Params copy_params(const cudaMemcpy3DParms* copy);
Params copy_params(void* target, const void* source, size_t size, cudaMemcpyKind kind);
Params to_symbol_params(const void* symbol, const void* source, size_t size, size_t offset,
                        cudaMemcpyKind kind);
Params from_symbol_params(void* target, const void* symbol, size_t size, size_t offset,
                          cudaMemcpyKind kind);
cudaMemcpy3DParms runtime_form(const CUDA_MEMCPY3D& copy);

}  // namespace workbench::cudart
