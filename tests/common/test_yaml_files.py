from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwatch.errors import InputError
from pitwatch.yaml_files import parse_yaml, read_yaml

PATH = Path("site.yaml")


def test_words_stay_words_and_lines_are_kept(tmp_path):
    path = tmp_path / "site.yaml"
    path.write_bytes("\ufeff# 注释\r\nlight: off\r\nnames: [no, 矿工]\r\n".encode())
    document = read_yaml(path)
    assert document == {"light": "off", "names": ["no", "矿工"]}
    assert document.lc.key("names")[0] == 2


def test_no_break_spaces_lay_a_file_out_but_are_kept_in_values():
    text = "a:\n\xa0\xa0-\xa0b:\xa0c\xa0d\n"
    assert parse_yaml(text, PATH) == {"a": [{"b": "c\xa0d"}]}


@pytest.mark.filterwarnings("error")
def test_aliases_may_be_merged_and_their_names_reused():
    document = parse_yaml("a: &x {n: 1}\nb: {<<: *x, m: 2}\nc: &x 3\nd: *x", PATH)
    assert (document["b"], document["d"]) == ({"n": 1, "m": 2}, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\tb: secret", "line 2.*spaces, not tabs"),
        ("a: secret\na: secret", 'line 2.*duplicate key "a"'),
        ("a: 1\nb: secret: c", "line 2.*not valid YAML"),
        ('a: "C:\\Users\\secret"', "line 1.*single quotes"),
        ("a: *secret", "line 1.*in quotes"),
        ("a: secret\n---\nb: 2", "line 2.*Remove the '---'"),
    ],
)
def test_a_mistake_is_placed_but_not_quoted(text, message):
    with pytest.raises(InputError, match=f"site.yaml, {message}") as refusal:
        parse_yaml(text, PATH)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    ["a: 0x_", "a: !!bool x", "? [[a]]\n: 1", "%YAML 1.3\n---\na", "a: \0", 'a: "\\UFFFFFFFF"'],
)
def test_odd_values_are_refused_without_a_traceback(text):
    with pytest.raises(InputError, match="not valid YAML"):
        parse_yaml(text, PATH)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize("text", [BOMB, "[" * 10_000, "&a [*a]"], ids=["bomb", "deep", "loop"])
def test_a_document_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match="past the limit"):
        parse_yaml(text, PATH)


def test_the_limits_hold_in_yaml_that_only_ruamel_reads():
    start = "a: &皮带 1\n"  # libyaml stops at this name
    assert parse_yaml(start + "b: *皮带", PATH)["b"] == 1
    with pytest.raises(InputError, match="past the limit"):
        parse_yaml(start + BOMB, PATH)


def test_a_tag_runs_no_code(tmp_path):
    with suppress(InputError):
        parse_yaml(f"!!python/object/apply:os.mkdir ['{tmp_path}/made']", PATH)
    assert not list(tmp_path.iterdir())


@given(st.text("ab01_:-?[]{},&*!|>'\"#%<\\ \n", max_size=20))
def test_any_text_gives_a_document_or_a_message_that_names_the_file(text):
    message = "site.yaml"
    try:
        parse_yaml(text, PATH)
    except InputError as error:
        message = str(error)
    assert message.startswith("site.yaml")
