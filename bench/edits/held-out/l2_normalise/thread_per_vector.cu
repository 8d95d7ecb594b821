__global__ void l2_normalize(float* vectors, float* norms, int count, int dim) {
  for (int v = blockIdx.x * blockDim.x + threadIdx.x; v < count; v += gridDim.x * blockDim.x) {
    float* p = vectors + (size_t)v * dim;
    float sq = 0.0f;
    for (int d = 0; d < dim; d++) sq = fmaf(p[d], p[d], sq);
    norms[v] = sqrtf(sq);
    float scale = 1.0f / fmaxf(sqrtf(sq), 1e-12f);
    for (int d = 0; d < dim; d++) p[d] *= scale;
  }
}
