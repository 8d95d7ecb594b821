// Bag b is the sum of the rows ids[offsets[b]] to ids[offsets[b + 1] - 1] of the table.
__global__ void embedding_bag(const float* table, const int* ids, const int* offsets, float* out,
                              int bags, int dim) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= bags * dim) return;
  int bag = i / dim, d = i % dim;
  float sum = 0.0f;
  for (int j = offsets[bag]; j < offsets[bag + 1]; j++) sum += table[ids[j] * dim + d];
  out[i] = sum;
}
