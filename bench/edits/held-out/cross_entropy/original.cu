__global__ void cross_entropy(float* loss, const float* logits, const int* labels, int samples,
                              int classes) {
  int s = blockIdx.x * blockDim.x + threadIdx.x;
  if (s >= samples) return;
  const float* z = logits + s * classes;
  float top = z[0];
  for (int c = 1; c < classes; c++) top = fmaxf(top, z[c]);
  float total = 0.0f;
  for (int c = 0; c < classes; c++) total += expf(z[c] - top);
  loss[s] = logf(total) + (top - z[labels[s]]);
}
