__global__ void nchw_to_nhwc(const float* src, float* dst, int batch, int channels, int pixels) {
  int p = blockIdx.x * blockDim.x + threadIdx.x, n = blockIdx.y;
  if (p >= pixels) return;
  for (int c = 0; c < channels; c++)
    dst[(n * pixels + p) * channels + c] = src[(n * channels + c) * pixels + p];
}
