#include <cstdint>

__global__ void hash_keys(const uint8_t* keys, uint32_t* hashes, uint32_t count, uint32_t key_bytes,
                          uint32_t seed) {
  uint32_t k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= count) return;
  const uint8_t* key = keys + k * key_bytes;
  uint32_t h = 2166136261u ^ seed, b = 0;
  if (reinterpret_cast<uintptr_t>(key) % 4 == 0) {
    for (; b + 4 <= key_bytes; b += 4) {
      uint32_t word = *reinterpret_cast<const uint32_t*>(key + b);
      for (int shift = 0; shift < 32; shift += 8) h = (h ^ (word >> shift & 0xff)) * 16777619u;
    }
  }
  for (; b < key_bytes; b++) h = (h ^ key[b]) * 16777619u;
  hashes[k] = h ^ h >> 15;
}
