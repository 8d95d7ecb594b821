# shellcheck shell=bash
# Installs what ./dev needs: libraries from apt, and NVIDIA's programs into .tools/.

build_packages=(
  g++ cmake ninja-build libcli11-dev libfmt-dev libtomlplusplus-dev liblua5.4-dev libzstd-dev
  libiberty-dev liblz4-dev libxxhash-dev libutf8proc-dev rapidjson-dev libstb-dev libgtest-dev libgmock-dev librapidcheck-dev
)
test_packages=(git python3)
python_packages=(pytest==8.4.2 numpy==2.2.6 ml_dtypes==0.5.3 triton==3.6.0 torch==2.10.0)
lint_packages=(git clang-format clang-tidy shellcheck)

apt_install() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: no apt here, so these must be installed already: $*" >&2
    return
  fi
  local installed sudo=()
  installed=$(dpkg-query -W -f='${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
  ((installed >= $#)) && return
  ((EUID == 0)) || sudo=(sudo)
  echo "dev: installing $*" >&2
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# pip_install FOLDER PACKAGE...
pip_install() {
  local folder=$1
  shift
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip ca-certificates
  echo "dev: installing $* into $folder" >&2
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
    --upgrade --target "$folder" "$@"
}

# Looks where the binary looks; see src/base/cuda_tools.hpp.
has_cuda_file() {
  local root
  for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda .tools/nvidia/cu13; do
    [[ -n $root ]] && compgen -G "$root/$1" >/dev/null && return
  done
  return 1
}

# pip_install_pinned FOLDER NAME...: at the versions that pyproject.toml gives.
pip_install_pinned() {
  local name pins=()
  for name in "${@:2}"; do pins+=("$(grep -om1 "$name==[0-9.]*" pyproject.toml)"); done
  pip_install "$1" --no-deps "${pins[@]}"
}

# The libraries in runtime/ are built against these, so that the compiler checks each signature.
install_cuda_headers() {
  [[ -f .tools/headers/13/nvidia/cu13/include/cupti.h ]] ||
    pip_install_pinned .tools/headers/13 nvidia-cuda-{runtime,crt,cupti}
  [[ -f .tools/headers/12/nvidia/cuda_nvcc/include/crt/host_defines.h ]] ||
    pip_install_pinned .tools/headers/12 nvidia-cuda-{runtime,nvcc}-cu12
}

install_build_packages() {
  apt_install "${build_packages[@]}"
  install_cuda_headers
}

install_cuda_tools() {
  local wheels=()
  # The tests hold us to what cuobjdump and nvdisasm 13.2 print, whichever toolkit is installed.
  if [[ ! -x .tools/nvidia/cu13/bin/nvdisasm || ! -x .tools/nvidia/cu13/bin/cuobjdump ]] ||
    ! has_cuda_file bin/nvcc || ! has_cuda_file 'lib*/libnvrtc.so*'; then
    wheels=(nvidia-cuda-{nvdisasm,cuobjdump})
    if ! has_cuda_file bin/nvcc || ! has_cuda_file 'lib*/libnvrtc.so*'; then
      wheels+=(nvidia-nvvm nvidia-cuda-{nvcc,crt,nvrtc,runtime,cccl})
    fi
    pip_install_pinned .tools "${wheels[@]}"
  fi
}

find_conda() {
  type -P micromamba || type -P mamba || type -P conda
}

# conda_create FOLDER PACKAGE...
conda_create() {
  echo "dev: installing ${*:2} into $1" >&2
  "$(find_conda)" create --quiet --yes --prefix "$(realpath -m "$1")" --override-channels \
    --channel conda-forge "${@:2}"
}

# The Python of the tests. conda-forge's PyTorch takes 0.2 GB, and PyPI's brings 4 GB of CUDA.
install_python() {
  local stamp=.tools/python/installed
  [[ -f $stamp && $(<$stamp) == "${python_packages[*]}" ]] && return
  rm -rf .tools/python
  if find_conda >/dev/null; then
    conda_create .tools/python python=3.12 pip numpy=2.2.6 'pytorch=2.10.0=cpu_generic*'
  else
    apt_install python3-venv
    python3 -m venv .tools/python
  fi
  .tools/python/bin/python -m pip install --quiet --disable-pip-version-check \
    --root-user-action=ignore "${python_packages[@]}"
  echo "${python_packages[*]}" >$stamp
}

install_test_tools() {
  apt_install "${test_packages[@]}"
  install_cuda_tools
  install_python
  # Ubuntu has Chromium only as a snap.
  command -v chromium chromium-headless-shell >/dev/null || apt_install chromium-headless-shell ||
    echo "dev: no browser, so the report's test is skipped" >&2
  [[ -x .tools/13.5/nvidia/cu13/bin/cuobjdump ]] ||
    pip_install .tools/13.5 --no-deps nvidia-cuda-nvcc==13.5.37 nvidia-cuda-cuobjdump==13.5.76
}

install_package_tools() {
  apt_install dpkg-dev
  [[ -x .tools/package/bin/auditwheel ]] ||
    pip_install .tools/package build==1.3.0 scikit-build-core==1.2.1 auditwheel==6.8.2 patchelf==0.17.2.4
  [[ -x .tools/glibc-2.28/bin/x86_64-conda-linux-gnu-g++ ]] && return
  if ! find_conda >/dev/null; then
    echo "dev: packages are built with conda-forge's g++; install micromamba, mamba or conda" >&2
    return 2
  fi
  conda_create .tools/glibc-2.28 gxx_impl_linux-64=12 sysroot_linux-64=2.28
}

install_lint_tools() {
  apt_install "${lint_packages[@]}"
  [[ -x .tools/lint/bin/ruff ]] || pip_install .tools/lint ruff==0.8.4 mypy==1.14.0
}
