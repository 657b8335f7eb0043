#!/bin/bash
#SBATCH --job-name=lrabstain
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=1G
#SBATCH --time=00:10:00

# The C backend compiles nothing at start-up. Each task takes SLURM_CPUS_PER_TASK threads.
export LRABSTAIN_BACKEND=c
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" python with_mpi.py
