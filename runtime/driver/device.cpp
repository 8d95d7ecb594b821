#include <cstdio>

#include "driver/connection.hpp"
#include "driver/context.hpp"

namespace workbench::driver {
namespace {

int threads_per_multiprocessor(u32 sm) {
  if (sm == 75) return 1024;
  return sm == 80 || sm == 90 || sm / 10 == 10 ? 2048 : 1536;
}

int blocks_per_multiprocessor(u32 sm) {
  if (threads_per_multiprocessor(sm) == 2048) return 32;
  return sm < 89 ? 16 : 24;
}

void write_text(char* buffer, int size, const std::string& text) {
  require(buffer != nullptr && size > 0);
  std::snprintf(buffer, size, "%s", text.c_str());
}

}  // namespace

// The runtime gives its attributes the same numbers. Clocks and cache sizes are made up.
int device_attribute(CUdevice_attribute attribute) {
  constexpr int reserved_shared_bytes = 1024;
  const exec::Welcome& device = welcome();
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device.sm / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device.sm % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return device.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return threads_per_multiprocessor(device.sm);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return blocks_per_multiprocessor(device.sm);
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return device.shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return device.shared_bytes - reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1'000'000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 256;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 4 << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: return 3 << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE: return 128 << 20;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return 2;
    case CU_DEVICE_ATTRIBUTE_NUMA_ID:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return -1;
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT: return device.sm >= 90 ? 4 : 1;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: return device.sm >= 90 ? 1 : 0;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    default:  // a feature that the emulator does not have, or a limit of one
      require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
      return 0;
  }
}

}  // namespace workbench::driver

using namespace workbench::driver;

extern "C" {

CUresult cuInit(unsigned flags) {
  return at_any_time([&] {
    require(flags == 0);
    connect();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return at_any_time([&] { at(version) = CUDA_VERSION; });
}

CUresult cuDeviceGetCount(int* count) {
  set_if_wanted(count, 0);
  return with_device([&] { at(count) = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return with_device([&] {
    check_device(ordinal);
    at(device) = 0;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return with_device([&] {
    check_device(device);
    write_text(name, size, "workbench emulator (sm_" + std::to_string(welcome().sm) + ")");
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(uuid) = {"workbench-emu-0"};
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(bytes) = welcome().memory_bytes;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(value) = device_attribute(attribute);
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return with_device([&] {
    check_device(device);
    at(major) = welcome().sm / 10;
    at(minor) = welcome().sm % 10;
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  return with_device([&] {
    check_device(device);
    write_text(id, size, "0000:00:00.0");
  });
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  return with_device([&] {
    require(id != nullptr);
    require(id[std::strspn(id, "0:.")] == '\0', CUDA_ERROR_INVALID_DEVICE);
    at(device) = 0;
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return with_device([&] {
    check_device(device);
    check_device(peer);
    at(can_access) = 0;
  });
}

// It takes two different devices.
CUresult cuDeviceGetP2PAttribute(int*, CUdevice_P2PAttribute, CUdevice, CUdevice) {
  return with_device([] { fail(CUDA_ERROR_INVALID_DEVICE); });
}

// Their header comes in a package of its own.
CUresult cuProfilerStart();
CUresult cuProfilerStop();

CUresult cuProfilerStart() {
  return with_context([] {});
}

CUresult cuProfilerStop() {
  return with_context([] {});
}

}  // extern "C"
