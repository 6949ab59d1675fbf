"""Downloads, verifies and unpacks the files of a Zenodo record."""

import re
import shutil
import tarfile
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pooch
import requests
from requests.adapters import HTTPAdapter, Retry

from semshift.corpus.readers.files import check_stream_size, check_zip_size
from semshift.runtime.progress import create_progress_bar

TIMEOUT_SECONDS = 30
MAX_ARCHIVE_DEPTH = 3


def download_record(source: str, download_directory: Path, output_directory: Path) -> None:
    """Download the files of a record, and unpack them.

    Args:
        source: A Zenodo DOI, or the URL of a record in the format of Zenodo's API.
        download_directory: The directory that keeps the downloaded files.
        output_directory: The directory for the unpacked files.
    """
    doi = re.fullmatch(r"doi:10\.5281/zenodo\.(\d+)", source)
    with _create_session() as session:
        response = session.get(f"https://zenodo.org/api/records/{doi[1]}" if doi else source, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        paths = [_download_file(session, entry, download_directory) for entry in response.json()["files"]]
    for path in paths:
        if not _unpack(path, output_directory / path.name):
            shutil.copyfile(path, output_directory / path.name)


def _create_session() -> requests.Session:
    """Create a session with a custom user agent and retries: Zenodo rejects default agents, and is often overloaded."""
    session = requests.Session()
    session.headers["User-Agent"] = f"semshift/{version('semshift')}"
    retries = Retry(total=5, connect=1, backoff_factor=1, status_forcelist=[429, *range(500, 600)])
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retries))
    return session


def _download_file(session: requests.Session, entry: dict[str, Any], download_directory: Path) -> Path:
    def fetch_url(url: str, output_path: str, _: object) -> None:
        with session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, Path(output_path).open("wb") as file:
            response.raise_for_status()
            with create_progress_bar("Downloading", entry.get("size")) as advance_progress:
                for chunk in response.iter_content(1 << 20):
                    advance_progress(file.write(chunk))

    filename = Path(entry["key"]).name
    return Path(
        pooch.retrieve(entry["links"]["self"], entry["checksum"], filename, download_directory, downloader=fetch_url)
    )


def _unpack(path: Path, directory: Path, depth: int = 1) -> bool:
    """Unpack an archive and its nested archives. Return False if `path` is not an archive or is nested too deeply."""
    is_zip = zipfile.is_zipfile(path)
    if depth > MAX_ARCHIVE_DEPTH or not (is_zip or tarfile.is_tarfile(path)):
        return False
    (check_zip_size if is_zip else check_stream_size)(path)
    unpacker_class = pooch.Unzip if is_zip else pooch.Untar
    for member in map(Path, unpacker_class(extract_dir=str(directory.resolve()))(str(path), "download", None)):
        if _unpack(member, member.with_name(f"{member.name}-unpacked"), depth + 1):
            member.unlink()
    return True
