// C = A B, row-major. A block makes a BM x BN tile of C, BK terms at a time, and a thread TM x TN
// of it. The sizes are multiples of the tile's, and TM and TN of 4.

constexpr int threads = BM * BN / (TM * TN);

// A thread's rows and columns come in fours that lie far apart, which spreads a warp over the
// banks.
template <int count, int length>
__device__ void load_fours(float (&target)[count], const float* row, int thread) {
#pragma unroll
  for (int i = 0; i < count; i += 4)
    *reinterpret_cast<float4*>(&target[i]) =
        *reinterpret_cast<const float4*>(&row[i * (length / count) + 4 * thread]);
}

extern "C" __global__ void __launch_bounds__(threads)
    gemm(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n,
         int k) {
  __shared__ __align__(16) float a_tile[BK][BM + 4];
  __shared__ __align__(16) float b_tile[BK][BN];
  const int x = threadIdx.x % (BN / TN), y = threadIdx.x / (BN / TN);
  a += blockIdx.y * BM * k;
  b += blockIdx.x * BN;
  c += blockIdx.y * BM * n + blockIdx.x * BN;

  __align__(16) float sums[TM][TN] = {};
  for (int start = 0; start < k; start += BK) {
    for (int i = 4 * threadIdx.x; i < BM * BK; i += 4 * threads) {
      const int row = i / BK, term = i % BK;
      const float4 four = *reinterpret_cast<const float4*>(&a[row * k + start + term]);
      a_tile[term][row] = four.x;
      a_tile[term + 1][row] = four.y;
      a_tile[term + 2][row] = four.z;
      a_tile[term + 3][row] = four.w;
    }
    for (int i = 4 * threadIdx.x; i < BK * BN; i += 4 * threads)
      *reinterpret_cast<float4*>(&b_tile[i / BN][i % BN]) =
          *reinterpret_cast<const float4*>(&b[(start + i / BN) * n + i % BN]);
    __syncthreads();
#pragma unroll
    for (int term = 0; term < BK; ++term) {
      __align__(16) float left[TM], right[TN];
      load_fours<TM, BM>(left, a_tile[term], y);
      load_fours<TN, BN>(right, b_tile[term], x);
#pragma unroll
      for (int i = 0; i < TM; ++i)
#pragma unroll
        for (int j = 0; j < TN; ++j) sums[i][j] += left[i] * right[j];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < TM; ++i)
#pragma unroll
    for (int j = 0; j < TN; j += 4) {
      const int row = i / 4 * 4 * (BM / TM) + 4 * y + i % 4, column = j * (BN / TN) + 4 * x;
      *reinterpret_cast<float4*>(&c[row * n + column]) = *reinterpret_cast<float4*>(&sums[i][j]);
    }
}
