"""`each`, over tables as people and spreadsheets save them."""

import pytest

SUITE = """
target: {{type: echo}}
cases:
  - id: t
    each: {name}
    input: "{{{{ ticket_text }}}}"
    expected: "{{{{ code }}}}"
    assert: [{{type: contains}}]
"""
CLEAN = 'ticket_text,code\nBond is 007,007\n"One, two\nthree",two\n'
NUMBERED = '1,Bond is 007,007\n2,"One, two\nthree",two\n'
SAME = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "semicolons.csv": 'ticket_text;code\nBond is 007;007\n"One, two\nthree";two\n',
    "declared.csv": 'sep=|\nticket_text|code\nBond is 007|007\n"One, two\nthree"|two\n',
    "tabs.csv": 'ticket_text\tcode\nBond is 007\t007\n"One, two\nthree"\ttwo\n',
    "tabs.tsv": 'ticket_text\tcode\nBond is 007\t007\n"One, two\nthree"\ttwo\n',
    "header.csv": CLEAN.replace("ticket_text,code", " Ticket Text , CODE"),
    "spaces.csv": 'ticket_text, code\nBond is 007, 007\n"One, two\nthree", two\n',
    "empty-rows.csv": "\n" + CLEAN.replace("007\n", "007\n,\n\n") + ",\n",
    "title.csv": "Tickets of March\n" + CLEAN,
    "padded-title.csv": "Tickets of March,\n,\n" + CLEAN,
    "comma-title.csv": 'Tickets, March\n\nticket_text;code\nBond is 007;007\n"One, two\nthree";two\n',
    "wide-title.csv": 'Tickets, March\n\nn,ticket_text,code\n0,Bond is 007,007\n1,"One, two\nthree",two\n',
    "spaced-rows.csv": ',ticket_text,code\n\n0,Bond is 007,007\n\n1,"One, two\nthree",two\n',
    "spare-columns.csv": 'ticket_text,code,,\nBond is 007,007,,\n"One, two\nthree",two,,\n',
    "index-column.csv": ',ticket_text,code\n0,Bond is 007,007\n1,"One, two\nthree",two\n',
    "header-again.csv": CLEAN.replace("007\n", "007\nticket_text,code\n"),
    "export-details.csv": "Exported,today\nBy,me\n\nn,ticket_text,code\n" + NUMBERED,
    "total.csv": 'ticket_text;code;cost\nBond is 007;007;1.200,50\n"One, two\nthree";two;3\nTotal;;1.203,50\n',
    "units.csv": "time,ticket_text,code\n(ms),,\n" + NUMBERED,
    "rows.jsonl": '{"ticket_text": "Bond is 007", "code": "007"}\n\n{"Ticket Text": "One, two\\nthree", "code": "two"}',
    "rows.json": '[{"ticket_text": "Bond is 007", "code": "007"}, {"ticket_text": "One, two\\nthree", "code": "two"}]',
    "rows.yaml": '- {ticket_text: Bond is 007, code: 007}\n- {ticket_text: "One, two\\nthree", code: two}\n',
}


def with_rows(project, name, text):
    project.write(name, text.encode())
    return project.suite(SUITE.format(name=name))


@pytest.mark.parametrize("name", SAME)
def test_a_table_gives_the_same_rows_however_it_was_saved(project, name):
    notes = [one["severity"] for one in with_rows(project, name, SAME[name]).check()]
    assert notes == (["info"] if name in ("total.csv", "units.csv") else [])
    found = [(one["case"], one["output"], one["status"]) for one in project.run().results]
    assert found == [("t[1]", "Bond is 007", "passed"), ("t[2]", "One, two\nthree", "passed")]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ('hi,{"a":1,"b":2}', "Put quotes around the whole cell"),
        ("hi,[1,2]", "this row has 3"),
        ("hi", "this row has 1"),
        ('"hi,x', "not closed"),
        ('"hi" there,x', "after its closing"),
    ],
)
def test_a_bad_row_is_an_error_on_that_row_alone(project, row, words):
    (found,) = with_rows(project, "t.csv", f"ticket_text,code\na,a\n{row}\nb,b\n").check()
    assert (found["file"], found["text"]) == ("t.csv", row)
    assert words in found["message"]
    assert project.run().statuses == ["passed", "error", "passed"]


