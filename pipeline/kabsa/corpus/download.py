"""Download one pinned file and verify its checksum."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from http import HTTPStatus
from http.client import BadStatusLine, HTTPException, IncompleteRead
from pathlib import Path
from ssl import SSLEOFError
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import urlopen

import tenacity
from tqdm import tqdm

from kabsa.config.pins import GitHubFile, NltkFile, PackageFile, PinnedFile
from kabsa.utils.errors import KabsaError, format_one_line
from kabsa.utils.files import compute_sha256
from kabsa.utils.progress import get_progress_options

GITHUB_URL = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 60
MAX_ATTEMPTS = 5
MAX_RETRY_DELAY_SECONDS = 120
TRANSIENT_ERRORS = (
    BadStatusLine,
    ConnectionAbortedError,
    ConnectionResetError,
    IncompleteRead,
    SSLEOFError,
    TimeoutError,
)

log = logging.getLogger(__name__)


class TransientDownloadError(KabsaError):
    """A failure that another attempt may not have. The last attempt's reaches the user."""

    def __init__(self, message: str, retry_after_seconds: int = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    """Exponential backoff, or the server's Retry-After if that is longer."""
    error = state.outcome and state.outcome.exception()
    delay = max(2 ** (state.attempt_number - 1), getattr(error, "retry_after_seconds", 0))
    return min(delay, MAX_RETRY_DELAY_SECONDS)


def _log_retry(state: tenacity.RetryCallState) -> None:
    log.warning(
        "Download attempt %d of %d failed. Retrying in %d s.",
        state.attempt_number,
        MAX_ATTEMPTS,
        state.upcoming_sleep,
    )


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(TransientDownloadError),
    stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
    wait=_compute_retry_delay,
    before_sleep=_log_retry,
    reraise=True,
)
def download_file(pinned: PinnedFile, file: Path) -> None:
    match pinned:
        case GitHubFile():
            origin = _download_from_github(pinned, file)
        case PackageFile():
            origin = _download_package(pinned, file)
        case NltkFile():
            origin = _download_from_nltk(pinned, file)
    if (actual_sha256 := compute_sha256(file)) != pinned.sha256:
        raise KabsaError(
            f"{origin} has the wrong checksum: sha256 {actual_sha256}, expected {pinned.sha256}. "
            "That copy is damaged or modified. Replace it with an intact one, and run again."
        )


def _download_from_github(pinned: GitHubFile, file: Path) -> str:
    base_url = os.environ.get("KABSA_MIRROR") or GITHUB_URL
    if "://" not in base_url:
        base_url = Path(base_url).expanduser().resolve().as_uri()
    url = f"{base_url.rstrip('/')}/{pinned.repository}/{pinned.commit}/{quote(pinned.path)}"
    try:
        with (
            urlopen(url, timeout=TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(response, "read", **get_progress_options(pinned.filename, "B")) as source,
            file.open("wb") as target,
        ):
            shutil.copyfileobj(source, target)
        # read(size) ends without an error when the connection closes early. Only a chunked body
        # raises, and a body without framing can be told from a complete one only by its checksum.
        if not response.headers.get("Transfer-Encoding"):
            content_length = response.headers.get("Content-Length", "")
            if content_length.isdecimal():
                is_complete = file.stat().st_size == int(content_length)
            else:
                is_complete = compute_sha256(file) == pinned.sha256
            if not is_complete:
                raise IncompleteRead(b"")
    except (URLError, HTTPException, *TRANSIENT_ERRORS) as error:
        raise _convert_url_error(url, error) from error
    return url


def _convert_url_error(url: str, error: Exception) -> KabsaError:
    cause = error.reason if type(error) is URLError else error
    reason = "the connection closed early" if isinstance(cause, IncompleteRead) else cause
    message = (
        f"Could not download {url}: {format_one_line(reason)}. Check the network, or set "
        "KABSA_MIRROR to a directory or base URL that contains owner/repo/commit/path."
    )
    if isinstance(error, HTTPError):
        error.close()
        if error.code == HTTPStatus.TOO_MANY_REQUESTS or 500 <= error.code < 600:
            retry_after = error.headers.get("Retry-After", "")
            return TransientDownloadError(
                message, int(retry_after) if retry_after.isdecimal() else 0
            )
    if isinstance(cause, TRANSIENT_ERRORS):
        return TransientDownloadError(message)
    return KabsaError(message)


def _download_package(pinned: PackageFile, file: Path) -> str:
    """Copy the file from a PIP_FIND_LINKS directory, or else let pip use the user's index.

    pip would contact the index even for a local file, and builds the metadata of an sdist.
    """
    find_links = os.environ.get("PIP_FIND_LINKS", "")
    for directory in filter(None, [find_links, *find_links.split()]):
        if (local_path := Path(directory, pinned.filename).expanduser()).is_file():
            shutil.copyfile(local_path, file)
            return str(local_path)
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        requirements = Path(directory, "requirements.txt")
        requirements.write_text(f"{pinned.requirement} --hash=sha256:{pinned.sha256}\n")
        # pip verifies the hash before it runs an sdist's setup.py with the installed setuptools.
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--no-deps"]
        command += ["--require-hashes", "--no-build-isolation", "--retries=0"]
        command += ["--dest", directory, "--requirement", str(requirements)]
        pip = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if pip.returncode:  # pip reports an index's 429 as "No matching distribution"
            raise TransientDownloadError(
                f"Could not download {pinned.requirement} with pip: "
                f"{format_one_line(pip.stderr.partition('ERROR:')[2] or pip.stderr)}. "
                "Check the network and pip's index, or set PIP_FIND_LINKS to a directory that "
                f"contains {pinned.filename}."
            )
        Path(directory, pinned.filename).rename(file)
    return pinned.filename


def _download_from_nltk(pinned: NltkFile, file: Path) -> str:
    import nltk

    resource = f"corpora/{pinned.corpus}/{pinned.filename}"
    with tempfile.TemporaryDirectory() as directory:
        nltk.data.path.append(directory)  # NLTK refuses files outside this list
        try:
            try:
                resource_path = nltk.data.find(resource)
            except LookupError:
                if not nltk.download(pinned.corpus, download_dir=directory, quiet=True):
                    raise TransientDownloadError(
                        f"Could not download {pinned.corpus} with NLTK's downloader. Check the "
                        f"network, or set NLTK_DATA to a directory that contains {resource}."
                    ) from None
                resource_path = nltk.data.find(resource)
            with resource_path.open() as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)
        finally:
            nltk.data.path.remove(directory)
    return str(resource_path)
