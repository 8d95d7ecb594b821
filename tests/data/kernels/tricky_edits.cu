// Pairs whose launch or whose fault is easy to misjudge. Each group starts with its baseline.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void twice(float* y, const float* x, int n) {
  if (const int i = INDEX; i < n) y[i] = 2 * x[i];
}
__global__ void twice_or_trap(float* y, const float* x, int n) {
  if (n % 4 != 0) __trap();
  if (const int i = INDEX; i < n) y[i] = 2 * x[i];
}
__global__ void twice_up_to_a_million(float* y, const float* x, int n) {
  if (const int i = INDEX; i < n && i < 1000000) y[i] = 2 * x[i];
}
// Its last loads are clamped to an element that another thread stores, and are then dropped.
__global__ void twice_with_clamped_loads(float* y, const float* x, int n) {
  const int first = blockIdx.x * 2 * blockDim.x + threadIdx.x;
  if (first >= n) return;
  for (int i = first; i < n && i <= first + blockDim.x; i += blockDim.x) y[i] = x[i];
  const float kept[] = {__ldca(&y[first]), __ldca(&y[min(n - 1, first + blockDim.x)])};
  y[first] = 2 * kept[0];
  if (first + blockDim.x < n) y[first + blockDim.x] = 2 * kept[1];
}

__global__ void scaled(float* y, float* factor, const float* x, int n) {
  const int i = INDEX;
  if (i == 0) *factor = 2 * x[0];
  if (i < n) y[i] = 2 * x[0] * x[i];
}
__global__ void scaled_by_first_block(float* y, float* factor, const float* x, int n) {
  if (blockIdx.x == 0) *factor = 2 * x[0];
  __syncthreads();
  if (const int i = INDEX; i < n) y[i] = *factor * x[i];
}

// On constant keys only the first block stores anything.
__global__ void run_heads(int* start, const int* key, int n) {
  if (const int i = INDEX; i < n && (i == 0 || key[i] != key[i - 1])) start[i] = i;
}
__global__ void run_heads_in_twos(int* start, const int* key, int n) {
  for (int half = 0; half < 2; ++half) {
    const int i = (2 * blockIdx.x + half) * blockDim.x + threadIdx.x;
    if (i < n && (i == 0 || key[i] != key[i - 1])) start[i] = i;
  }
}
__global__ void run_heads_by_thread(int* start, const int* key, int n) {
  if (const int i = INDEX; i < n && (i == 0 || key[i] != key[i - 1])) start[i] = threadIdx.x;
}

// It reads its output back, which makes that no input.
__global__ void masked_sum(float* y, const float* x, int rows, int cols) {
  const int row = INDEX;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) y[row * cols + c] = expf(fminf(x[row * cols + c], 1));
  for (int c = 1; c < cols; ++c) y[row * cols + c] += y[row * cols + c / 2];
}
__global__ void masked_sum_with_nan(float* y, const float* x, int rows, int cols) {
  const int row = INDEX;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c)
    y[row * cols + c] = expf(fminf(x[row * cols + c], 1)) + 0 * fminf(x[row * cols + c], 1);
  for (int c = 1; c < cols; ++c) y[row * cols + c] += y[row * cols + c / 2];
}

// The bound overflows unless the sizes are small.
__global__ void swap_middle(float* y, const float* x, int a, int b, int c, int d) {
  if (const int i = INDEX; i < a * b * c * d)
    y[i] = x[((i / (b * c * d) * c + i / d % c) * b + i / (c * d) % b) * d + i % d];
}
__global__ void swap_middle_wrongly(float* y, const float* x, int a, int b, int c, int d) {
  if (const int i = INDEX; i < a * b * c * d)
    y[i] = x[((i / (b * c * d) * b + i / d % b) * c + i / (b * d) % c) * d + i % d];
}

__global__ void flagged(float* y, int* any, const float* x, int n) {
  if (const int i = INDEX; i < n) y[i] = x[i];
  if (threadIdx.x == 0 && *any == 0) *any = 1;
  __threadfence();
}
__global__ void flagged_without_fence(float* y, int* any, const float* x, int n) {
  if (const int i = INDEX; i < n) y[i] = x[i];
  if (threadIdx.x == 0 && *any == 0) *any = 1;
}

__global__ void twice_in_small_blocks(float* y, const float* x, int n) {
  if (const int i = INDEX; i < n) y[i] = 2 * x[blockIdx.x * blockDim.x + threadIdx.x % 64];
}

__global__ void total(int* sum, const int* x, int n) {
  if (const int i = INDEX; i < n) atomicAdd(sum, x[i]);
}
__global__ void total_with_tail_in_each_block(int* sum, const int* x, int n) {
  for (int i = INDEX; i < n / 2; i += gridDim.x * blockDim.x)
    atomicAdd(sum, x[2 * i] + x[2 * i + 1]);
  if (threadIdx.x < n % 2) atomicAdd(sum, x[n - 1]);
}

template <bool takes_step_from_x>
__device__ void negate_image(int* y, const int* x, int rows, int cols) {
  const int step = takes_step_from_x ? gridDim.x * blockDim.x : gridDim.y * blockDim.y;
  for (int r = blockIdx.y * blockDim.y + threadIdx.y; r < rows; r += step)
    for (int c = INDEX; c < cols; c += gridDim.x * blockDim.x) y[r * cols + c] = -x[r * cols + c];
}
__global__ void negate(int* y, const int* x, int rows, int cols) {
  negate_image<false>(y, x, rows, cols);
}
__global__ void negate_with_wrong_step(int* y, const int* x, int rows, int cols) {
  negate_image<true>(y, x, rows, cols);
}

__global__ void announced(float* y, int* ready, const float* x, int n) {
  if (INDEX == 0) *ready = 1;
  if (const int i = INDEX; i < n) y[i] = x[i];
}
__global__ void announced_to_other_blocks(float* y, int* ready, const float* x, int n) {
  if (INDEX == 0) *ready = 1;
  __syncthreads();
  if (const int i = INDEX; i < n) y[i] = *ready ? x[i] : 0;
}
