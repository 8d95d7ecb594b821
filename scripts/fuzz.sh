# shellcheck shell=bash
# Fuzzes the readers of binaries and of PTX with libFuzzer, under the address and
# undefined-behaviour sanitizers. Each corpus, and any input that fails, stay in build/fuzz/TARGET/.

fuzz_seeds_ptx() {
  cp tests/ptx/data/*.ptx tests/cubin/data/*.ptx kernels/{branch,call,mma,warp}/*.ptx "$1"
}

fuzz_seeds_cubin() {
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

# fuzz_target TARGET SECONDS
fuzz_target() {
  local target=$1 folder=build/fuzz/$1 limits=()
  [[ $target == ptx ]] && limits=(-max_len=8192)
  mkdir -p "$folder/corpus"
  "fuzz_seeds_$target" "$folder/corpus"
  clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -Isrc -o "$folder/fuzzer" "tests/$target/fuzz_target.cpp" "src/$target"/*.cpp \
    src/base/fmt.cpp build/libbase.a -lzstd -llz4 -lxxhash -lutf8proc -liberty
  "$folder/fuzzer" "$folder/corpus" -max_total_time="$2" -timeout=10 -malloc_limit_mb=1024 \
    "${limits[@]}" -artifact_prefix="$folder/" -print_final_stats=1
}

# fuzz [SECONDS [cubin|ptx]]
fuzz() {
  local target
  if [[ ! ${2:-ptx} =~ ^(cubin|ptx)$ ]]; then
    echo "dev: '$2' is not a fuzz target: give cubin or ptx" >&2
    return 2
  fi
  build base
  install_cuda_tools
  apt_install clang libclang-rt-dev
  for target in ${2:-cubin ptx}; do
    fuzz_target "$target" "${1:-600}"
  done
}
