// Rewrites of by_thread in rows.cu.
__constant__ float gain;

template <int Skipped>
__device__ void divide(float* out, const float* in, int row, int width) {
  float sum = 0;
  for (int i = width - 1; i >= Skipped; --i) sum += in[row * width + i];
  for (int i = 0; i < width; ++i) out[row * width + i] = in[row * width + i] * (gain / sum);
}

__global__ void by_thread(float* out, const float* in, int width) {
  divide<0>(out, in, threadIdx.x, width);
}

__global__ void wrong(float* out, const float* in, int width) {
  divide<1>(out, in, threadIdx.x, width);
}

// Right only where the output starts as zeros.
__global__ void adding(float* out, const float* in, int width) {
  const float old = out[threadIdx.x * width];
  divide<0>(out, in, threadIdx.x, width);
  out[threadIdx.x * width] += old;
}

__global__ void idle(float*, const float*, int) {}

__global__ void by_block(const float* in, float* out) { divide<0>(out, in, blockIdx.x, 96); }
