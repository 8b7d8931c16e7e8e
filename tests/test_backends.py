"""The spaCy and Stanza back ends, against the real libraries."""

import hashlib
import json
import shutil
import sys
from argparse import Namespace
from collections import OrderedDict
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
import torch

from kabsa.config.settings import ParseSettings
from kabsa.corpus.records import Record
from kabsa.parsing.parser import Parser
from kabsa.parsing.spacy import Spacy
from kabsa.parsing.stanza import Stanza
from kabsa.parsing.stanza_checkpoint import accept_legacy_checkpoints
from support.backends import (
    CHINESE,
    CHINESE_HEADS,
    ENGLISH,
    ENGLISH_HEADS,
    assert_expected_heads,
    assert_one_tree_per_sentence,
    get_error_message,
    parse_heads,
    require_dependencies,
    write_treebank,
)
from support.server import serve_on_loopback

save_legacy = partial(torch.save, _use_new_zipfile_serialization=False)


@pytest.fixture(scope="module")
def stanza_directory(tmp_path_factory):
    """Each kind of file in a published package, written by Stanza's unmodified save methods."""
    require_dependencies(modules=["stanza"])
    from stanza.models import lemmatizer, parser, tagger
    from stanza.models.common.char_model import CharacterLanguageModel
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
    from stanza.models.common.vocab import CharVocab

    directory = tmp_path_factory.mktemp("stanza")
    torch.manual_seed(0)
    vocab = PretrainedWordVocab(["我", "好"], lower=True)
    Pretrain(vocab=vocab, emb=torch.eye(len(vocab))).save(str(directory / "pretrain.pt"))
    charlm_config = {"char_emb_dim": 4, "char_hidden_dim": 4, "char_num_layers": 1}
    charlm_config |= {"char_dropout": 0, "char_rec_dropout": 0}
    for direction in ("forward", "backward"):
        charlm = CharacterLanguageModel(
            charlm_config, {"char": CharVocab([["我好 \n"]])}, is_forward_lm=direction == "forward"
        )
        charlm.save(str(directory / f"{direction}_charlm.pt"))
    treebank = write_treebank(tmp_path_factory.mktemp("treebank"))
    common_options = f"""
        --shorthand zh-hans_tiny --train_file {treebank} --eval_file {treebank}
        --save_dir {directory} --num_layers 1 --hidden_dim 32 --dropout 0 --lr 0.02 --cpu
    """.split()
    options = f"""
        --lang zh-hans --wordvec_pretrain_file {directory}/pretrain.pt --deep_biaff_hidden_dim 32
        --charlm --charlm_shorthand tiny --charlm_forward_file {directory}/forward_charlm.pt
        --charlm_backward_file {directory}/backward_charlm.pt --word_emb_dim 16 --tag_emb_dim 8
        --transformed_dim 4 --word_dropout 0 --augment_nopunct 0 --optim adam
        --max_steps 50 --eval_interval 50
    """.split()
    with accept_legacy_checkpoints():
        tagger.main([*common_options, *options, "--save_name", "pos.pt"])
        parser.main([*common_options, *options, "--save_name", "depparse.pt", "--no_checkpoint"])
        lemmatizer.main([*common_options, "--num_epoch", "1", "--save_name", "lemma.pt"])
    assert [path.read_bytes()[:2] for path in directory.iterdir()] == [b"\x80\x02"] * 6  # not zip
    return directory


@pytest.fixture(scope="module")
def spacy_en():
    require_dependencies(modules=["spacy", "en_core_web_sm"])
    return Spacy("en")


@pytest.fixture(scope="module")
def spacy_zh():
    require_dependencies(modules=["spacy", "zh_core_web_sm"])
    return Spacy("zh")


@pytest.fixture(scope="module")
def stanza_zh(stanza_directory):
    return Stanza("zh", stanza_directory)


@pytest.mark.parametrize("name", ["spacy_en", "spacy_zh", "stanza_zh"])
def test_simple_sentences_get_expected_heads_across_batches(name, request, monkeypatch):
    assert_expected_heads(request.getfixturevalue(name), name[-2:], monkeypatch)


@pytest.mark.parametrize("name", ["spacy_en", "spacy_zh", "stanza_zh"])
def test_unusual_words_get_one_tree(name, request):
    assert_one_tree_per_sentence(request.getfixturevalue(name))


