struct Particle {
  float x, y, vx, vy;
};

struct World {
  float dt, gravity, floor;
  int count;
};

__global__ void advance(Particle* particles, World world) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= world.count) return;
  Particle p = particles[i];
  if (p.y < world.floor) p.vy = fabsf(p.vy);
  p.vy -= world.gravity * world.dt;
  p.x += p.vx * world.dt;
  p.y += p.vy * world.dt;
  particles[i] = p;
}
