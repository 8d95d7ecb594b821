constexpr int T = 16;

__global__ void nchw_to_nhwc(const float* src, float* dst, int batch, int channels, int pixels) {
  __shared__ float tile[T][T + 1];
  src += blockIdx.z * channels * pixels;
  dst += blockIdx.z * channels * pixels;
  int p = blockIdx.x * T + threadIdx.x, c = blockIdx.y * T + threadIdx.y;
  if (p < pixels && c < channels) tile[threadIdx.y][threadIdx.x] = src[c * pixels + p];
  __syncthreads();
  p = blockIdx.x * T + threadIdx.y;
  c = blockIdx.y * T + threadIdx.x;
  if (p < pixels && c < channels) dst[p * channels + c] = tile[threadIdx.x][threadIdx.y];
}
