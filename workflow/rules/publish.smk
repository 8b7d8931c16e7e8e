from kabsa.config.params import TARGET_PREFIXES


def is_refit(context):
    return context.settings.train.refit and context.target.has_dev


def trains_embeddings(context):
    return context.target.builds_knowledge and "knowledge" in context.target.features


def get_seed_contexts(context):
    seeds = context.settings.train.seeds
    return [context.copy(seed=seed, is_refit=is_refit(context)) for seed in seeds]


rule publish:
    """The result, the predictions and models/{target}/.

    `update` keeps the last good outputs if the job fails. The model directory is not an output,
    since Snakemake would copy it for that; the stamp covers it instead.
    """
    input:
        stamp=dag.depend_on_stamp(),
        models=depend_on(rules.train.output.model, expand=get_seed_contexts),
        summaries=depend_on(rules.train.output.summary, expand=get_seed_contexts),
        validation_run=depend_on(
            rules.train.output.summary, expand=get_validation_context, when=is_refit
        ),
        extra=depend_on(
            rules.read.output.cleaning, expand=lambda c: c.copy(is_extra=True), when="target.extra"
        ),
        scores=depend_on(
            rules.score.output.scores, expand=get_seed_contexts, when="target.has_test"
        ),
        seed_predictions=depend_on(
            rules.score.output.predictions, expand=get_seed_contexts, when="target.has_test"
        ),
        checks=depend_on(rules.check_splits.output.checks),
        cleaning=depend_on(rules.read.output.cleaning),
        parse_counts=depend_on(rules.parse.output.counts, expand=get_part_contexts),
        revision=depend_on(rules.encoder.output.revision),
        embedding=depend_on(rules.embed.output.scores, when=trains_embeddings),
        coverage=depend_on(rules.coverage.output.coverage, when="target.builds_knowledge"),
    output:
        result=update("results/{target}.json"),
        predictions=update("results/{target}.predictions.jsonl"),
        metrics=update("results/{target}.metrics.json"),
    wildcard_constraints:
        target=f"(?!parser[.]|(?:{'|'.join(TARGET_PREFIXES)})_)[^/.]+",
    log:
        "logs/publish/{target}.log",
    params:
        step=declare_step(
            "kabsa.training.publish:publish_result",
            resolve=lambda c: c.copy(target_name=c.name),
            arguments={
                "model_directory": lambda c: f"models/{c.name}",
                "changes": "target.changes",
                "warnings": "target.warnings",
            },
            describes_target=True,
        ),
    shell:
        JOB
