constexpr int TILE = 16, INNER = TILE - 2;

// A block loads 16 x 16 points and updates the inner 14 x 14.
__global__ void heat_step(float* next, const float* u, int nx, int ny, float k) {
  __shared__ float s[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int i = blockIdx.x * INNER + x, j = blockIdx.y * INNER + y;
  if (i < nx && j < ny) s[y][x] = u[j * nx + i];
  __syncthreads();
  if (x < 1 || x > INNER || y < 1 || y > INNER || i >= nx - 1 || j >= ny - 1) return;
  next[j * nx + i] =
      s[y][x] + k * (s[y][x - 1] + s[y][x + 1] + s[y - 1][x] + s[y + 1][x] - 4.0f * s[y][x]);
}
