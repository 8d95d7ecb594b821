// dim is even.
__global__ void embedding_bag(const float* table, const int* ids, const int* offsets, float* out,
                              int bags, int dim) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x, bag = blockIdx.y * blockDim.y + threadIdx.y;
  if (2 * pair >= dim || bag >= bags) return;
  float2 sum = {0.0f, 0.0f};
  for (int j = offsets[bag]; j < offsets[bag + 1]; j++) {
    float2 v = reinterpret_cast<const float2*>(table + ids[j] * dim)[pair];
    sum.x += v.x;
    sum.y += v.y;
  }
  reinterpret_cast<float2*>(out + bag * dim)[pair] = sum;
}
