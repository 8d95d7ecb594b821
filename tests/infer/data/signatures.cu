// Each kernel follows a comment with its signature, as signature_test.cpp writes one. Names are not
// mangled, so all of it must come from the PTX.
#ifdef __NVCC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#else
// clang builds it without the toolkit's headers, which may be too new for it.
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#endif

#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// gather: f32*w, f32*r, s32*r gather, s32; tid.x ctaid.x ntid.x
KERNEL gather(float* out, const float* in, const int* index, int n) {
  int i = THREAD;
  if (i < n) out[i] = 2 * in[index[i]];
}

// scatter: f32*w, f32*r, s32*r scatter, s32; tid.x ctaid.x ntid.x nctaid.x
KERNEL scatter(float* out, const float* in, const int* index, int n) {
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[index[i]] = 2 * in[i];
}

// spmv: f32*w, s32*r offsets, s32*r gather, f32*r, f32*r; tid.x
KERNEL spmv(float* y, const int* rows, const int* columns, const float* values, const float* x) {
  int row = threadIdx.x;
  float sum = 0;
  for (int j = rows[row]; j < rows[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

// segments: f32*rw, s32*r offsets; tid.x ctaid.x
KERNEL segments(float* x, const int* starts) {
  for (int j = starts[blockIdx.x] + threadIdx.x; j < starts[blockIdx.x + 1]; j += 32) x[j] *= 2;
}

// embedding: f32*w, s64*r gather, f32*r, s32; ctaid.x
KERNEL embedding(float* out, const long long* tokens, const float* table, int width) {
  long long token = tokens[blockIdx.x];
  for (int j = 0; j < width; ++j) out[blockIdx.x * width + j] = table[token * width + j] + 1;
}

// row_sums: f32*w, f32*r, s32*r lengths, s32; tid.x
KERNEL row_sums(float* out, const float* in, const int* lengths, int width) {
  int row = threadIdx.x;
  float sum = 0;
  for (int j = 0; j < lengths[row]; ++j) sum += in[row * width + j];
  out[row] = sum;
}

// running_sum: s32*w, s32*r, s32;
KERNEL running_sum(int* out, const int* in, int n) {
  int sum = 0;
  for (int j = 0; j < n; ++j) sum += in[j];
  if (sum > 100) *out = sum;
}

struct View {
  const float* in;
  float* out;
  int rows, columns;
  float scale;
  __device__ __attribute__((noinline)) float at(int row) const { return in[row * columns]; }
};

// by_value: +0 f32*r, +8 f32*w, +16 s32, +20 s32, +24 f32; tid.y
KERNEL by_value(View view) {
  int row = threadIdx.y;
  if (row < view.rows) view.out[row] = view.at(row) * view.scale;
}

__device__ __attribute__((noinline)) void put(double* to, double value) { to[threadIdx.z] = value; }

// calls: f64*w, f64*r, f64; tid.z
KERNEL calls(double* out, const double* in, double factor) { put(out, *in * factor); }

// byte_offset: f32*w, f32*r, s64;
KERNEL byte_offset(float* out, const char* bytes, long long offset) {
  *out = 2 * *(const float*)(bytes + offset);
}

// options: f32*rw, f32*r ==0, s32 ==3, f32 ==0, s32 /5, s32;
KERNEL options(float* out, const float* bias, int mode, float beta, int width, int heads) {
  float value = width / heads;
  if (bias != nullptr) value += *bias;
  if (beta != 0) value += beta * *out;
  *out = mode == 3 ? value + 1 : value;
}

#ifdef __NVCC__

// histogram: u32*rw raising, s32*r gather; tid.x
KERNEL histogram(int* bins, const int* in) { atomicAdd(&bins[in[threadIdx.x]], 1); }

// masked_histogram: u32*rw raising, s32*r; tid.x
KERNEL masked_histogram(int* bins, const int* in) {
  atomicAdd(&bins[(in[threadIdx.x] / 3) & 255], 1);
}

// shared_histogram: s32*rw lowering, s32*r shared; tid.x dynamic
KERNEL shared_histogram(int* bins, const int* in) {
  extern __shared__ int own[];
  atomicAdd(&own[in[threadIdx.x] / 3], 1);
  __syncthreads();
  atomicMin(&bins[threadIdx.x], own[threadIdx.x]);
}

// narrow: f16*r, bf16*w, f16;
KERNEL narrow(const __half* a, __nv_bfloat16* b, __half scale) {
  *b = __float2bfloat16(__half2float(__hmul(*a, scale)));
}

// fp8: f32*w, e4m3*r;
KERNEL fp8(float* out, const unsigned short* pairs) {
  __half2_raw both;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(*(unsigned*)&both) : "h"(*pairs));
  *out = __low2float(both);
}

// shifted_bf16: f32*w, bf16*r;
KERNEL shifted_bf16(float* out, const unsigned* pairs) {
  *out = __uint_as_float(*pairs << 16) + __uint_as_float(*pairs & 0xffff0000);
}

// packed_through_shared: f32*rw raising, f16*r; tid.x warps order
KERNEL packed_through_shared(float* out, const uint4* in) {
  __shared__ uint4 tile[32];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  float value = __half2float(((const __half*)tile)[threadIdx.x]);
  atomicAdd(out, value + __shfl_down_sync(~0u, value, 1));
}

// tensor_cores: f32*w, f16*r, f16*r; warps
KERNEL tensor_cores(float* c, const __half* a, const __half* b) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 16, mem_row_major);
}

#endif
