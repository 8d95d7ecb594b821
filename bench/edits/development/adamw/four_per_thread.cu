constexpr int ILP = 4;

__global__ void adamw(float* params, const float* grads, float* m, float* v, long n, float lr,
                      float beta1, float beta2, float eps, float weight_decay) {
  long base = (long)blockIdx.x * blockDim.x * ILP + threadIdx.x;
#pragma unroll
  for (int k = 0; k < ILP; k++) {
    long i = base + k * blockDim.x;
    if (i >= n) break;
    float g = grads[i];
    float mi = m[i] = beta1 * m[i] + (1.0f - beta1) * g;
    float vi = v[i] = beta2 * v[i] + (1.0f - beta2) * g * g;
    params[i] -= lr * (mi / (sqrtf(vi) + eps) + weight_decay * params[i]);
  }
}
