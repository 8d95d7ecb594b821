__global__ void adamw(float* __restrict__ params, const float* __restrict__ grads,
                      float* __restrict__ m, float* __restrict__ v, long n, float lr, float beta1,
                      float beta2, float eps, float weight_decay) {
  long stride = (long)gridDim.x * blockDim.x;
  for (long i = (long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    float g = grads[i], p = params[i];
    m[i] = beta1 * m[i] + (1.0f - beta1) * g;
    v[i] = beta2 * v[i] + (1.0f - beta2) * g * g;
    params[i] = p - lr * weight_decay * p - lr * m[i] / (sqrtf(v[i]) + eps);
  }
}
