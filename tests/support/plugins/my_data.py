import os
from dataclasses import replace

from semshift.corpus.input_kinds import CorpusInput


class Archive(CorpusInput):
    title = "Our archive"
    needs_path = False

    @classmethod
    def resolve_settings(cls, settings):
        return replace(settings, path=os.environ["ARCHIVE_PATH"])
