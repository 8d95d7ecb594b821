// Each kind of memory, copy and memset in the runtime API. It passes on a GPU too.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "expect.cuh"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int total = 5;

__global__ void add_one(int* values) { values[threadIdx.x] += 1; }
__global__ void use_symbols() { atomicAdd(&total, factor * table[threadIdx.x]); }

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void plain_memory() {
  // Longer than one piece of the staging area.
  std::vector<int> sent(1'200'000), received(sent.size());
  std::iota(sent.begin(), sent.end(), 0);
  const size_t size = sent.size() * sizeof(int);
  int *first, *second;
  OK(cudaMalloc(&first, size));
  OK(cudaMalloc(&second, size));
  OK(cudaMemcpy(first, sent.data(), size, cudaMemcpyHostToDevice));
  OK(cudaMemcpyPeer(second, 0, first, 0, size));
  OK(cudaMemcpy(received.data(), second, size, cudaMemcpyDefault));
  EXPECT(sent == received);
  OK(cudaMemset(second + 1, 0x101, sizeof(int)));
  OK(cudaMemcpy(received.data(), second, 3 * sizeof(int), cudaMemcpyDeviceToHost));
  EXPECT(received[0] == 0 && received[1] == 0x01010101 && received[2] == 2);
  EXPECT(type_of(first + 9) == cudaMemoryTypeDevice);
  EXPECT(type_of(sent.data()) == cudaMemoryTypeUnregistered);

  OK(cudaMemcpy(first + 1, first, 4, cudaMemcpyHostToDevice));
  EXPECT(cudaMemcpy(sent.data(), first, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  OK(cudaFree(first));
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidValue);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaGetLastError());
  OK(cudaFree(second));
  OK(cudaMalloc(&first, 0));
  OK(cudaFree(first));
}

void pitched_memory() {
  int sent[2][3][4], received[2][3][4] = {};
  std::iota(&sent[0][0][0], &sent[0][0][0] + 24, 0);
  constexpr size_t row = sizeof sent[0][0];
  void* plane;
  size_t pitch;
  OK(cudaMallocPitch(&plane, &pitch, row, 3));
  OK(cudaMemcpy2D(plane, pitch, sent, row, row, 3, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(plane, pitch, 0, sizeof(int), 2));
  OK(cudaMemcpy2D(received, row, plane, pitch, row, 3, cudaMemcpyDeviceToHost));
  EXPECT(received[0][1][0] == 0 && received[0][1][1] == 5 && received[0][2][0] == 8);
  OK(cudaFree(plane));

  cudaPitchedPtr box;
  OK(cudaMalloc3D(&box, {row, 3, 2}));
  OK(cudaMemset3D(box, 0xff, {row, 3, 2}));
  cudaMemcpy3DParms in = {}, out = {};
  in.srcPtr = {sent, row, row, 3};
  in.srcPos = {sizeof(int), 1, 0};
  in.dstPtr = out.srcPtr = box;
  in.extent = {2 * sizeof(int), 2, 2};
  out.dstPtr = {received, row, row, 3};
  out.extent = {row, 3, 2};
  in.kind = out.kind = cudaMemcpyDefault;
  OK(cudaMemcpy3D(&in));
  OK(cudaMemcpy3D(&out));
  EXPECT(received[0][0][0] == 5 && received[1][1][1] == 22 && received[1][1][2] == -1);
  OK(cudaFree(box.ptr));
}

void expect_shared_with_host(int* on_host, int* on_device) {
  std::iota(on_host, on_host + 4, 10);
  add_one<<<1, 4>>>(on_device);
  OK(cudaDeviceSynchronize());
  EXPECT(on_host[0] == 11 && on_host[3] == 14);
}

void host_memory() {
  int *pinned, *managed, *mapped;
  OK(cudaHostAlloc(&pinned, 16, cudaHostAllocMapped));
  OK(cudaHostGetDevicePointer(&mapped, pinned, 0));
  expect_shared_with_host(pinned, mapped);
  EXPECT(type_of(pinned) == cudaMemoryTypeHost);

  OK(cudaMallocManaged(&managed, 16));
  const cudaMemLocation device = {cudaMemLocationTypeDevice, 0};
  OK(cudaMemAdvise(managed, 16, cudaMemAdviseSetPreferredLocation, device));
  OK(cudaMemPrefetchAsync(managed, 16, device, 0));
  expect_shared_with_host(managed, managed);
  EXPECT(type_of(managed) == cudaMemoryTypeManaged);
  OK(cudaMemcpy(managed, pinned + 3, 4, cudaMemcpyHostToDevice));
  OK(cudaDeviceSynchronize());
  EXPECT(managed[0] == 14);
  OK(cudaFree(managed));
  OK(cudaFreeHost(pinned));

  auto* own = static_cast<int*>(std::aligned_alloc(4096, 4096));
  OK(cudaHostRegister(own, 4096, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, own, 0));
  expect_shared_with_host(own, mapped);
  EXPECT(type_of(own) == cudaMemoryTypeHost);
  OK(cudaHostUnregister(own));
  std::free(own);
}

void pools() {
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  int *first, *second, value = 0;
  OK(cudaMallocAsync(&first, 4, nullptr));
  OK(cudaMallocFromPoolAsync(&second, 1024, pool, nullptr));
  OK(cudaMemsetAsync(first, 1, 4));
  OK(cudaMemcpyAsync(second, first, 4, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpy(&value, second, 4, cudaMemcpyDeviceToHost));
  EXPECT(value == 0x01010101);
  size_t used = 0;
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  EXPECT(used == 1024);
  OK(cudaFreeAsync(first, nullptr));
  OK(cudaFreeAsync(second, nullptr));
  OK(cudaDeviceSynchronize());
  OK(cudaMemPoolDestroy(pool));
}

void symbols() {
  const int two = 2, ten = 10;
  int last = 0;
  size_t size = 0;
  OK(cudaGetSymbolSize(&size, table));
  EXPECT(size == sizeof table);
  OK(cudaMemcpyToSymbol(factor, &two, sizeof two));
  OK(cudaMemcpyToSymbol(table, &ten, sizeof ten, 3 * sizeof(int)));
  total += 1;
  use_symbols<<<1, 4>>>();
  OK(cudaDeviceSynchronize());
  EXPECT(total == 6 + 2 * 16);
  OK(cudaMemcpyFromSymbol(&last, total, sizeof last));
  EXPECT(last == total);
  EXPECT(cudaMemcpyToSymbol(last, &two, sizeof two) == cudaErrorInvalidSymbol);

  OK(cudaDeviceReset());
  OK(cudaMemcpyFromSymbol(&last, table, sizeof last, 3 * sizeof(int)));
  EXPECT(last == 4);
}

int main() {
  plain_memory();
  pitched_memory();
  host_memory();
  pools();
  symbols();
  std::puts("ok");
}
