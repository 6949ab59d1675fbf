"""Locates, downloads and validates the UK Web Archive vectors and labels of Tsakalidis et al."""

import re
import tarfile
import zipfile
from pathlib import Path

from filelock import FileLock

from semshift.corpus.readers.discovery import find_files, make_natural_sort_key
from semshift.corpus.settings import DataSettings
from semshift.embeddings.io.vector_files import validate_vector_options
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.storage.atomic import write_atomically
from semshift.storage.cache import Cache
from semshift.storage.journal import create_cache_directory

LABELS_FILE = "word_labels.csv"
SOURCE_URL_FILE = ".origin"


def fetch_ukwa_files(settings: DataSettings, cache: Cache) -> tuple[dict[str, Path], Path]:
    """Return the yearly vector files by name, and the label file. Without `data.path`, they are downloaded once."""
    validate_vector_options(settings)
    directory = Path(settings.path) if settings.path else cache.root_directory / "ukwa"
    if not settings.path and not any(directory.rglob(LABELS_FILE)):
        _download_vectors(settings.url, cache.root_directory / "downloads", directory)
    if not settings.path and (directory / SOURCE_URL_FILE).exists():
        source_url = (directory / SOURCE_URL_FILE).read_text(encoding="utf-8")
        require(
            source_url == settings.url,
            f"{directory} holds {source_url}, not {settings.url}. Move it, or choose another cache_dir.",
        )
    files = {path.name: path for path in find_files(str(directory)).values()}
    filenames = sorted(
        (filename for filename in files if re.fullmatch(r"(vectors_)?\d{4}\.csv(\.\w+)?", filename)),
        key=make_natural_sort_key,
    )
    require(
        filenames and LABELS_FILE in files,
        f"{directory} must hold vectors_2000.csv, vectors_2001.csv, ... and {LABELS_FILE}.",
    )
    return {filename: files[filename] for filename in filenames}, files[LABELS_FILE]


def _download_vectors(source: str, download_directory: Path, output_directory: Path) -> None:
    from semshift.embeddings.io.zenodo import download_record

    log_info(f"Downloading the UK Web Archive vectors from {source}.")
    create_cache_directory(download_directory, download_directory.parent)
    try:
        with FileLock(download_directory / "ukwa.lock"):
            if any(output_directory.rglob(LABELS_FILE)):
                return
            with write_atomically(output_directory) as temporary_directory:
                temporary_directory.mkdir()
                download_record(source, download_directory, temporary_directory)
                (temporary_directory / SOURCE_URL_FILE).write_text(source, encoding="utf-8")
    except (OSError, ValueError, KeyError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        page_url = source.replace("doi:", "https://doi.org/")
        raise SemshiftError(
            f"Could not download the UK Web Archive vectors ({' '.join(str(error).split())[:200]}).\n"
            f"Get them from {page_url} and unpack them in {output_directory}, "
            "or name their directory with data.path=DIR."
        ) from None
