__global__ void max_pool(const float* in, float* out, int channels, int height, int width) {
  int oh = (height + 1) / 2, ow = (width + 1) / 2;
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= ow || y >= oh) return;
  const float* top = in + (blockIdx.z * height + 2 * y) * width;
  const float* bottom = 2 * y + 1 < height ? top + width : top;
  int left = 2 * x, right = min(2 * x + 1, width - 1);
  out[(blockIdx.z * oh + y) * ow + x] =
      fmaxf(fmaxf(top[left], top[right]), fmaxf(bottom[left], bottom[right]));
}
