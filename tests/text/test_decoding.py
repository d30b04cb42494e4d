import random
import struct
import subprocess
import sys
import unicodedata

import pytest

from codeloupe.text.charsets import charset_name
from codeloupe.text.decoding import decode, is_binary

CLEAN = "café größer\n\x0cnext\u2013line\n"
CODE = 'int main(int argc, char **argv) {\n    return run("a\\n", ~argc); /* the usual way in */\n}\n'
WESTERN = ["é", "señor", "naïve résumé", "© 2004 Acme", "25 °C", "£5", "it’s", "Håkon Løvdal", "São Paulo, ação"]
OTHERS = [
    ("模式选择", "gbk"),
    ("状态模式选择", "gbk"),
    ("初始化裝置", "big5"),
    ("初期化", "shift_jis"),
    ("初期化", "euc_jp"),
    ("초기화", "euc_kr"),
    ("привет", "koi8-r"),
    ("привет", "cp1251"),
    ("zażółć gęślą", "iso8859-2"),
]
each_length = pytest.mark.parametrize("code", ["", CODE, CODE * 3000], ids=["bare", "short", "long"])


def text_of(raw, encoding=None):
    assert not is_binary(raw, encoding)
    return decode(raw, encoding).text.decode()


@pytest.mark.parametrize("stated", [None, "koi8-r"])
@pytest.mark.parametrize(
    "raw",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        *(CLEAN.encode(encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")),
        b"\xfe\xff" + CLEAN.replace("\n", "\r\n").encode("utf-16-be"),
        CLEAN.replace("\n", "\r").encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
    ],
)
def test_a_unicode_file_gives_the_same_text_however_it_was_saved(raw, stated):
    assert text_of(raw, stated) == CLEAN


@each_length
@pytest.mark.parametrize("comment", WESTERN)
def test_windows_1252_needs_no_statement(code, comment):
    source = f"{code}// {comment}\n"
    assert text_of(source.encode("cp1252")) == source


@each_length
@pytest.mark.parametrize(("comment", "encoding"), OTHERS)
def test_the_stated_encoding_is_believed(code, comment, encoding):
    source = f"{code}// {comment}\n"
    assert decode(source.encode(encoding), encoding) == (source.encode(), encoding)


@pytest.mark.parametrize("stated", [None, "cp1252"])
@pytest.mark.parametrize("header", ["# -*- coding: {} -*-", '<?xml version="1.0" encoding="{}"?>'])
@pytest.mark.parametrize(("comment", "encoding"), OTHERS)
def test_a_declaration_in_the_file_comes_before_the_projects_encoding(comment, encoding, header, stated):
    source = f"{header.format(encoding)}\n{CODE}# {comment}\n"
    assert text_of(source.encode(encoding), stated) == source


@pytest.mark.parametrize(
    ("sentence", "encoding"),
    [("設定ファイルを読み込む", "shift_jis"), ("读取配置文件并返回结果", "gbk"), ("Чтение файла настроек", "koi8-r")],
)
def test_a_sentence_shows_its_own_encoding(sentence, encoding):
    source = f'// {sentence}\nputs("\\n");\n'
    assert text_of(source.encode(encoding)) == source


@each_length
@pytest.mark.parametrize("stated", [None, "gbk", "koi8-r"])
@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\xe6\x97"])
@pytest.mark.parametrize("comment", ["café", "模式选择", "привет мир"])
def test_a_stray_byte_does_not_spoil_utf_8(code, comment, stray, stated):
    source = f"{code}// {comment}\n"
    assert decode(stray + b" " + source.encode(), stated) == (f"\ufffd {source}".encode(), "utf-8")


@pytest.mark.parametrize(
    ("raw", "encoding", "text"),
    [
        (b"a\rb\n", None, "a\rb\n"),
        ("日本語です".encode("shift_jis") + b"\xff", "shift_jis", "日本語です\ufffd"),
        (b"caf\xe9\n", "shift_jis", "café\n"),
        ("数量 模式选择".encode("utf-16-le"), "utf-16-le", "数量 模式选择"),
        ("\u212a e\u0301".encode(), None, "\u212a é"),
    ],
)
def test_edge_cases(raw, encoding, text):
    assert text_of(raw, encoding) == text


def test_only_an_early_nul_makes_a_file_binary():
    assert is_binary(b"a" * 8191 + b"\0")
    assert not is_binary(b"a" * 8192 + b"\0")


@pytest.mark.parametrize("stated", [None, "utf-16-le"])
def test_binary_files_are_not_taken_for_utf_16(stated):
    messages = struct.pack("<7I", 0x950412DE, 0, 1, 28, 36, 3, 44) + b"Project-Id-Version: grep\nLanguage: af\n\0" * 4
    for raw in (messages, bytes(100), struct.pack("<300H", *range(300)), b"\0\0" + random.Random(0).randbytes(5000)):
        assert is_binary(raw, stated)


def test_a_nul_among_utf_8_does_not_make_it_utf_16():
    assert decode(b"needle one\n\0more text here\n").text == b"needle one\n\0more text here\n"


def test_charset_names_are_ianas():
    names = {
        "utf-8": "utf-8", "utf-16": "utf-16", "utf-16-le": "utf-16le", "utf-32-be": "utf-32be", "ascii": "us-ascii",
        "latin-1": "iso-8859-1", "iso8859-15": "iso-8859-15", "cp1251": "windows-1251", "cp874": "windows-874",
        "cp866": "ibm866", "cp037": "ibm037", "koi8-r": "koi8-r",
        "shift_jis": "shift_jis", "cp932": "windows-31j", "euc_jp": "euc-jp", "euc_kr": "euc-kr", "gbk": "gbk",
        "iso2022_jp": "iso-2022-jp", "big5hkscs": "big5-hkscs", "mac-roman": "macintosh",
    }  # fmt: skip
    assert {name: charset_name(name) for name in names} == names


def test_utf_8_does_not_load_the_detector():
    script = (
        "import sys; from codeloupe.text.decoding import decode, is_binary\n"
        "for raw in (b'plain', b'caf\\xc3\\xa9'): is_binary(raw), decode(raw, 'gbk')\n"
        "sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
