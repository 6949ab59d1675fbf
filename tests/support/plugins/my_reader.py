from semshift.corpus.readers.document import Document


def read_diary(file):
    """Each line is `DATE >> TEXT`."""
    lines = file.path.read_text(encoding=file.data_settings.encoding).splitlines()
    for line_number, line in enumerate(lines, 1):
        date, text = line.split(" >> ", 1)
        yield Document(id=f"{file.name}:{line_number}", date=date, split="", text_chunks=[text])
