// C is a multiple of 4.
__global__ void encoder_forward(float* out, const int* tokens, const float* wte, const float* wpe,
                                int B, int T, int C) {
  int idx = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (idx >= B * T * C) return;
  int bt = idx / C, c = idx % C;
  float4 w = *reinterpret_cast<const float4*>(wte + tokens[bt] * C + c);
  float4 p = *reinterpret_cast<const float4*>(wpe + bt % T * C + c);
  *reinterpret_cast<float4*>(out + idx) = make_float4(w.x + p.x, w.y + p.y, w.z + p.z, w.w + p.w);
}
