struct Options {
  float lr, momentum, weight_decay;
};

__global__ void sgd_step(float* weights, float* velocity, const float* grad, size_t n,
                         Options opt) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < n) {
    float g = grad[i] + opt.weight_decay * weights[i];
    float v = opt.momentum * velocity[i] + g;
    velocity[i] = v;
    weights[i] -= opt.lr * v;
  }
}
