"""Senses files for the topic corpus, and simulated annotators."""

import polars as pl

SHIFTER_SENSES = """\
shifter:
  - name: nautical
    examples: ["seaa seab **shifter** seac sead", "seae of seaf **shifter** seag seah seai"]
  - name: rural
    definition: of the farm
    examples: ["farma farmb **shifter** farmc farmd", "the farme farmf **shifter** farmg farmh farmi"]
"""


def fill_sheet(sheet, keyword, label, other_label):
    """Give `label` to the rows whose text contains `keyword`."""
    has_keyword = pl.col("text").str.to_lowercase().str.contains(keyword)
    return sheet.with_columns(sense=pl.when(has_keyword).then(pl.lit(label)).otherwise(pl.lit(other_label)))
