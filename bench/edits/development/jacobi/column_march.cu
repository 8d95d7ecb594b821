__global__ void heat_step(float* next, const float* u, int nx, int ny, float k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i >= nx - 1 || ny < 3) return;
  float above = u[i], here = u[nx + i];
  for (int j = 1; j < ny - 1; j++) {
    int p = j * nx + i;
    float below = u[p + nx];
    next[p] = here + k * (u[p - 1] + u[p + 1] + above + below - 4.0f * here);
    above = here;
    here = below;
  }
}
