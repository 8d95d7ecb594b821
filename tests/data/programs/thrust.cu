// Device-wide sort, scan and select, by Thrust and by CUB. It prints a digest of each result.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <cstdio>
#include <cub/cub.cuh>

using Vector = thrust::device_vector<int>;

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2 != 0; }
};

struct ByLastDigit {
  __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

void show(const char* name, const Vector& values, int count) {
  const thrust::host_vector<int> host = values;
  unsigned digest = 0;
  for (int i = 0; i < count; ++i) digest = 31 * digest + host[i];
  std::printf("%s %d %08x\n", name, count, digest);
}

// CUB is asked first for the size of its workspace.
template <typename Call>
void with_workspace(Call call) {
  size_t bytes = 0;
  void* workspace = nullptr;
  call(workspace, bytes);
  cudaMalloc(&workspace, bytes);
  call(workspace, bytes);
  cudaFree(workspace);
}

int main() {
  constexpr int count = 100'003;
  thrust::host_vector<int> host(count);
  for (unsigned i = 0; i < count; ++i) host[i] = i * 2654435761U % 10007;
  const Vector input = host;
  Vector output = input, selected(1);
  thrust::sort(output.begin(), output.end());
  show("thrust::sort", output, count);
  thrust::stable_sort(output.begin(), output.end(), ByLastDigit());
  show("thrust::stable_sort", output, count);
  thrust::inclusive_scan(input.begin(), input.end(), output.begin());
  show("thrust::inclusive_scan", output, count);
  const auto end = thrust::copy_if(input.begin(), input.end(), output.begin(), IsOdd());
  show("thrust::copy_if", output, end - output.begin());

  const int* in = input.data().get();
  int *out = output.data().get(), *found = selected.data().get();
  with_workspace([&](void* p, size_t& n) { cub::DeviceRadixSort::SortKeys(p, n, in, out, count); });
  show("cub::SortKeys", output, count);
  with_workspace([&](void* p, size_t& n) { cub::DeviceScan::ExclusiveSum(p, n, in, out, count); });
  show("cub::ExclusiveSum", output, count);
  with_workspace(
      [&](void* p, size_t& n) { cub::DeviceSelect::If(p, n, in, out, found, count, IsOdd()); });
  show("cub::Select", output, selected[0]);
}
