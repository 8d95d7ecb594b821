#include <cstdint>

// FNV-1a of each fixed-length key, with a final mix.
__global__ void hash_keys(const uint8_t* keys, uint32_t* hashes, uint32_t count, uint32_t key_bytes,
                          uint32_t seed) {
  uint32_t k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= count) return;
  uint32_t h = 2166136261u ^ seed;
  for (uint32_t b = 0; b < key_bytes; b++) h = (h ^ keys[k * key_bytes + b]) * 16777619u;
  hashes[k] = h ^ h >> 15;
}
