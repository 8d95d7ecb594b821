#define SECTION 256

// An inclusive scan of each section of 256, and the section's total.
__global__ void scan_sections(const int* in, int* out, int* totals, int n) {
  __shared__ int temp[SECTION];
  int t = threadIdx.x, i = blockIdx.x * SECTION + t;
  temp[t] = i < n ? in[i] : 0;
  for (int stride = 1; stride < SECTION; stride *= 2) {
    __syncthreads();
    int left = t >= stride ? temp[t - stride] : 0;
    __syncthreads();
    temp[t] += left;
  }
  if (i < n) out[i] = temp[t];
  if (t == SECTION - 1) totals[blockIdx.x] = temp[t];
}
