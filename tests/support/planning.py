"""Plan jobs in the test's process, without running Snakemake."""

from dataclasses import dataclass

from kabsa.workflow.api import create_planner
from kabsa.workflow.job import JobSpec, iter_upstream
from kabsa.workflow.steps import Planner


@dataclass
class PlannedJob:
    spec: JobSpec
    planner: Planner

    def __getitem__(self, input_name):
        """Return the jobs that write an input."""
        keys = self.spec.upstream.get(input_name, ())
        return [PlannedJob(self.planner.jobs[key], self.planner) for key in keys]

    @property
    def fingerprint(self):
        return self.spec.fingerprint

    def list_upstream(self):
        return list(iter_upstream([self.spec.key], self.planner.jobs.get))


def plan(name, **overrides):
    planner = create_planner(overrides)
    return PlannedJob(planner.plan_target(name), planner)
