# shellcheck shell=bash
# For ./dev: tries the wheel as a new user would, in a Debian that has Python and nothing else.

bare_install() {
  local root=build/bare wheels=(build/kernel_workbench-*.whl)
  if ((EUID != 0)) || [[ ! -f ${wheels[0]} ]]; then
    echo "dev: run ./dev package first, and then this as root" >&2
    return 2
  fi
  apt_install debootstrap
  install_cuda_tools
  [[ -x $root/usr/bin/python3 ]] ||
    debootstrap --variant=minbase --include=python3-venv bookworm $root >/dev/null
  rm -rf $root/root $root/wheels/kernel_workbench-*
  cp -r tests/install $root/root
  # Fetched out here, where pip knows the way to the index.
  python3 -m pip download --quiet --python-version 3.11 --only-binary :all: --dest $root/wheels \
    "${wheels[0]}[cuda]" triton pytest
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:.tools/nvidia/cu13/bin \
    nvcc -cudart shared -arch=sm_90 -o $root/root/program tests/install/scale.cu
  unshare --pid --fork --mount-proc=$root/proc \
    env -i HOME=/root PATH=/usr/bin:/bin "$(type -P chroot)" $root bash /root/try.sh
}
