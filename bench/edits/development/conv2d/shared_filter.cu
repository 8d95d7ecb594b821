// The filter is kept in dynamic shared memory.
__global__ void conv2d(const float* image, const float* filter, float* out, int out_h, int out_w,
                       int ksize) {
  extern __shared__ float taps[];
  for (int t = threadIdx.x; t < ksize * ksize; t += blockDim.x) taps[t] = filter[t];
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= out_h * out_w) return;
  int in_w = out_w + ksize - 1;
  const float* corner = image + i / out_w * in_w + i % out_w;
  float sum = 0.0f;
  for (int r = 0; r < ksize; r++) {
    for (int s = 0; s < ksize; s++) sum += corner[r * in_w + s] * taps[r * ksize + s];
  }
  out[i] = sum;
}
