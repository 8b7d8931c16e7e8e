from kabsa.config.params import ShardedPrediction
from kabsa.config.registry import MODELS
from kabsa.models.manifest import read_manifest, require_model_class


def get_prediction_name(context):
    return Path(context.name).stem.removeprefix("predictions_")


def read_prediction(context):
    params = context.project.params
    return validate_entry(ShardedPrediction, params, "predictions", get_prediction_name(context))


def validate_prediction(context):
    prediction = read_prediction(context)
    inputs = list(filter(None, (prediction.input, prediction.lexicon, prediction.products)))
    for output in Path("results").glob(f"{Path(context.name).stem}.*"):
        if output.exists() and any(map(output.samefile, inputs)):
            raise KabsaError(f"{output} is an input, and would be overwritten. Move it elsewhere.")
    model = prediction.model.expanduser()
    if model.parent == Path("models") and not model.exists():
        raise KabsaError(
            f"predictions.{get_prediction_name(context)}.model: there is no {model} yet. "
            f"Build results/{model.name}.json first, in a separate command."
        )
    return context


def get_prediction_job(context):
    """An entry of `models` in params.yaml names a custom model's code, as model_class does."""
    prediction, params = read_prediction(context), context.project.params
    model = prediction.model.expanduser()
    manifest = read_manifest(model)
    model_class = prediction.model_class or params.models.get(manifest.model)
    require_model_class(model, manifest, model_class)
    return prediction.model_dump(exclude={"input", "shards"}) | {
        "file": prediction.input,
        "model": model,
        "model_class": model_class,
        "device": params.train.device,
        "precision": params.train.precision,
    }


def get_prediction_plugins(context):
    job = get_prediction_job(context)
    manifest = read_manifest(job["model"])
    backends = manifest.parse.get_backends(manifest.language).values()
    return [job["model_class"] or MODELS[manifest.model], *(PARSERS[name] for name in backends)]


rule predict_shard:
    """The predictions for one shard of a file that `predictions` declares."""
    output:
        shard_predictions="data/shards/{key}/predictions.jsonl",
    log:
        "logs/predict_shard/{key}.log",
    threads: dag.count_torch_threads
    resources:
        gpu=dag.count_gpus,
    params:
        step=declare_step(
            "kabsa.inference.shards:predict_shard",
            name=lambda c: f"{get_prediction_name(c)}-{c.shard + 1}of{read_prediction(c).shards}",
            arguments={
                "job": get_prediction_job,
                "shard": "shard",
                "shards": lambda c: read_prediction(c).shards,
            },
            plugins=get_prediction_plugins,
        ),
    shell:
        JOB


rule join_shards:
    """results/predictions_{name}.csv, or another format that `kabsa predict` writes."""
    input:
        stamp=dag.depend_on_stamp(),
        shard_predictions=depend_on(
            rules.predict_shard.output.shard_predictions,
            expand=lambda c: [c.copy(shard=shard) for shard in range(read_prediction(c).shards)],
        ),
    output:
        predictions=update("results/{target}"),
        result=update("results/{target}.json"),
    wildcard_constraints:
        target=r"predictions_[^/.]+\.(?:csv|tsv|xlsx|jsonl|parquet)",
    log:
        "logs/join_shards/{target}.log",
    params:
        step=declare_step(
            "kabsa.inference.shards:join_shards",
            resolve=validate_prediction,
            arguments={"job": get_prediction_job},
        ),
    shell:
        JOB