def test_each_of_several_open_quotes_is_an_error_of_its_own_row(project):
    rows = 'x","open\n' * 3 + 'a,"b"c\na,"a\n"\n'
    assert [one["line"] for one in with_rows(project, "t.csv", f"ticket_text,code\na,a\nb,b\n{rows}").check()] == [
        4,
        5,
        6,
        7,
    ]


def test_a_lone_bad_row_shifts_no_columns(project):
    found = with_rows(project, "t.csv", 'ticket_text,code\nhi,{"a":1,"b":2}\n').check()
    assert [one["line"] for one in found] == [2]
    assert project.run().statuses == ["error"]


@pytest.mark.parametrize(
    "rows",
    [
        "a,1\nb,2\nTotal,5",
        "a,1\nb,x\nTotal,y",
        "Total,3\na,1\nb,2",
        "a,2\nb,2\nc,4",
        ",error\na,1\nb,2",
        "s,m\na,b\nc,d",
    ],
)
def test_a_row_that_only_looks_like_totals_or_units_is_a_case(project, rows):
    assert len(with_rows(project, "t.csv", f"ticket_text,code\n{rows}\n").run().results) == 3


@pytest.mark.parametrize(
    ("rows", "words"), [("a,1\nto,2\nsum,3", "Line 4 looks like totals"), ("$,%\n1,2\n3,4", "Line 2 looks like units")]
)
def test_a_full_row_that_may_be_totals_or_units_runs_with_a_warning(project, rows, words):
    (found,) = with_rows(project, "t.csv", f"ticket_text,code\n{rows}\n").check()
    assert (found["severity"], found["text"]) == ("warning", "ticket_text,code")
    assert words in found["message"]
    assert project.run().statuses == ["failed"] * 3


@pytest.mark.parametrize("first", ["ticket_text,code\na,a\n\n", "ticket_text\na\n"])
def test_a_narrower_table_above_another_is_not_taken_for_a_title(project, first):
    found = with_rows(project, "t.csv", f"{first}ticket_text,code,why\nb,b,b\nc,c,c\n").check()
    assert any("this row has 3" in one["message"] for one in found)
    assert project.run().exit_code == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Tickets, March\nticket_text,code\na,a\n", "t.csv has it on line 2, but line 1 is taken for the header."),
        ("Tickets, March\n\nTicket Text,Code\na,a\n", "t.csv has it on line 3, but line 1 is taken for the header."),
        ("Tickets\nticket_text\na\nb\n", "Only if line 2 is the real header, delete the title"),
        ("Tickets,Tickets\nticket_text,code\na,a\n", "If this line is a title, delete it."),
        ("Tickets, March, draft\nticket_text,code\na,a\n", "If it is a title, delete it."),
        ("ticket_text\nHello, you\nWell, fine\nNo, thanks\n", "only one column, put quotes around each"),
        ("ticket_text\nHello, you\nFine\nThanks\n", "has 1 cell and this row has 2. Put quotes around each cell"),
    ],
)
def test_a_line_that_is_wrongly_taken_for_the_header_is_named(project, text, words):
    assert any(words in one["message"] for one in with_rows(project, "t.csv", text).check())
    assert project.run().exit_code == 2


@pytest.mark.parametrize("rows", ["How are you?,ticket text", "a,ticket text\nb,ticket text", "1,ticket text"])
def test_a_cell_of_data_is_not_taken_for_a_misplaced_header(project, rows):
    (found,) = with_rows(project, "t.csv", f"code,label\n{rows}\n").check()
    assert found["code"] == "undefined-variable" and "header" not in found["message"]


def test_a_title_is_named_in_a_table_of_promptfoo_tests_too(project):
    project.write("t.csv", "Tickets, March\ntext,__expected\na,a\n")
    project.write("promptfooconfig.yaml", 'prompts: ["{{text}}"]\nproviders: [echo]\ntests: file://t.csv\n')
    assert any("t.csv has it on line 2" in one["message"] for one in project.check())


def test_a_header_of_two_rows_says_so(project):
    found = with_rows(project, "t.csv", "Texts,,Costs,\nticket_text,code,in,out\na,a,1,2\n").check()
    assert any("header must be one row" in one["message"] for one in found)


