// Both sizes are multiples of 16.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  __shared__ float tile[16][17];
  int r0 = blockIdx.x * 16, c0 = blockIdx.y * 16;
  tile[threadIdx.y][threadIdx.x] = in[(r0 + threadIdx.y) * cols + c0 + threadIdx.x];
  __syncthreads();
  out[(c0 + threadIdx.y) * rows + r0 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
