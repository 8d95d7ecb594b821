__global__ void nchw_to_nhwc(const float* src, float* dst, int batch, int channels, int pixels) {
  int total = batch * channels * pixels;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < total; i += gridDim.x * blockDim.x) {
    int c = i % channels, p = i / channels % pixels, n = i / (channels * pixels);
    dst[i] = src[(n * channels + c) * pixels + p];
  }
}
