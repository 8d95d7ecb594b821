#ifndef SCALE
#define SCALE 1
#endif

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void saxpy(int n, float a, const float* x, float* y) {
  if (thread() < n) y[thread()] += SCALE * a * x[thread()];
}

__global__ void unguarded(float* y, const float* x) { y[thread()] = x[thread()]; }

__global__ void strided(int* y, int y_step, const int* x, int x_step, int n) {
  if (thread() < n) y[thread() * y_step] = x[thread() * x_step] + 1;
}

__global__ void packed(float4* y, const float4* x) { y[thread()] = x[thread()]; }

__global__ void numbers(double* y, long long a, unsigned char b, double c, bool d, const int* e) {
  y[0] = a, y[1] = b, y[2] = c, y[3] = d, y[4] = e == nullptr;
}

struct Span {
  const int* data;
  short count;
};

__global__ void total(int* sum, Span span, int* workspace) {
  for (int i = 0; i < span.count; ++i) workspace[i] = span.data[i] + (i ? workspace[i - 1] : 0);
  *sum = workspace[span.count - 1];
}

__global__ void forever(volatile int* flag) {
  while (*flag == 0) continue;
}
