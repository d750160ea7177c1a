#!/bin/sh
# Runs the Slurm line of docs/targets.md on a private Slurm of one node, and stops that again.
#
#     slurm.sh FOLDER
#
# FOLDER is a split with a target whose tool is on the PATH. It needs root, and Debian's slurmctld, slurmd,
# slurm-client, munge and iproute2. Slurm lives in namespaces of its own, with no network but loopback.
set -eu
if [ "$$" != 1 ]; then
  exec unshare --kill-child --net --uts --pid --fork --mount-proc sh "$0" "$@" # all that it starts ends with it
fi
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the resolver takes IPv4 to be absent

folder=$(realpath "$1")
manual=$(realpath "$(dirname "$0")/../docs/targets.md")
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
cd "$state"

mungekey --create --keyfile key
munged --force --key-file key --socket "$state/munge" --pid-file munge.pid --log-file munge.log --seed-file seed
export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=one
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$state/munge
SlurmUser=root
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1 RealMemory=16384
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd

# The line is the manual's, but for the folder. It is for 24 segments.
line=$(grep '^sbatch' "$manual" | sed "s|/shared/out|$folder|")
echo "$line"
SBATCH_WAIT=1 sh -c "$line"
echo "$(find . -name 'slurm-*.out' | wc -l) tasks ran, and all succeeded"
