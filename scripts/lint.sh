# shellcheck shell=bash
# Formatting and static checks for ./dev.

# project_files GLOB...: the files that git tracks or would track, each ended by NUL.
project_files() {
  local file
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -rd '' file; do
    [[ -f $file ]] && printf '%s\0' "$file"
  done
  return 0
}

# clang-tidy takes seconds a file, so a pass is remembered under the hash of all that it read of ours.
tidy() {
  local file=$1 passes=${XDG_CACHE_HOME:-$HOME/.cache}/workbench/lint key
  key=$({
    clang-tidy --version
    g++ -MM -MG -nostdinc -Isrc -Itests -Iruntime "$file" | grep -oE '(src|tests|bench|runtime)/[^ ]+' |
      xargs cat .clang-tidy
  } | sha256sum | cut -c1-40)
  [[ -e $passes/$key ]] && return
  clang-tidy -p build/lint --quiet --extra-arg=-Wno-unknown-warning-option "$file" \
    2> >(grep -v ' generated\.$' >&2) || return 1
  mkdir -p "$passes" && touch "$passes/$key"
}
export -f tidy

format() {
  install_lint_tools
  project_files '*.cpp' '*.hpp' '*.cu' | xargs -0 clang-format -i
  project_files '*.py' | xargs -0r .tools/lint/bin/ruff format --quiet
}

lint() {
  install_lint_tools
  install_build_packages
  install_python
  # clang-tidy cannot read the headers that g++ precompiles.
  cmake -S . -B build/lint -G Ninja -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING >/dev/null
  project_files '*.cpp' '*.hpp' '*.cu' | xargs -0 clang-format --dry-run --Werror
  project_files dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
  project_files '*.py' | xargs -0r .tools/lint/bin/ruff format --quiet --check
  project_files '*.py' | xargs -0r .tools/lint/bin/ruff check --quiet
  local mypy=(env PYTHONPATH=.tools/lint python3 -m mypy)
  project_files '*.py' ':!tests' ':!python' | xargs -0r "${mypy[@]}" --strict --ignore-missing-imports
  "${mypy[@]}" --strict --python-executable .tools/python/bin/python python
  project_files "${@:-*.cpp}" | { grep -z '\.cpp$' || true; } |
    xargs -0r -n1 -P "$(nproc)" bash -c 'tidy "$@"' tidy
  echo "lint: clean"
}
