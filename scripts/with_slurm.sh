#!/usr/bin/env bash
# Runs a command beside a real Slurm of one node: scripts/with_slurm.sh workbench run ... --slurm 2
# The cluster has a loopback network of its own, so it needs no keys, and it ends with the command.
# Exits with 77 where it cannot be tried.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
isolate=(unshare --net --uts --pid --fork --kill-child --mount-proc)

if [[ ${1:-} != --isolated ]]; then
  for program in slurmctld slurmd sbatch ip; do
    command -v $program >/dev/null && continue
    echo "needs $program: apt-get install slurmctld slurmd slurm-client iproute2" >&2
    exit 77
  done
  if ((EUID != 0)) || ! "${isolate[@]}" true; then
    echo "needs root, and leave to make namespaces" >&2
    exit 77
  fi
  exec "${isolate[@]}" "$0" --isolated "$@"
fi
shift

state=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$state" 2>/dev/null || true' EXIT
hostname localhost
ip link set lo up
# Without a second address, getaddrinfo takes IPv4 to be switched off.
ip address add 127.0.0.2/8 dev lo
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$state
SlurmdSpoolDir=$state
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=localhost Default=YES
END
slurmctld -D >"$state/slurmctld.log" 2>&1 &
slurmd -D >"$state/slurmd.log" 2>&1 &
until [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; do
  if ((SECONDS > 60)); then
    echo "Slurm did not start:" >&2
    tail "$state"/*.log >&2
    exit 3
  fi
  sleep 0.1
done
"$@"
