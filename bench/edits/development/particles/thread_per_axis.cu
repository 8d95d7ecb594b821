struct Particle {
  float x, y, vx, vy;
};

struct World {
  float dt, gravity, floor;
  int count;
};

__global__ void advance(Particle* particles, World world) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread >= 2 * world.count) return;
  Particle& p = particles[thread / 2];
  if (thread % 2 == 0) {
    p.x += p.vx * world.dt;
  } else {
    float vy = p.y < world.floor ? fabsf(p.vy) : p.vy;
    p.vy = vy - world.gravity * world.dt;
    p.y += p.vy * world.dt;
  }
}
