#define SPAN 128

// A block takes 128 pixels of one row, and loads their bytes in order.
__global__ void rgb_to_gray(unsigned char* gray, const unsigned char* rgb, int width, int height) {
  __shared__ unsigned char bytes[3 * SPAN];
  int x0 = blockIdx.x * SPAN, first = blockIdx.y * width + x0, count = min(SPAN, width - x0);
  for (int i = threadIdx.x; i < 3 * count; i += SPAN) bytes[i] = rgb[3 * first + i];
  __syncthreads();
  int t = threadIdx.x;
  if (t < count)
    gray[first + t] =
        (77 * bytes[3 * t] + 150 * bytes[3 * t + 1] + 29 * bytes[3 * t + 2] + 128) >> 8;
}
