# shellcheck shell=bash
# Fuzzes the readers of binaries with libFuzzer, under the address and undefined-behaviour
# sanitizers. The corpus, and any input that fails, stay in build/fuzz/.

fuzz_seeds() {
  local corpus=$1 data=tests/cubin/data mode arch
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:$PWD/.tools/nvidia/cu13/bin
  nvcc -cubin -arch=sm_90 -o "$corpus/module.cubin" $data/module.cu
  nvcc -cubin -lineinfo -arch=sm_90 -o "$corpus/lines.cubin" $data/module.cu
  nvcc -dc -arch=sm_80 -o "$corpus/module.o" $data/module.cu
  ar rc "$corpus/module.a" "$corpus/module.o"
  for mode in none speed size; do
    nvcc -fatbin -arch=sm_90 --compress-mode=$mode -Xfatbin -compress-all \
      -o "$corpus/$mode.fatbin" $data/rare_attributes_sm90.ptx
  done
  for arch in sm_75 sm_120; do
    ptxas -arch=$arch -w -o "$corpus/$arch.cubin" $data/rare_attributes.ptx
  done
}

# fuzz [SECONDS]
fuzz() {
  local folder=build/fuzz
  build base
  install_cuda_tools
  apt_install clang libclang-rt-dev
  mkdir -p $folder/corpus
  fuzz_seeds $folder/corpus
  clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -Isrc -o $folder/fuzzer tests/cubin/fuzz_target.cpp src/cubin/*.cpp \
    src/base/fmt.cpp build/libbase.a -lzstd -llz4 -lxxhash -liberty
  $folder/fuzzer $folder/corpus -max_total_time="${1:-600}" -timeout=10 -malloc_limit_mb=1024 \
    -artifact_prefix=$folder/ -print_final_stats=1
}