def test_a_quote_in_a_tsv_that_never_quotes_is_text(project):
    with_rows(project, "t.tsv", 'ticket_text\tcode\n"Hi" she said\tHi\n')
    assert project.run().result["output"] == '"Hi" she said'


def test_one_column_with_commas_and_semicolons_in_it(project):
    project.write("t.csv", 'code\n"a, b"\nc; d\ne\n')
    project.suite(SUITE.format(name="t.csv").replace("ticket_text", "code"))
    assert [one["output"] for one in project.run().results] == ["a, b", "c; d", "e"]


@pytest.mark.parametrize("text", [",code\n0,a\n1,b\n", '"","code"\n"1","a"\n"2","b"\n', ",Title\nn,code\n1,a\n2,b\n"])
def test_one_column_beside_the_numbers_of_its_rows(project, text):
    project.write("t.csv", text)
    project.suite(SUITE.format(name="t.csv").replace("ticket_text", "code"))
    assert [one["output"] for one in project.run().results] == ["a", "b"]


@pytest.mark.parametrize(
    ("shared", "sent"),
    [
        ("", "{{ ticket_text | default('') }}"),
        ("", "{% if ticket_text is defined %}{{ ticket_text }}{% endif %}"),
        ("prompts: {p: {file: p.md}}", ""),
    ],
)
def test_a_name_with_a_default_finds_a_column_that_is_spelt_another_way(project, shared, sent):
    project.write("t.csv", "Ticket Text,code\nsecret,secret\n")
    project.write("p.md", "{{ ticket_text | default('') }}")
    suite = SUITE.format(name="t.csv").replace("{{ ticket_text }}", sent).replace("contains", "not-contains")
    result = project.suite(shared + suite).run().result
    assert (result["output"], result["status"]) == ("secret", "failed")


def test_a_row_is_not_numbered_with_the_id_of_another(project):
    with_rows(project, "t.csv", "id,ticket_text,code\n1,a,a\n,b,x\n2,c,c\n")
    assert [one["case"] for one in project.run().results] == ["t[1]", "t[row-2]", "t[2]"]


@pytest.mark.parametrize("row", ["t.csv:2", "t.csv:3"])
def test_a_row_and_its_case_together_run_each_row_once(project, row):
    with_rows(project, "t.csv", "ticket_text,code\na,a\nb,x\n")
    for places in ((row, "a.eval.yaml:3"), ("a.eval.yaml:3", row)):
        assert sorted(one["case"] for one in project.run(*places).results) == ["t[1]", "t[2]"]


def test_rows_are_named_by_their_id_column(project):
    with_rows(project, "t.csv", "ID,ticket_text,code\nx,a,a\n,b,b\ny,c,d\n")
    assert [one["case"] for one in project.run().results] == ["t[x]", "t[2]", "t[y]"]
    assert project.run("t.csv:4").result["row"] == {"file": "t.csv", "line": 4}


@pytest.mark.parametrize(
    ("name", "text", "file", "words"),
    [
        ("t.csv", "id,ticket_text,code\nx,a,a\nx,b,b\n", "t.csv", "already used on line 2"),
        ("t.csv", "ticket_text,code,Code\na,a,b\n", "t.csv", "Two columns"),
        ("t.csv", "ticket_text,code\n", "a.eval.yaml", "has no rows"),
        ("t.csv", "ticket_text,cod\na,a\n", "a.eval.yaml", "Did you mean `cod`?"),
        ("t.jsonl", '{"ticket_text": "a", "code": "a"}\n{"ticket_text": "a"}', "t.jsonl", "no `code`"),
        ("t.jsonl", "[1]", "t.jsonl", "must be a mapping"),
        ("t.json", '{"rows": []}', "t.json", "must be a list"),
        ("t.xlsx", "", "a.eval.yaml", "`.csv`"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(project, name, text, file, words):
    (found,) = with_rows(project, name, text).check()
    assert found["file"] == file
    assert words in found["message"]
    assert project.run().exit_code == 2


def test_an_empty_cell_does_not_make_a_check_that_cannot_fail(project):
    assert with_rows(project, "t.csv", "ticket_text,code\na,\n").run().statuses == ["error"]
