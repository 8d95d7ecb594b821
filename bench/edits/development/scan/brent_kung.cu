#define SECTION 256

// 128 threads, with two elements each.
__global__ void scan_sections(const int* in, int* out, int* totals, int n) {
  __shared__ int temp[SECTION];
  int t = threadIdx.x, i = blockIdx.x * SECTION + t;
  temp[t] = i < n ? in[i] : 0;
  temp[t + 128] = i + 128 < n ? in[i + 128] : 0;
  for (int stride = 1; stride < SECTION; stride *= 2) {
    __syncthreads();
    int at = (t + 1) * 2 * stride - 1;
    if (at < SECTION) temp[at] += temp[at - stride];
  }
  for (int stride = SECTION / 4; stride > 0; stride /= 2) {
    __syncthreads();
    int at = (t + 1) * 2 * stride - 1;
    if (at + stride < SECTION) temp[at + stride] += temp[at];
  }
  __syncthreads();
  if (i < n) out[i] = temp[t];
  if (i + 128 < n) out[i + 128] = temp[t + 128];
  if (t == 0) totals[blockIdx.x] = temp[SECTION - 1];
}
