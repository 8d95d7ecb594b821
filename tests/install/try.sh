#!/usr/bin/env bash
# What `./dev bare-install` runs inside its Debian. No environment is activated.
set -eux
cd
if type -P gcc g++ cc; then exit 1; fi
python3 -m venv 'my [env]'
bin="$PWD/my [env]/bin"
"$bin/pip" install --quiet --no-index --find-links /wheels 'kernel-workbench[cuda]' triton pytest

"$bin/workbench" doctor
"$bin/workbench" run scale.cu
"$bin/workbench" run scale.toml
"$bin/workbench" run scale.toml -D LAST=n | grep 'scale.cu:[0-9]*: .*factor'
"$bin/workbench" kdiff scale.cu --compare 'ptxas -O0' | grep 'scale.*different'
"$bin/workbench" exec -- ./program
"$bin/pytest" -v
echo 'bare-install: passed'
