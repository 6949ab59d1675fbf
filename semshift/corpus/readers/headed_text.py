"""Readers for text that follows a header of named fields: front matter, mail and CHAT transcripts."""

import email
import email.policy
import re
from collections.abc import Iterator
from itertools import chain

from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.decoding import read_text_blocks
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.field_selection import select_document_dates
from semshift.corpus.readers.files import open_bytes
from semshift.errors import SemshiftError

_FIELD_LINES_REGEX = r"(?:[\w-]+:.*\n(?:[ \t]+\S.*\n)*+)"
MAIL_HEADER_PATTERN = re.compile(
    rf"(?i)(?={_FIELD_LINES_REGEX}*From:){_FIELD_LINES_REGEX}*(?:Subject|Message-ID|Newsgroups|To):"
)
# YAML or TOML front matter, `Name: value` lines that include a date or a title, or the header lines of CHAT.
TEXT_HEADER_PATTERN = re.compile(
    r"\s*(?:(---|\+\+\+) *\n(?:#.*\n|\n)*[\w-]+ *[:=](?s:.*?)\n(?:\1|\.\.\.) *$"
    rf"|(?={_FIELD_LINES_REGEX}*(?i:date|title):){_FIELD_LINES_REGEX}{{2,}}$"
    r"|(?P<chat>@(?:UTF8|Begin)\n(?:[@\t].*\n)+))",
    re.MULTILINE,
)
_FIELD_PATTERN = re.compile(r"""(?m)^@?([\w-]+) *[:=][ \t]*["']?(.*?)["']? *$""")
_UTTERANCE_PATTERN = re.compile(r"(?m)^\*\w+:\s(.*(?:\n\t.*)*)")
# Annotations, media offsets, fragments, unintelligible and omitted words, form markers, and omitted letters' brackets.
_CHAT_CODE_PATTERN = re.compile(r"\[.*?\]|\x15.*?\x15|(?<!\S)[&+0]\S*|\b(?:xxx|yyy|www)\b|@\S+|[()<>]")
_QUOTATION_OR_SIGNATURE_PATTERN = re.compile(r"(?m)^(?:.*:\s*\n)?>.*|^(?:-- |-+ ?Original Message ?-+)\r?$(?s:.*)")


@select_document_dates
def read_headed_text(file: InputFile) -> Iterator[Document]:
    """Yield the text after the header as one document, with the header's fields as metadata."""
    blocks = read_text_blocks(file.path, file.data_settings.encoding)
    first_block = next(blocks, "")
    header_match = TEXT_HEADER_PATTERN.match(first_block)
    header = header_match[0] if header_match else ""
    text_chunks: Iterator[str] = chain([first_block[len(header) :]], blocks)
    if header_match and header_match["chat"]:
        text_chunks = (
            _CHAT_CODE_PATTERN.sub("", "\n\n".join(_UTTERANCE_PATTERN.findall(text))) for text in text_chunks
        )
    yield Document(file.name, "", "", text_chunks, dict(_FIELD_PATTERN.findall(header)))


def read_mail(file: InputFile) -> Iterator[Document]:
    """Yield the body of a mail or news message, without attachments, quoted messages and the signature."""
    with open_bytes(file.path) as stream:
        message = email.message_from_bytes(stream.read().removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    metadata = {name: str(message[name]) for name in ("date", "from", "to", "subject", "newsgroups") if name in message}
    text = ""
    if body := message.get_body(("plain", "html")):
        is_encoding_set = "encoding" in file.data_settings.get_non_default_options()
        encoding = (not is_encoding_set and body.get_content_charset()) or file.data_settings.encoding
        try:
            text = _QUOTATION_OR_SIGNATURE_PATTERN.sub("", body.get_payload(decode=True).decode(encoding))  # type: ignore[union-attr]
        except (UnicodeError, LookupError):
            raise SemshiftError(
                f"{file.path} is not {encoding}. Set its encoding, as in data.encoding=cp1252."
            ) from None
    date = metadata["date"] if is_full_date(metadata.get("date", "")) else ""
    yield Document(file.name, date, "", [text] if text.strip() else [], metadata)
