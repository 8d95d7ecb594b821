// A warp for each vector.
__global__ void l2_normalize(float* vectors, float* norms, int count, int dim) {
  int v = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (v >= count) return;
  float* p = vectors + (size_t)v * dim;
  float sq = 0.0f;
  for (int d = lane; d < dim; d += 32) sq += p[d] * p[d];
  for (int m = 16; m > 0; m /= 2) sq += __shfl_xor_sync(0xffffffff, sq, m);
  float norm = sqrtf(sq);
  for (int d = lane; d < dim; d += 32) p[d] /= fmaxf(norm, 1e-12f);
  if (lane == 0) norms[v] = norm;
}
