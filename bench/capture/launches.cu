// Launches an empty kernel as often as its argument says.
#include <cstdlib>

__global__ void empty() {}

int main(int, char** words) {
  for (int left = std::atoi(words[1]); left > 0; --left) empty<<<1, 32>>>();
  return cudaDeviceSynchronize();
}
