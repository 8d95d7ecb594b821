__global__ void scan_sections(const int* in, int* out, int* totals, int n) {
  __shared__ int warp_totals[8];
  int i = blockIdx.x * 256 + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int value = i < n ? in[i] : 0;
  for (int d = 1; d < 32; d *= 2) {
    int left = __shfl_up_sync(0xffffffff, value, d);
    if (lane >= d) value += left;
  }
  if (lane == 31) warp_totals[warp] = value;
  __syncthreads();
  for (int w = 0; w < warp; w++) value += warp_totals[w];
  if (i < n) out[i] = value;
  if (threadIdx.x == 255) totals[blockIdx.x] = value;
}
