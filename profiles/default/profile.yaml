# Snakemake applies this profile by itself, because it lies beside the Snakefile.

# A path's fingerprint already says whether a step must rerun.
rerun-triggers: mtime
# Outputs appear whole or not at all, so one that a killed run left behind is good.
ignore-incomplete: true
