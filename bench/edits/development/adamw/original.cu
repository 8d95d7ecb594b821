__global__ void adamw(float* params, const float* grads, float* m, float* v, long n, float lr,
                      float beta1, float beta2, float eps, float weight_decay) {
  long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float g = grads[i];
  float mi = beta1 * m[i] + (1.0f - beta1) * g;
  float vi = beta2 * v[i] + (1.0f - beta2) * g * g;
  m[i] = mi;
  v[i] = vi;
  params[i] -= lr * (mi / (sqrtf(vi) + eps) + weight_decay * params[i]);
}
