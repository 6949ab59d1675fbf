"""The offline report in Firefox. Playwright cannot drive the ESR build, so this uses the Marionette protocol."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support.browser import build_explorer_run

FIREFOX_PATH = shutil.which("firefox-esr")


def wait_until(get_value, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := get_value()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


@contextmanager
def start_firefox(profile_directory, download_directory):
    """Yield a function that sends one command, and returns its result."""
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(download_directory),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile_directory / "user.js").write_text("".join(lines))
    port_file = profile_directory / "MarionetteActivePort"
    with subprocess.Popen(
        [FIREFOX_PATH, "--headless", "--marionette", "--no-remote", "--profile", profile_directory]
    ) as process:
        try:
            port = int(wait_until(lambda: port_file.exists() and port_file.read_text()))
            with socket.create_connection(("127.0.0.1", port), 120) as connection, connection.makefile("rb") as stream:

                def read_message():
                    return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1) or b":", b":")))))

                def send_command(name, **parameters):
                    message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%b" % (len(message), message))
                    _, _, error, result = read_message()
                    assert error is None
                    return result

                read_message()
                send_command("NewSession")
                yield send_command
        finally:
            process.terminate()


@pytest.mark.skipif(not FIREFOX_PATH, reason="firefox-esr is not on PATH")
def test_firefox_opens_the_report_and_saves_a_chart(tmp_path_factory):
    report_url = (build_explorer_run().directory / "report.html").as_uri()
    download_directory = tmp_path_factory.mktemp("downloads")
    with start_firefox(tmp_path_factory.mktemp("profile"), download_directory) as send_command:

        def evaluate(expression):
            return send_command("ExecuteScript", script=f"return {expression}", args=[])["value"]

        send_command("Navigate", url=report_url + "#word=shifter")
        wait_until(lambda: evaluate("document.querySelectorAll('#senses .band').length") == 2)
        assert "change point is in 2003" in evaluate("document.querySelector('.headline').textContent")
        for suffix, prefix in ("svg", b"<svg"), ("png", b"\x89PNG"), ("csv", b'\xef\xbb\xbf"subject"'):
            evaluate(f"document.querySelector('#senses [aria-label^=\"Save as {suffix.upper()}\"]').click()")
            path = download_directory / f"shifter-Senses-over-time.{suffix}"
            assert wait_until(lambda path=path: path.exists() and path.read_bytes()).startswith(prefix)
