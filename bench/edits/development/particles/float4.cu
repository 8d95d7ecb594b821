struct Particle {
  float x, y, vx, vy;
};

struct World {
  float dt, gravity, floor;
  int count;
};

__global__ void advance(Particle* particles, World world) {
  float4* packed = reinterpret_cast<float4*>(particles);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < world.count;
       i += gridDim.x * blockDim.x) {
    float4 p = packed[i];
    float vy = (p.y < world.floor ? fabsf(p.w) : p.w) - world.gravity * world.dt;
    packed[i] = make_float4(p.x + p.z * world.dt, p.y + vy * world.dt, p.z, vy);
  }
}
