from kabsa.config.settings import ReaderOptions, TrainingConfig

EXTRA_SEED = 0  # all seeds start from one run over corpus.extra

# The rule `cost` reads these too.
TRAINING_INPUTS = dict(
    records=depend_on(rules.read.output.records),
    examples=depend_on(rules.cache.output.examples),
    table=depend_on(rules.align.output.table, when="target.builds_knowledge"),
    knowledge=depend_on(rules.align.output.knowledge, when="target.builds_knowledge"),
    opinions=depend_on_lexicon("target.hidden_words"),
    tokenizer=depend_on(rules.encoder.output.tokenizer),
    revision=depend_on(rules.encoder.output.revision),
)


def get_training_arguments(context):
    target, settings = context.target, context.settings
    return {
        "name": target.model,
        "model_class": target.custom_class,
        "settings": target.model_settings,
        "language": settings.language,
        "parse": target.parse_settings,
        "features": settings.features,
        "encoder": settings.encoder,
        "training": {name: getattr(settings.train, name) for name in TrainingConfig.model_fields},
        "seed": context.seed,
        "whole_reviews": target.whole_reviews,
        "clean": target.cleans_text,
        "products": (
            target.data.reader_options if "attributes" in target.features else ReaderOptions()
        ),
    }


def get_run_name(context):
    return f"{context.target.model}-{context.target.dataset}-seed{context.seed}"


def get_validation_context(context):
    """Before a refit on train and dev, the first seed trains with dev held out."""
    return context.copy(seed=context.settings.train.seeds[0], is_refit=False)


rule train:
    """One model with one seed. A rerun resumes after the last finished epoch."""
    input:
        **TRAINING_INPUTS,
        start=depend_on(
            lambda c: rules.train.output.model,
            expand=lambda c: c.copy(is_extra=True, seed=EXTRA_SEED, is_refit=False),
            when="target.extra",
        ),
        validation_run=depend_on(
            lambda c: rules.train.output.summary, expand=get_validation_context, when="is_refit"
        ),
        checks=depend_on(
            rules.check_splits.output.checks, when=lambda c: not c.is_extra, is_gate=True
        ),
        coverage=depend_on(
            rules.coverage.output.coverage,
            when=lambda c: c.target.builds_knowledge and not c.is_extra,
            is_gate=True,
        ),
    output:
        model=directory("data/runs/{key}/model"),
        summary="data/runs/{key}/summary.json",
    log:
        "logs/train/{key}.log",
    threads: dag.count_torch_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.training.train:train_model",
            name=get_run_name,
            arguments=get_training_arguments,
            plugins=lambda c: [c.target.model_class],
        ),
    shell:
        JOB


rule score:
    """The saved model's predictions on the test split."""
    input:
        model=depend_on(rules.train.output.model),
        records=depend_on(rules.read.output.records, expand=get_test_context),
        examples=depend_on(rules.cache.output.examples, expand=get_test_context),
    output:
        predictions="data/scores/{key}/predictions.jsonl",
        scores="data/scores/{key}/scores.json",
    log:
        "logs/score/{key}.log",
    threads: dag.count_torch_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.training.evaluation:score_model",
            name=get_run_name,
            arguments={
                "seed": "seed",
                "device": "settings.train.device",
                "precision": "settings.train.precision",
                "model_class": "target.custom_class",
            },
            plugins=lambda c: [c.target.model_class],
        ),
    shell:
        JOB
