"""From raw files to results/{model}_{dataset}[_{variant}].json. See docs/workflow.md."""

import gc
import os
import shlex
import sys
from pathlib import Path

gc.freeze()  # collections over Snakemake's imports would add a quarter to a run with nothing to do

# A checkout's code takes precedence over an installed copy, here and in the jobs.
checkout = Path(workflow.basedir, "pipeline")
if checkout.is_dir():
    sys.path.insert(0, str(checkout))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(checkout), os.environ.get("PYTHONPATH")])
    )

from kabsa.workflow.dag import Dag

# kabsa/workflow/steps.py documents the options of depend_on and declare_step.
dag = Dag(workflow)
depend_on, declare_step = dag.depend_on, dag.declare_step
JOB = shlex.quote(sys.executable) + " -P -m kabsa.workflow.job {threads} {log:q} {params.step:q}"


wildcard_constraints:
    key="[^/]+",


# On a cluster, these run on the login node: they need the network, or are quick.
localrules:
    download,
    encoder,
    read,
    check_splits,
    lexicon,
    publish,
    study,


include: "workflow/rules/download.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/knowledge.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/parser.smk"
include: "workflow/rules/shards.smk"


dag.load(config)


rule all:
    input:
        expand("results/{target}.json", target=dag.targets),
    default_target: True


onstart:
    dag.export_keys()


onerror:
    dag.report_errors()
