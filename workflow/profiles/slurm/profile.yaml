# snakemake --profile workflow/profiles/slurm. See docs/scale.md.
# Not --workflow-profile, which would replace profiles/default.

executor: slurm
jobs: 32
local-cores: 2      # for the steps that stay on the login node
latency-wait: 60    # seconds for a shared file system to show a file
keep-going: true
retries: 1          # with twice the memory. Training resumes after its last finished epoch

# A runtime is in minutes. A job starts as many threads as it has cpus_per_task, which, unlike
# set-threads, Snakemake does not cut down to the login node's cores.
default-resources:
  mem_mb: 4000 * attempt
  runtime: 30
  disk_mb: 1000     # Slurm ignores it. Left out, Snakemake warns as it sizes the inputs
  # slurm_account: mine
  # slurm_partition: cpu

# The last five rules, and parse with Stanza, ask for one GPU,
# unless their device is cpu or the cluster has no GPU.
# If the GPUs have a partition of their own, add `slurm_partition: gpu` to each.
set-resources:
  parse: {cpus_per_task: 4, mem_mb: 8000 * attempt, runtime: 240}
  embed: {cpus_per_task: 4, mem_mb: 8000 * attempt, runtime: 60}
  score_parser: {cpus_per_task: 4}
  join_shards: {runtime: 120}
  plots: {mem_mb: 6000 * attempt}
  cost: {cpus_per_task: 4, mem_mb: 12000 * attempt, runtime: 120}
  train: {cpus_per_task: 4, mem_mb: 12000 * attempt, runtime: 240}
  train_parser: {cpus_per_task: 4, mem_mb: 8000 * attempt, runtime: 240}
  score: {cpus_per_task: 4, mem_mb: 6000 * attempt}
  predict_shard: {cpus_per_task: 4, mem_mb: 6000 * attempt, runtime: 240}
