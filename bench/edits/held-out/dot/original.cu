const int threadsPerBlock = 128;

__global__ void dot(int n, const float* a, const float* b, float* result) {
  __shared__ float cache[threadsPerBlock];
  float temp = 0;
  for (int i = threadIdx.x + blockIdx.x * threadsPerBlock; i < n; i += threadsPerBlock * gridDim.x)
    temp += a[i] * b[i];
  cache[threadIdx.x] = temp;
  __syncthreads();
  for (int half = threadsPerBlock / 2; half != 0; half /= 2) {
    if (threadIdx.x < half) cache[threadIdx.x] += cache[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(result, cache[0]);
}
