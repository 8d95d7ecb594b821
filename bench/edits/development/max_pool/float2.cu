// Height and width are even. A block takes a channel.
__global__ void max_pool(const float* in, float* out, int channels, int height, int width) {
  int oh = height / 2, ow = width / 2;
  const float2* plane = reinterpret_cast<const float2*>(in + blockIdx.x * height * width);
  for (int i = threadIdx.x; i < oh * ow; i += blockDim.x) {
    int y = i / ow, x = i % ow;
    float2 a = plane[2 * y * ow + x], b = plane[(2 * y + 1) * ow + x];
    out[blockIdx.x * oh * ow + i] = fmaxf(fmaxf(a.x, a.y), fmaxf(b.x, b.y));
  }
}
