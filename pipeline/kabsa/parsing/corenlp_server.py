"""A CoreNLP server that only this process can use, and that exits with it."""

import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO

from kabsa.parsing.corenlp_jars import INSTALL_COMMANDS, find_program
from kabsa.utils.errors import KabsaError, format_one_line

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 600  # for one request
# CoreNLP's own main() listens on every interface and runs until a shutdown request, so this
# mounts its handler instead. The path is secret because a request can make it load any file.
LAUNCHER_SOURCE = """
import com.sun.net.httpserver.HttpServer;
import edu.stanford.nlp.pipeline.*;
import java.io.*;
import java.net.InetSocketAddress;
import java.util.*;

public class Launcher extends StanfordCoreNLPServer {
  Launcher(String host, Properties properties) throws IOException {
    super(properties);
    quiet = true;
    maxCharLength = 0;
    timeoutMilliseconds = Integer.MAX_VALUE;
    String path = "/" + UUID.randomUUID();
    server = HttpServer.create(new InetSocketAddress(host, 0), 0);
    server.createContext(path, new CoreNLPHandler(properties, null, done -> {}, null));
    server.start();
    System.out.println("listening " + server.getAddress().getPort() + " " + path);
  }

  public static void main(String[] args) throws IOException {
    Properties properties = new Properties();
    for (int i = 1; i < args.length; i += 2) properties.setProperty(args[i], args[i + 1]);
    new Launcher(args[0], properties);
    try {
      System.in.read();  // returns when the parent's end of the pipe closes, however it ended
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }
}
"""
JAVA_OPTIONS = [
    "-Djava.net.preferIPv4Stack=true",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:+UseSerialGC",  # one thread, and a heap that grows only as needed
    "-Xms256m",
]


class Server:
    def __init__(self, classpath: str, properties: Mapping[str, str]) -> None:
        arguments = [HOST, *(item for pair in properties.items() for item in pair)]
        java = [find_program("java"), *JAVA_OPTIONS, "-cp", classpath]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "Launcher.java")
            source.write_text(LAUNCHER_SOURCE)
            self.process = subprocess.Popen(
                [*java, f"-Djava.io.tmpdir={directory}", source, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
            self._finalizer = weakref.finalize(self, _stop_process, self.process, self._log)
            try:
                self.port, self._path = self._read_address()
                self.annotate_text("ready")  # loads the models, so that an invalid one fails here
            except BaseException:
                self.close()
                raise

    def annotate_text(self, text: str) -> str:
        headers = {"Content-Type": "text/plain;charset=utf-8"}
        try:
            # Unlike urllib and requests, http.client takes no proxy from the environment.
            with closing(HTTPConnection(HOST, self.port, TIMEOUT_SECONDS)) as connection:
                connection.request("POST", self._path, text.encode(errors="replace"), headers)
                response = connection.getresponse()
                body = response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            raise KabsaError(
                "The CoreNLP server stopped responding: "
                f"{self._read_logged_error() or format_one_line(error)}. "
                "It may have run out of memory. Free some, then run again."
            ) from error
        if response.status != HTTPStatus.OK:
            raise KabsaError(
                f"The CoreNLP server failed: {format_one_line(body)}. Check parse.model."
            )
        return body

    def close(self) -> None:
        self._finalizer()

    def _read_address(self) -> tuple[int, str]:
        for line in self.process.stdout or ():
            if line.startswith(b"listening "):
                _, port, path = line.decode().split()
                return int(port), path
        raise KabsaError(
            f"The CoreNLP server did not start: {self._read_logged_error()}. "
            f"It needs a full JDK, version 11 or later. Install one: {INSTALL_COMMANDS['java']}"
        )

    def _read_logged_error(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        return format_one_line(next((line for line in lines if "error" in line.lower()), ""))


def _stop_process(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    with process, log:  # closes the pipes and waits
        process.kill()
