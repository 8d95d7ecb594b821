constexpr int THREADS = 128;

__global__ void softmax(float* out, const float* in, int rows, int cols) {
  __shared__ float scratch[THREADS];
  int tid = threadIdx.x;
  const float* x = in + blockIdx.x * cols;
  float* y = out + blockIdx.x * cols;

  float m = -INFINITY;
  for (int c = tid; c < cols; c += THREADS) m = fmaxf(m, x[c]);
  scratch[tid] = m;
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s /= 2) {
    if (tid < s) scratch[tid] = fmaxf(scratch[tid], scratch[tid + s]);
    __syncthreads();
  }
  m = scratch[0];
  __syncthreads();

  float sum = 0.0f;
  for (int c = tid; c < cols; c += THREADS) sum += expf(x[c] - m);
  scratch[tid] = sum;
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s /= 2) {
    if (tid < s) scratch[tid] += scratch[tid + s];
    __syncthreads();
  }
  float inverse = 1.0f / scratch[0];
  for (int c = tid; c < cols; c += THREADS) y[c] = expf(x[c] - m) * inverse;
}
