"""Tools for the researcher: studies, paired comparisons, tables and plots."""
