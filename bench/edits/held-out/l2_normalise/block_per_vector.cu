#define NT 128

__global__ void __launch_bounds__(NT)
    l2_normalize(float* vectors, float* norms, int count, int dim) {
  __shared__ float sums[NT / 32];
  float* p = vectors + (size_t)blockIdx.x * dim;
  float sq = 0.0f;
  for (int d = threadIdx.x; d < dim; d += NT) sq += p[d] * p[d];
  for (int m = 16; m > 0; m /= 2) sq += __shfl_down_sync(0xffffffff, sq, m);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sq;
  __syncthreads();
  float norm = sqrtf(sums[0] + sums[1] + sums[2] + sums[3]);
  for (int d = threadIdx.x; d < dim; d += NT) p[d] /= fmaxf(norm, 1e-12f);
  if (threadIdx.x == 0) norms[blockIdx.x] = norm;
}
