// Divides each row by its sum, in the way that the first argument chooses. The second is a seed.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int rows = 8, columns = 96;

__constant__ float gain;
__device__ unsigned finished;

// A table of pointers in memory, and a pointer in a struct.
struct Batch {
  int count;
  float** rows;
};

__global__ void by_thread(float* out, const float* in, int width) {
  const int start = threadIdx.x * width;
  float sum = 0;
  for (int i = 0; i < width; ++i) sum += in[start + i];
  for (int i = 0; i < width; ++i) out[start + i] = gain * in[start + i] / sum;
}

__global__ void by_warp(float* out, const float* in, int width, int skipped) {
  const int start = blockIdx.x * width;
  float sum = 0;
  for (int i = threadIdx.x + skipped; i < width; i += 32) sum += in[start + i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  for (int i = threadIdx.x; i < width; i += 32) out[start + i] = gain * in[start + i] / sum;
}

__global__ void add_one(Batch batch) {
  for (int row = 0; row < batch.count; ++row) batch.rows[row][threadIdx.x] += 1;
  atomicAdd(&finished, 1);
}

int main(int count, char** words) {
  const int way = count > 1 ? std::atoi(words[1]) : 1;
  std::srand(count > 2 ? std::atoi(words[2]) : 1);
  std::vector<float> host(rows * columns);
  for (float& value : host) value = 1 + std::rand() % 1000 / 999.0F;
  const size_t bytes = host.size() * sizeof(float);
  const float three = 3;
  float *in, *out, **table;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMalloc(&table, 2 * sizeof(float*));
  float* const starts[] = {out, out + columns};
  cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(table, starts, sizeof starts, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(gain, &three, sizeof three);

  for (int repeat = 0; repeat < 3; ++repeat)
    if (way == 1)
      by_thread<<<1, rows>>>(out, in, columns);
    else
      by_warp<<<rows, 32>>>(out, in, columns, way - 2);

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add_one<<<1, 32, 0, stream>>>({2, table});
  add_one<<<1, 64, 0, stream>>>({1, table});
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(ready, stream);

  unsigned threads = 0;
  cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&threads, finished, sizeof threads);
  std::printf("%.2f %u\n", host[0], threads);
  return cudaGetLastError();
}
