// One step of the heat equation. The boundary is left as it is.
__global__ void heat_step(float* next, const float* u, int nx, int ny, float k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || i >= nx - 1 || j < 1 || j >= ny - 1) return;
  int p = j * nx + i;
  next[p] = u[p] + k * (u[p - 1] + u[p + 1] + u[p - nx] + u[p + nx] - 4.0f * u[p]);
}
