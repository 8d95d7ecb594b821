#include <cstdint>

__global__ void hash_keys(const uint8_t* keys, uint32_t* hashes, uint32_t count, uint32_t key_bytes,
                          uint32_t seed) {
  for (uint32_t k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x) {
    const uint8_t* key = keys + (size_t)k * key_bytes;
    uint32_t h = 0x811c9dc5u ^ seed;
    for (const uint8_t* p = key; p < key + key_bytes; p++) {
      h ^= *p;
      h += (h << 1) + (h << 4) + (h << 7) + (h << 8) + (h << 24);
    }
    hashes[k] = h ^ h >> 15;
  }
}
