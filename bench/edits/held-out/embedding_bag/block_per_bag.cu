__global__ void embedding_bag(const float* table, const int* ids, const int* offsets, float* out,
                              int bags, int dim) {
  int first = offsets[blockIdx.x], last = offsets[blockIdx.x + 1];
  for (int d = threadIdx.x; d < dim; d += blockDim.x) {
    float sum = 0.0f;
    for (int j = first; j < last; j++) sum += table[(size_t)ids[j] * dim + d];
    out[blockIdx.x * dim + d] = sum;
  }
}
