struct Options {
  float lr, momentum, weight_decay;
};

__global__ void sgd_step(float* weights, float* velocity, const float* grad, size_t n,
                         Options opt) {
  size_t threads = (size_t)gridDim.x * blockDim.x;
  for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += threads) {
    float w = weights[i];
    float v = fmaf(opt.momentum, velocity[i], fmaf(opt.weight_decay, w, __ldg(grad + i)));
    velocity[i] = v;
    weights[i] = fmaf(-opt.lr, v, w);
  }
}
