"""The plots and HTML pages of one result, for Snakemake's report."""
