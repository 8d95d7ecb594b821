// The driver API, alone and mixed with the runtime's. It passes on an H100 too.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "expect.cuh"

char ptx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .u32 bias = 100;
.visible .entry store(.param .u32 value, .param .u64 target) {
  .reg .u32 a, b;
  .reg .u64 p;
  ld.param.u32 a, [value];
  ld.param.u64 p, [target];
  ld.global.u32 b, [bias];
  add.u32 a, a, b;
  st.global.u32 [p], a;
  ret;
}
)";

__global__ void twice(unsigned* value) { *value *= 2; }

unsigned read(CUdeviceptr address) {
  unsigned value = 0;
  OK(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

void modules() {
  CUdeviceptr target, bias;
  EXPECT(cuMemAlloc(&target, 16) == CUDA_ERROR_INVALID_CONTEXT);
  CUcontext context, current;
  OK(cuCtxCreate(&context, nullptr, 0, 0));
  OK(cuMemAlloc(&target, 16));
  OK(cuMemsetD16(target, 0x1234, 8));
  EXPECT(read(target + 12) == 0x12341234);
  size_t size = 0;
  OK(cuMemGetAddressRange(&bias, &size, target + 5));
  EXPECT(bias == target && size == 16);

  CUlinkState link;
  void* image;
  CUmodule module;
  CUfunction store;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx, sizeof ptx, "store", 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &image, &size));
  OK(cuModuleLoadData(&module, image));
  OK(cuLinkDestroy(link));
  EXPECT(cuModuleGetFunction(&store, module, "absent") == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&store, module, "store"));

  unsigned value = 1;
  void* arguments[] = {&value, &target};
  OK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(read(target) == 101);
  EXPECT(cuLaunchKernel(store, 0, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) ==
         CUDA_ERROR_INVALID_VALUE);

  OK(cuModuleGetGlobal(&bias, &size, module, "bias"));
  OK(cuMemsetD32(bias, 200, 1));
  struct {
    unsigned value;
    CUdeviceptr target;
  } buffer = {2, target};
  size = sizeof buffer;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(store, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT(read(target) == 202);

  OK(cuModuleUnload(module));
  OK(cuCtxDestroy(context));
  OK(cuCtxGetCurrent(&current));
  EXPECT(current == nullptr);
}

void mixed() {
  unsigned* target;
  OK(cudaMalloc(&target, 1024));
  CUcontext primary, current;
  OK(cuDevicePrimaryCtxRetain(&primary, 0));
  OK(cuCtxGetCurrent(&current));
  EXPECT(current == primary);

  CUstream stream;
  CUlibrary library;
  CUkernel store;
  OK(cuStreamCreate(&stream, 0));
  OK(cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&store, library, "store"));
  unsigned value = 3;
  void* arguments[] = {&value, &target};
  OK(cudaLaunchKernel(static_cast<const void*>(store), 1, 1, arguments, 0, stream));
  CUfunction function;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(twice)));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments + 1, nullptr));
  OK(cudaStreamDestroy(stream));
  OK(cuCtxSynchronize());
  EXPECT(read(reinterpret_cast<CUdeviceptr>(target)) == 206);
  OK(cuLibraryUnload(library));

  int has_tensor_maps = 0;
  OK(cuDeviceGetAttribute(&has_tensor_maps, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 0));
  decltype(&cuTensorMapEncodeTiled) encode_tiled;
  OK(cudaGetDriverEntryPointByVersion(
      "cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode_tiled), 12000, cudaEnableDefault));
  const auto encode = [&](cuuint64_t stride) {
    CUtensorMap map;
    const cuuint64_t lengths[] = {16, 16};
    const cuuint32_t box[] = {8, 8}, steps[] = {1, 1};
    return encode_tiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, target, lengths, &stride, box,
                        steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  if (has_tensor_maps) EXPECT(encode(64) == CUDA_SUCCESS && encode(68) == CUDA_ERROR_INVALID_VALUE);
  OK(cuMemFree(reinterpret_cast<CUdeviceptr>(target)));
  OK(cuDevicePrimaryCtxRelease(0));
}

void names() {
  decltype(&cuDeviceTotalMem) total_memory;
  CUdriverProcAddressQueryResult outcome;
  OK(cuGetProcAddress("cuDeviceTotalMem", reinterpret_cast<void**>(&total_memory), 12000, 0,
                      &outcome));
  size_t size = 0;
  OK(total_memory(&size, 0));
  EXPECT(size > 0);
  void* absent = &size;
  cuGetProcAddress("cuAbsent", &absent, 12000, 0, &outcome);
  EXPECT(absent == nullptr && outcome == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  const char* name;
  OK(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &name));
  EXPECT(std::strcmp(name, "CUDA_ERROR_ILLEGAL_ADDRESS") == 0);
}

int main() {
  int count = 0;
  EXPECT(cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
  OK(cuInit(0));
  modules();
  mixed();
  names();
  std::puts("ok");
}
