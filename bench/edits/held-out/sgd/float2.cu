struct Options {
  float lr, momentum, weight_decay;
};

__device__ void update(float& w, float& v, float g, const Options& opt) {
  v = opt.momentum * v + (g + opt.weight_decay * w);
  w -= opt.lr * v;
}

__global__ void sgd_step(float* weights, float* velocity, const float* grad, size_t n,
                         Options opt) {
  size_t i = 2 * (blockIdx.x * (size_t)blockDim.x + threadIdx.x);
  if (i + 1 < n) {
    float2 w = *(float2*)(weights + i), v = *(float2*)(velocity + i);
    float2 g = *(const float2*)(grad + i);
    update(w.x, v.x, g.x, opt);
    update(w.y, v.y, g.y, opt);
    *(float2*)(weights + i) = w;
    *(float2*)(velocity + i) = v;
  } else if (i < n) {
    update(weights[i], velocity[i], grad[i], opt);
  }
}
