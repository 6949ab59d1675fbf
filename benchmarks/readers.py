"""Times each reader on the same text, from the file to the encoded corpus, and prints a Markdown table."""

import argparse
import csv
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from html import escape
from itertools import cycle
from pathlib import Path

import polars as pl

from semshift.corpus.loading import load_corpus
from semshift.corpus.readers.files import open_bytes, zstd
from semshift.corpus.settings import DataSettings
from semshift.runtime.progress import console
from semshift.storage.cache import Cache

Row = tuple[str, int, str]  # id, year, text


def tokenize_sentences(text: str) -> Iterator[list[str]]:
    return filter(None, (re.findall(r"\w+|[^\w\s]", sentence) for sentence in re.split(r"(?<=[.!?])\s", text)))


def format_paragraphs(text: str) -> str:
    return "".join(f"<p>{escape(line)}</p>\n" for line in text.split("\n") if line.strip())


def format_json_line(name: str, year: int, text: str) -> str:
    return json.dumps({"id": name, "year": year, "text": text}, ensure_ascii=False) + "\n"


def format_conllu(name: str, year: int, text: str) -> str:
    lines = [f"# newdoc id = {name}", f"# date = {year}"]
    for sentence_index, words in enumerate(tokenize_sentences(text)):
        lines += [f"# sent_id = {sentence_index}", f"# text = {' '.join(words)}"]
        lines += [
            f"{index}\t{word}\t{word.lower()}\tNOUN\tNN\tNumber=Sing\t0\tdep\t_\t_"
            for index, word in enumerate(words, 1)
        ]
        lines.append("")
    return "\n".join(lines) + "\n"


def format_vertical(name: str, year: int, text: str) -> str:
    blocks = (
        "".join(f"{escape(word)}\tNN\t{escape(word.lower())}\n" for word in words) for words in tokenize_sentences(text)
    )
    return f'<doc id="{name}" year="{year}">\n' + "".join(f"<s>\n{block}</s>\n" for block in blocks) + "</doc>\n"


def format_tei(name: str, year: int, text: str) -> str:
    header = f'<teiHeader><profileDesc><creation><date when="{year}"/></creation></profileDesc></teiHeader>'
    return f'<TEI xml:id="{name}">{header}<text><body>{format_paragraphs(text)}</body></text></TEI>\n'


# Each format's file name, and its document formatter. Documents that get the same name share a file.
WRITERS: dict[str, tuple[str, Callable[..., str]]] = {
    "JSON Lines": ("all.jsonl", format_json_line),
    "Plain text": ("{year}/{name}.txt", lambda name, year, text: text),
    "Lines with ids": ("{year}.txt", lambda name, year, text: f"{name}\t{' '.join(text.split())}\n"),
    "COHA's text": ("{year}.txt", lambda name, year, text: f"@@{name[1:]} {' '.join(text.split())}\n"),
    "CoNLL-U": ("all.conllu", format_conllu),
    "Vertical": ("all.vrt", format_vertical),
    "TEI": ("all.xml", format_tei),
    "Other XML": (
        "all.xml",
        lambda name, year, text: f'<item id="{name}" date="{year}">{format_paragraphs(text)}</item>\n',
    ),
    "HTML": ("{year}/{name}.html", lambda name, year, text: f"<html><body>{format_paragraphs(text)}</body></html>"),
}


def write_texts(format_name: str, rows: Iterator[Row], byte_count: int, directory: Path) -> list[Row]:
    """Write documents until they total `byte_count` bytes, and return their rows."""
    pattern, written_rows = WRITERS[format_name][0], []
    while byte_count > 0:
        written_rows.append(row := next(rows))
        path = directory / pattern.format(name=row[0], year=row[1])
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            byte_count -= file.write(WRITERS[format_name][1](*row).encode())
    return written_rows


def write_tables(rows: list[Row], json_lines_path: Path, directory: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Write `rows` in each table format, and yield its name and reader options."""
    table = pl.DataFrame(rows, ["id", "year", "text"], orient="row")
    with (directory / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([table.columns, *rows])
    table.write_json(directory / "a.json")
    table.write_parquet(directory / "a.parquet")
    table.write_ipc_stream(directory / "a.arrow")
    (directory / "a.zst").write_bytes(zstd.compress(json_lines_path.read_bytes()))
    table.drop("year").write_ndjson(directory / "texts.jsonl")
    table.drop("text").write_csv(directory / "dates.csv")
    suffixes = {"CSV": "csv", "JSON array": "json", "Parquet": "parquet", "Arrow": "arrow", "JSON Lines in zstd": "zst"}
    yield from ((format_name, {"path": str(directory / f"a.{suffix}")}) for format_name, suffix in suffixes.items())
    yield "Two tables, joined", {"path": str(directory / "texts.jsonl"), "dates": str(directory / "dates.csv")}


def measure_seconds_per_token(options: dict, repeat_count: int) -> tuple[float, int]:
    times = []
    for _ in range(repeat_count):
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            token_count = len(load_corpus(DataSettings(**options), Cache(cache)).tokens)
            times.append((time.perf_counter() - start) / token_count)
    return statistics.median(times), token_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year` and `text`; it is repeated as needed")
    parser.add_argument("--megabytes", type=float, default=100, help="of each format; tables hold JSON Lines' rows")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with open_bytes(args.corpus) as file:
        records = [json.loads(line) for line in file]
    # Interleave the records, so that a small sample spans several years. XML cannot hold control characters.
    interleaved_records = [record for start in range(97) for record in records[start::97]]
    source = [
        (int(record["year"]), re.sub(r"[\0-\x08\x0b-\x1f\ufffe\uffff]", " ", record["text"]))
        for record in interleaved_records
    ]

    console.quiet = True
    baseline = None
    print("| Format | Tokens | ns a token | Against JSON Lines |\n|---|---|---|---|")
    for format_name in WRITERS:
        with tempfile.TemporaryDirectory() as text_directory, tempfile.TemporaryDirectory() as table_directory:
            rows = ((f"d{index:06}", *row) for index, row in enumerate(cycle(source)))
            written_rows = write_texts(format_name, rows, int(args.megabytes * 1e6), Path(text_directory))
            inputs: list[tuple[str, dict]] = [(format_name, {"path": text_directory})]
            if format_name == "JSON Lines":
                measure_seconds_per_token({"path": text_directory}, 1)  # compiles, and warms up
                inputs += write_tables(written_rows, Path(text_directory) / "all.jsonl", Path(table_directory))
            if format_name in ("CoNLL-U", "Vertical"):
                inputs.append((f"{format_name}, by lemma", {"path": text_directory, "lemmas": True}))
            for name, options in inputs:
                seconds, token_count = measure_seconds_per_token(options, args.repeats)
                baseline = baseline or seconds
                print(f"| {name} | {token_count:,} | {seconds * 1e9:.0f} | {seconds / baseline:.2f} |", flush=True)


if __name__ == "__main__":
    main()