@pytest.mark.parametrize(("backend", "library"), [(Spacy, "spacy"), (Stanza, "stanza")])
def test_missing_library_names_its_install_command(backend, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    assert get_error_message(backend, "en").endswith(f"pip install {library}")


@pytest.mark.parametrize("backend", [Spacy, Stanza])
def test_directory_without_a_model_is_refused(backend, tmp_path):
    require_dependencies(modules=[backend.__name__.lower()])
    assert str(tmp_path) in get_error_message(backend, "en", tmp_path)


def test_spacy_loads_a_directory(spacy_en):
    assert parse_heads(Spacy("en", spacy_en.nlp.path), ENGLISH) == ENGLISH_HEADS


def test_spacy_vocabulary_does_not_grow(spacy_en):
    initial_size = len(spacy_en.nlp.vocab.strings)
    parse_heads(spacy_en, [[f"unseen{number}"] for number in range(50)])
    assert len(spacy_en.nlp.vocab.strings) == initial_size


def test_spacy_names_the_command_for_a_missing_model():
    require_dependencies(modules=["spacy"])
    message = get_error_message(Spacy, "en", "en_missing")
    assert message.endswith("python -m spacy download en_missing")


def test_spacy_refuses_a_model_of_another_language(spacy_en):
    assert "no parser for the language zh" in get_error_message(Spacy, "zh", "en_core_web_sm")


def test_legacy_checkpoint_round_trips(tmp_path):
    matrix = torch.arange(12.0).view(3, 4)
    tensors = OrderedDict(
        matrix=matrix,
        view=matrix.T[1:, ::2],
        empty=torch.empty(0, 2),
        scalar=torch.tensor(7),
        mask=matrix > 4,
        half=matrix.bfloat16(),
        parameter=torch.nn.Parameter(matrix * 2),
    )
    config = {"words": {"好", "b"}, "blob": b"\x00\xff", "sizes": (1, None, 2.5)}
    load_with_torch = torch.load
    for save in (save_legacy, torch.save):
        save([tensors, config], tmp_path / "model.pt")
        with accept_legacy_checkpoints():
            actual_tensors, actual_config = torch.load(tmp_path / "model.pt", weights_only=True)
        torch.testing.assert_close(actual_tensors, tensors, rtol=0, atol=0)
        assert actual_config == config
    assert torch.load is load_with_torch


def test_truncated_legacy_checkpoint_is_refused_at_every_length(tmp_path):
    path = tmp_path / "model.pt"
    save_legacy({"a": torch.ones(3), "b": torch.ones(2)}, path)
    content = path.read_bytes()
    with accept_legacy_checkpoints():
        for length in range(len(content)):
            path.write_bytes(content[:length])
            with pytest.raises(ValueError, match=r"model\.pt is damaged"):
                torch.load(path)


@pytest.mark.parametrize("name", ["pretrain.pt", "forward_charlm.pt", "depparse.pt"])
def test_stanza_refuses_a_file_with_a_pickled_class(name, stanza_directory, tmp_path):
    directory = shutil.copytree(stanza_directory, tmp_path / "model")
    save_legacy({"config": Namespace()}, directory / name)
    message = get_error_message(Stanza, "zh", directory)
    assert f"{name} is damaged" in message
    assert "argparse.Namespace" in message


def test_stanza_names_a_damaged_file(tmp_path):
    require_dependencies(modules=["stanza"])
    for name in ("pos.pt", "depparse.pt"):
        (tmp_path / name).write_text("damaged")
    assert f"{tmp_path}/pos.pt is damaged" in get_error_message(Stanza, "en", tmp_path)


def test_stanza_follows_the_device(stanza_directory, monkeypatch):
    settings = ParseSettings(dependency="stanza", amr="none", model=stanza_directory, weights=None)
    records = [Record("我喜欢米饭。")]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with Parser("zh", settings, device="cuda") as parser:
        assert "cuda" in get_error_message(parser.complete, records)
    monkeypatch.setattr("stanza.pipeline.core.default_device", lambda: "cuda")
    with Parser("zh", settings, device="cpu") as parser:
        assert parser.complete(records)[0].heads == CHINESE_HEADS[0]
        assert parser.backends["stanza"].pipeline.device == "cpu"


def test_stanza_downloads_only_missing_files(stanza_directory, tmp_path, monkeypatch):
    import stanza

    site = shutil.copytree(stanza_directory, tmp_path / "site")
    (site / "tokenize.pt").write_text("downloaded, but never loaded")
    models = {
        path.stem: {"tiny": {"md5": hashlib.md5(path.read_bytes()).hexdigest()}}
        for path in site.glob("*.pt")
    }
    for name in ("pos", "depparse"):
        models[name]["tiny"]["dependencies"] = [
            {"model": dependency, "package": "tiny"}
            for dependency in ("pretrain", "forward_charlm", "backward_charlm")
        ]
    packages = {"default": dict.fromkeys(("tokenize", "pos", "lemma", "depparse"), "tiny")}
    requested_paths = []

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            requested_paths.append(path)
            name = "index.json" if path.endswith(".json") else f"{path.split('/')[1]}.pt"
            return str(site / name)

    with serve_on_loopback(Handler) as url:
        index = {"url": url + "/{filename}", "zh-hans": {**models, "packages": packages}}
        (site / "index.json").write_text(json.dumps(index))
        options = {"dir": str(tmp_path / "cache"), "resources_url": url}
        monkeypatch.setattr(stanza, "Pipeline", partial(stanza.Pipeline, **options))
        download_models = partial(stanza.pipeline.core.download_models, model_url="default")
        monkeypatch.setattr(stanza.pipeline.core, "download_models", download_models)
        for _ in range(2):
            assert parse_heads(Stanza("zh"), CHINESE) == CHINESE_HEADS
        message = get_error_message(Stanza, "zh", "missing")
    assert len(requested_paths) == len(set(requested_paths)) == len(models) + 1
    assert "stanza.download('zh-hans', package='missing')" in message
