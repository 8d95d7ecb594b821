__device__ unsigned char luma(int r, int g, int b) {
  return (77 * r + 150 * g + 29 * b + 128) >> 8;
}

__global__ void rgb_to_gray(unsigned char* gray, const unsigned char* rgb, int width, int height) {
  int quad = blockIdx.x * blockDim.x + threadIdx.x, pixels = width * height;
  if (4 * quad + 3 < pixels) {
    const uchar4* in = reinterpret_cast<const uchar4*>(rgb) + 3 * quad;
    uchar4 a = in[0], b = in[1], c = in[2];
    reinterpret_cast<uchar4*>(gray)[quad] = make_uchar4(luma(a.x, a.y, a.z), luma(a.w, b.x, b.y),
                                                        luma(b.z, b.w, c.x), luma(c.y, c.z, c.w));
  } else {
    for (int i = 4 * quad; i < pixels; i++)
      gray[i] = luma(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]);
  }
}
