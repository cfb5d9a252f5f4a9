import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgm.datafile.read import read_sheet
from symgm.errors import InputError
from symgm.formula.symbols import symbol

CLEAN = "name,n,at_bats\nA,2,0.10\nB,3,-1.5e-3\nC,5,1234.50\n"
VALUES = [["2", "0.10"], ["3", "-1.5e-3"], ["5", "1234.50"]]


@pytest.fixture
def sheet(tmp_path):
    def opened(text, wanted=("n", "at_bats"), **more):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_sheet(tmp_path / "t.csv", wanted, **more)

    return opened


def values(sheet):
    return [row.values for row in sheet.rows()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " | ", "   ", " , ")),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        'name,n,at_bats\nA,2,"0,10"\nB,3,"-1,5e-3"\nC,5,"1 234,50"\n',
        CLEAN.replace("1234.50", '"1,234.50"'),
        CLEAN.replace("-", "−"),
        CLEAN.replace("e-3", " × 10^-3").replace("0.10", '"=""0.10"""'),
        CLEAN.replace("n,at_bats", " N , At Bats "),
        CLEAN.replace("at_bats", '"at\nbats"').replace("A,", '"Smith, ""J""\njr." ,'),
        'Values of n and at_bats\n"Quoted" title, with a comma\n,,\n' + CLEAN,
        "# " + CLEAN,
        "".join(f",{line},,\n,,,,\n\n" for line in CLEAN.splitlines()),
        CLEAN.replace("B,", "# a comment\nname,n,at_bats\nB,"),
        "```\n| name | n | at_bats |\n|:---|---:|---|\n| A | 2 | 0.10 |\n|B|3|-1.5e-3|\n|C|5|1234.50|\n```\n",
        CLEAN + "\nSource: Efron, Morris (1975)\n* estimated\nTotal,10,1234.60\n",
        CLEAN.replace("B,", "Note: what follows is new,,\n#second batch\n% by hand, later\nB,"),
        CLEAN.replace("A,", "#1,").replace("B,", "#2,").replace("C,", "#3,"),
        CLEAN.replace("A,", "Total Care Clinic,").replace("C,", "All Saints,"),
        CLEAN.replace("-1.5e-3", r"$-1.5\times10^{-3}$").replace("0.10", "$0.10$"),
        CLEAN + "Mean,3.3,411.53\n",
    ],
)
def test_files_as_people_save_them_read_like_a_clean_one(sheet, text):
    assert values(sheet(text)) == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("name,n,at_bats\n", "no rows"),
        ("name,n\nA,1\n", ":1: no column is called at_bats"),
        ("n,n,at_bats\n1,2,3\n", "2 columns could be n"),
        (CLEAN.replace("3,-", ",-"), ":3: row 2: the cell of column n is empty"),
        (CLEAN + "Frank Robinson,,\n", ":5: row 4: .* empty"),
        (CLEAN + "Royal Free Hospital of London,,\n", ":5: row 4: .* empty"),
        (CLEAN + "\nSource of the Nile,,\n", ":6: row 4: .* empty"),
        *(
            (CLEAN.replace("0.10", cell), ":2: row 1: .* is not one number")
            for cell in (
                "1.234-100",
                "1.2+100",
                "2020-01-05",
                "1/2/2020",
                "01/02",
                "1 1/2",
                "1.2(-4)",
                "1.5 e-3",
            )
        ),
        *(
            (CLEAN.replace("B,", f"{row}\nB,"), ":3: .* may begin a comment or a row")
            for row in ("# Birch,31,45", "#MeToo,NA,NA", "% change,,", "//Birch,31,45", "#7,31")
        ),
        (CLEAN + "# Birch,31,45\n", ":5: .* may begin a comment or a row"),
        (CLEAN.replace("A,", "Total,10,1234.60\nA,"), ":2: .*but data follow"),
        (CLEAN.replace("C,", "Subtotal,5,0.0985\nC,"), ":4: .*but data follow"),
        (CLEAN.replace("C,", "North total,5,0.0985\nC,"), ":4: .*the sum of other rows"),
        (CLEAN.replace("C,", ",5,0.0985\nC,"), ":4: .*the sum of other rows"),
        (CLEAN + "All sites,10,1234.5985\n", ":5: .*the sum of other rows"),
        (CLEAN.replace("0.10", "0,10"), ":2: row 1: 4 cells"),
        (CLEAN.replace("0.10", "(0.10)"), ":2: .*may or may not be negative"),
        (CLEAN.replace("A,", '"A,').replace("C,", '"C",'), ":2: a quote is not closed"),
        ("n;at_bats\n1;1,234\n", ":2: .*decimals or thousands"),
        ("n;at_bats\n1;0,5\n2;0.25\n", ":3: .*decimals or thousands"),
        ("n;at_bats\n1;0,5\n2;1.125\n", ":3: .*decimals or thousands"),
        ("n;at_bats;rate\n1;1.125;0,5\n", ":2: .*decimals or thousands"),
        ("name n at_bats\nA 2 3\n4 5\n", ":3: row 2: 2 cells"),
        (CLEAN + "name,at_bats,n\nD,1,2\n", ":5: the header comes again"),
        (CLEAN + "Total,7,1\n", ":5: .*not its column's sum"),
    ],
)
def test_what_is_ambiguous_or_missing_is_refused_with_its_line(sheet, text, message):
    with pytest.raises(InputError, match=message):
        values(sheet(text))


