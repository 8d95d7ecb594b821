// One block of 256 threads for each token.
__global__ void rms_norm(float* y, const float* x, const float* gain, int hidden, float eps) {
  __shared__ float squares[256];
  x += blockIdx.x * hidden;
  y += blockIdx.x * hidden;
  float sum = 0.0f;
  for (int i = threadIdx.x; i < hidden; i += 256) sum += x[i] * x[i];
  squares[threadIdx.x] = sum;
  __syncthreads();
  for (int s = 128; s > 0; s >>= 1) {
    if (threadIdx.x < s) squares[threadIdx.x] += squares[threadIdx.x + s];
    __syncthreads();
  }
  float scale = rsqrtf(squares[0] / hidden + eps);
  for (int i = threadIdx.x; i < hidden; i += 256) y[i] = x[i] * scale * gain[i];
}
