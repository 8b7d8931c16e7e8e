"""The CoreNLP back end, against a real server."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from kabsa.config.settings import ParseSettings
from kabsa.corpus.records import Record, read_records, write_records
from kabsa.parsing import corenlp, corenlp_jars
from kabsa.parsing.corenlp import CoreNlp
from kabsa.parsing.parse import parse_corpus
from kabsa.utils.errors import KabsaError
from support.backends import (
    CHINESE,
    CHINESE_HEADS,
    assert_expected_heads,
    assert_one_tree_per_sentence,
    get_error_message,
    parse_heads,
    require_dependencies,
    skip_or_fail,
    write_treebank,
)

PARENT_SCRIPT = """
import sys
from kabsa.parsing.corenlp_server import Server
server = Server(sys.argv[1], {"annotators": "tokenize"})
print(server.process.pid, flush=True)
sys.stdin.read()
"""


def require_jars(model_classifier=None):
    try:
        return corenlp_jars.resolve_classpath(model_classifier)
    except KabsaError as error:
        skip_or_fail(str(error))


def list_java_children():
    return {child for child in psutil.Process().children() if child.name() == "java"}


@pytest.fixture(scope="module", autouse=True)
def quick_jvm_startup():
    """These JVMs run for seconds, too briefly for the optimizing compiler to repay its cost."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1", prepend=" ")
        yield


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    java = ["java", "-cp", require_jars()]
    directory = tmp_path_factory.mktemp("corenlp")
    treebank = write_treebank(directory)
    for trainer in [
        f"""edu.stanford.nlp.tagger.maxent.MaxentTagger -model pos.tagger -encoding utf-8
            -trainFile format=TSV,wordColumn=1,tagColumn=4,{treebank} -arch words(0,0),order(1)
            -openClassTags NOUN -closedClassTagThreshold 0 -minFeatureThresh 1 -search qn""",
        f"""edu.stanford.nlp.parser.nndep.DependencyParser -model depparse.txt.gz -language Chinese
            -trainFile {treebank} -embeddingSize 8 -hiddenSize 16 -maxIter 150 -batchSize 64
            -dropProb 0 -adaAlpha 0.05 -initRange 0.1 -trainingThreads 1""",
    ]:
        subprocess.run([*java, *trainer.split()], cwd=directory, check=True)
    return directory


@pytest.fixture(scope="module")
def corenlp_en():
    require_jars("models")
    with closing(CoreNlp("en")) as backend:
        yield backend


@pytest.fixture(scope="module")
def corenlp_zh(model_directory):
    with closing(CoreNlp("zh", model_directory)) as backend:
        yield backend


@pytest.mark.parametrize("language", ["en", "zh"])
def test_simple_sentences_get_expected_heads_across_batches(language, request, monkeypatch):
    assert_expected_heads(request.getfixturevalue(f"corenlp_{language}"), language, monkeypatch)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_unusual_words_get_one_tree(language, request):
    assert_one_tree_per_sentence(request.getfixturevalue(f"corenlp_{language}"))


def test_directory_without_a_model_is_refused(tmp_path):
    assert str(tmp_path) in get_error_message(CoreNlp, "en", tmp_path)


def test_unknown_parser_lists_the_alternatives():
    assert "english_UD, english_SD" in get_error_message(CoreNlp, "en", "UD_Chinese")


def test_missing_java_or_maven_names_its_install_command(tmp_path, monkeypatch):
    require_dependencies(programs=["java"])
    java = shutil.which("java")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert get_error_message(CoreNlp, "zh").endswith("apt install default-jdk-headless")
    (tmp_path / "java").symlink_to(java)
    assert get_error_message(CoreNlp, "zh").endswith("apt install maven")


def test_missing_jars_name_their_install_command(tmp_path, monkeypatch):
    require_dependencies(programs=["java", "mvn"])
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text("<settings><offline>true</offline></settings>")
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path}")
    message = get_error_message(corenlp_jars.resolve_classpath.__wrapped__, "models")
    assert "offline" in message
    assert message.endswith(
        f"-Dartifact=edu.stanford.nlp:stanford-corenlp:{corenlp_jars.VERSION}:jar:models"
    )


def test_server_listens_on_loopback_only(corenlp_zh):
    sockets = psutil.Process(corenlp_zh.server.process.pid).net_connections()
    addresses = [tuple(s.laddr) for s in sockets if s.status == psutil.CONN_LISTEN]
    assert addresses == [("127.0.0.1", corenlp_zh.server.port)]


def test_client_ignores_proxies(corenlp_zh, monkeypatch):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert parse_heads(corenlp_zh, CHINESE) == CHINESE_HEADS


def test_parse_step_combines_corenlp_with_builtin_amr_and_stops_the_server(
    model_directory, tmp_path
):
    initial_children = list_java_children()
    write_records(tmp_path / "input", [Record("We ate the soup."), Record("Good tea. Bad cake.")])
    settings = ParseSettings(
        dependency="corenlp", amr="builtin", model=model_directory, weights=None
    )
    parse_corpus(tmp_path / "input", tmp_path / "output", tmp_path / "counts", "en", settings)
    records = list(read_records(tmp_path / "output"))
    assert [len(record.heads) for record in records] == [5, 6]
    assert all(record.amr for record in records)
    assert list_java_children() == initial_children


def test_damaged_model_stops_the_server(model_directory, tmp_path):
    directory = shutil.copytree(model_directory, tmp_path / "model")
    (directory / "depparse.txt.gz").write_text("damaged")
    initial_children = list_java_children()
    assert "parse.model" in get_error_message(CoreNlp, "zh", directory)
    assert list_java_children() == initial_children


def test_killed_server_fails_the_parse(model_directory, monkeypatch):
    monkeypatch.setattr(corenlp, "BATCH_SENTENCES", 1)
    initial_children = list_java_children()
    with closing(CoreNlp("zh", model_directory)) as backend:
        assert len(list_java_children() - initial_children) == 1
        parses = backend.parse(CHINESE)
        next(parses)
        backend.server.process.kill()
        assert "stopped responding" in get_error_message(list, parses)
    backend.close()  # a second call is harmless


def test_server_exits_with_a_killed_parent():
    command = [sys.executable, "-c", PARENT_SCRIPT, require_jars()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(1200):
            if server.status() == psutil.STATUS_ZOMBIE:  # exited; a container may never reap it
                return
            time.sleep(0.1)
        server.kill()
        pytest.fail("The server is still running after its parent was killed.")