def test_rows_know_their_lines_and_what_was_left_out(sheet):
    table = sheet('Title\n\nname,n,at_bats\n"two\nlines",1,2\n\nA,3,4\n# late\nB,5,6\nTotal,9,12\n')
    assert [(row.line, row.number, row.cells[0]) for row in table.rows()] == [
        (4, 1, "two\nlines"),
        (7, 2, "A"),
        (9, 3, "B"),
    ]
    assert table.left_out == [8, 10]


def test_names_that_differ_only_in_case_stay_apart(sheet):
    assert values(sheet("M,m\n1,2\n", ["m", "M"])) == [["2", "1"]]
    assert values(sheet("M,m\n1,2\n", ["m"])) == [["2"]]
    assert list(sheet("M,x\n1,2\n", [], optional=["m", "M"]).columns) == ["M"]


def test_headings_may_be_spelt_as_mathematics(sheet):
    table = sheet("$t_0$,λ,Λ\n1,2,3\n", ["Lambda", "lambda", "t0"], spell=lambda text: symbol(text).name)
    assert values(table) == [["3", "2", "1"]]


def test_one_column_may_hold_decimal_commas_and_formulas(sheet):
    assert values(sheet("x\n0,5\n1/3\n\npi / 2\n", ["x"])) == [["0.5"], ["1/3"], ["pi / 2"]]


def test_points_that_happen_to_add_up_are_data(sheet):
    assert len(values(sheet("name,n,at_bats\na,1,2\nb,2,4\nc,3,6\nd,6,12\n"))) == 4


def test_a_comma_in_whole_numbers_marks_thousands(sheet):
    assert values(sheet('n,at_bats\n7,"1,234"\n', whole=True)) == [["7", "1234"]]
    assert values(sheet("n;at_bats;rate\n7;1.234;0,5\n", whole=True)) == [["7", "1234"]]


@given(
    st.lists(st.tuples(*[st.decimals(-999, 999, places=2)] * 2), min_size=1, max_size=5),
    st.sampled_from(";\t|"),
    st.sampled_from(".,"),
)
def test_every_printed_digit_survives(tmp_path_factory, rows, separator, mark):
    path = tmp_path_factory.mktemp("sheets") / "t.csv"
    path.write_text(
        "\n".join(separator.join(map(str, row)).replace(".", mark) for row in [("a", "b"), *rows])
    )
    assert values(read_sheet(path, "ab")) == [list(map(str, row)) for row in rows]


@given(
    st.lists(st.sampled_from(["1", "-2.50", "3e-4", "1,5", ".5", "x", "", ",", ";", "\n", " "]), max_size=12)
)
def test_plain_columns_are_the_rows_or_are_not_offered(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("plain") / "t.csv"
    for separator in ",; ":
        path.write_text(f"Title, here\nb{separator}a\n1{separator}2.0\n" + "".join(pieces))
        sheet = read_sheet(path, ["a", "b"])
        plain = sheet.plain_columns()
        assert plain is not None or pieces
        if plain is not None:
            assert [list(row) for columns in plain for row in zip(*columns, strict=True)] == values(sheet)
