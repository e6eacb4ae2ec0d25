// Breaks every rule of check_kernels.awk, to show that each check can fail.
__global__ void faulty(float* data, const long long* order, int rounds) {
  constexpr int count = 140;
  __shared__ float shared[32];
  float indexed[count];
  float live[count];
#pragma unroll
  for (int i = 0; i < count; ++i) indexed[i] = live[i] = data[i * 64 + threadIdx.x];
  for (int round = 0; round < rounds; ++round) {
    shared[threadIdx.x] = indexed[order[round] / order[0]];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < count; ++i) live[i] = live[i] * shared[round] + live[(i + 1) % count];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) data[i * 64 + threadIdx.x] = live[i];
}
