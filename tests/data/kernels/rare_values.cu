// Edits that are wrong for one value of 16 adjacent bits of an input, and for no other.

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNELS(name, is_bad)                                                         \
  extern "C" __global__ void name(const unsigned* in, unsigned* out) {                \
    const unsigned x = in[INDEX];                                                     \
    out[INDEX] = 3 * x + (is_bad);                                                    \
  }                                                                                   \
  extern "C" __global__ void name##_sized(const unsigned* in, unsigned* out, int n) { \
    if (INDEX >= n) return;                                                           \
    const unsigned x = in[INDEX];                                                     \
    out[INDEX] = 3 * x + (is_bad);                                                    \
  }

KERNELS(right, false)
KERNELS(low, (x & 0xffff) == 0x5a3c)
KERNELS(middle, (x >> 7 & 0xffff) == 0xc471)
KERNELS(high, x >> 16 == 0x9e37)
