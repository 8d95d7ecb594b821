// One mistake for each argument, and a few things that only look like one.
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstring>
#include <initializer_list>

constexpr int count = 256, bytes = count * sizeof(int);

struct Padded {
  char tag;
  int value;
};

__global__ void twice(int* out, const int* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

__global__ void tally(int* total) { atomicAdd(total, 1); }

__global__ void tally_plainly(int* total) { *total += blockIdx.x + threadIdx.x; }

__global__ void reverse(int* data) {
  __shared__ int tile[count];
  tile[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

// Whether the second warp's store is seen depends on the order, unless the data are all 0.
__global__ void add_halves(int* data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = data[threadIdx.x];
  if (threadIdx.x < 32) data[threadIdx.x] += tile[threadIdx.x + 32];
}

__global__ void raise_to(int* highest) {
  if (*highest <= threadIdx.x) atomicMax(highest, threadIdx.x + 1);
}

__global__ void overwrite(volatile int* place) { *place = blockIdx.x + 1; }

// With a weight of 0, what it reads does not matter.
__global__ void weigh(int* out, int* data, int weight) {
  const int i = blockIdx.x * 32 + threadIdx.x, other = data[i ^ 32];
  data[i] += 1;
  out[i] = weight * other;
}

template <bool Syncs>
__global__ void swap_lanes(int* data) {
  __shared__ int tile[32];
  tile[threadIdx.x] = data[threadIdx.x];
  if (Syncs) __syncwarp();
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void keep_some(int* out, const int* in, int n) {
  const int value = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = threadIdx.x < n ? value : 0;
}

__global__ void label(Padded* items) { items[threadIdx.x].tag = items[threadIdx.x].value = 1; }

struct Point {
  float x, y, unused;
};

__global__ void place(Point* points) { points[threadIdx.x].x = points[threadIdx.x].y = 1; }

__global__ void copy(Point* to, const Point* from) { to[threadIdx.x] = from[threadIdx.x]; }

__global__ void use(Point* to, const Point* from) {
  to[threadIdx.x].x = from[threadIdx.x].unused + 1;
}

__global__ void branch(const int* flag) {
  if (*flag != 0) printf("set\n");
}

// The last loads are clamped to an element that another warp writes, and then dropped.
__global__ void halve(int* data, int n) {
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 128) {
    const int first = data[i], second = data[min(i + 64, n - 1)];
    data[i] = first / 2 + 1 + second * min(max(n - i - 64, 0), 1);
  }
}

__global__ void insist(int value) { assert(value == 0); }

__global__ void greet() { printf("thread %d\n", threadIdx.x); }

__global__ void spin(volatile int* flag) {
  while (*flag == 0) continue;
}

int main(int, char** words) {
  const auto is = [&](const char* mode) { return std::strcmp(words[1], mode) == 0; };
  int host[2 * count] = {}, *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes + 4);
  if (!is("unwritten")) cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice);
  if (is("nothing")) return 0;
  if (is("freed") || is("freed-twice") || is("copy-freed")) cudaFree(in);
  if (is("freed-twice")) cudaFree(in);
  if (is("copy-freed")) cudaMemcpy(host, in, 4, cudaMemcpyDeviceToHost);
  if (is("freed-twice") || is("copy-freed")) return 0;
  if (is("reset")) {
    cudaDeviceReset();
    cudaMalloc(&out, bytes);
  }
  twice<<<1, 32>>>(out, in, 32);

  if (is("overrun")) twice<<<2, count>>>(out, in, count + 1);
  if (is("host-pointer")) twice<<<1, 32>>>(host, in, 32);
  if (is("long-copy")) cudaMemcpy(host, out, 2 * bytes, cudaMemcpyDeviceToHost);
  if (is("unwritten-sum")) tally<<<1, 32>>>(out + count);
  if (is("global-race")) tally_plainly<<<2, 32>>>(in);
  if (is("shared-race")) reverse<<<1, count>>>(in);
  if (is("hidden-race")) add_halves<<<1, 64>>>(in);
  if (is("late-race"))
    for (const int weight : {0, 1}) weigh<<<2, 32>>>(out, in, weight);
  if (is("dead-stream")) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamDestroy(stream);
    tally<<<1, 1, 0, stream>>>(in);
  }
  if (is("peek")) raise_to<<<1, 64>>>(in);
  if (is("volatile-race")) overwrite<<<2, 1>>>(in);
  if (is("warp-race")) swap_lanes<false><<<1, 32>>>(in);
  if (is("unwritten-branch")) branch<<<1, 1>>>(out + count);
  if (is("unwritten-copy"))
    copy<<<1, 32>>>(reinterpret_cast<Point*>(in), reinterpret_cast<Point*>(out));
  if (is("unwritten-field") || is("harmless")) {
    Point* points;
    cudaMalloc(&points, 64 * sizeof(Point));
    place<<<1, 32>>>(points);
    (is("harmless") ? copy : use)<<<1, 32>>>(points + 32, points);
  }
  if (is("assert")) insist<<<1, 1>>>(1);
  if (is("ignored-error")) twice<<<1, 2048>>>(out, in, 32);
  if (is("never-ran")) tally<<<1, 2048>>>(in);
  if (is("never-ran")) cudaGetLastError();
  if (is("spin")) spin<<<1, 1>>>(in);
  if (is("spin-on-host")) {
    cudaMallocHost(&in, 4);
    spin<<<1, 1>>>(in);
    *in = 1;
  }
  if (is("lack")) {
    cudaIpcMemHandle_t handle;
    std::printf("%s\n", cudaGetErrorName(cudaIpcGetMemHandle(&handle, in)));
  }
  if (is("harmless")) {
    swap_lanes<true><<<1, 32>>>(in);
    keep_some<<<1, count>>>(in, out, 32);
    Padded* items;
    cudaMalloc(&items, 32 * sizeof(Padded));
    label<<<1, 32>>>(items);
    cudaMemcpy(host, items, 32 * sizeof(Padded), cudaMemcpyDeviceToHost);
    halve<<<1, 64>>>(in, 128 + 40);
    greet<<<1, 2>>>();
  }
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  std::fflush(stdout);
  if (is("crash")) __builtin_trap();
  if (is("hang")) pause();
  return is("fail") ? 3 : 0;
}
