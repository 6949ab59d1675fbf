"""Word segmentation of scripts without spaces."""

import sys

import polars as pl
import pytest

from semshift.errors import SemshiftError
from tests.support.readers import load_document_texts, load_test_corpus


def build_table(text):
    return pl.DataFrame({"year": [1900, 2000], "text": [text] * 2})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("语言的意义随着时间而变化，B2B。", "语言 的 意义 随着 时间 而 变化 b2b"),
        ("言葉の意味は時代の鏡です。", "言葉 の 意味 は 時代 の 鏡 です"),
        ("ฉันชอบกินข้าวมากที่สุดในโลก", "ฉัน ชอบ กิน ข้าว มาก ที่สุด ใน โลก"),
    ],
)
def test_text_is_segmented_and_quoted_without_spaces(text, expected):
    assert load_document_texts(build_table(text))[0] == ("1900", expected)
    left_context, match, right_context = load_test_corpus(build_table(text)).around(2)
    assert (left_context + match + right_context, match) == (text, expected.split()[2])


def test_only_unsegmented_text_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    assert load_document_texts(build_table("云端 服务器 保存 文件"))[0][1] == "云端 服务器 保存 文件"
    with pytest.raises(SemshiftError, match="pip install icu4py"):
        load_test_corpus(build_table("云端服务器保存文件"))
