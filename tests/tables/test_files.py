"""A file as people save it gives the numbers of the clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import os
import threading
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import footpoint as fp
from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from footpoint.tables.matrices import read_matrix
from tests.tables.samples import CLEAN, COLUMNS, DAYS, VALUES, read

HEADER, BODY = CLEAN.split("\n", 1)


def each_line(form):
    return "".join(form.format(*line.split(",")) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_line('"{}","{}","{}"').replace(".", ","),
    "aligned": each_line("{:>8} {:>8}\t{:>12}  "),
    "aligned with quotes": each_line('"a, b"  {}  {}  {}'),
    "padded": each_line("{} , {} , {} "),
    "padded quotes": each_line('"{}", "{}", "{}"'),
    "trailing separator": each_line("{},{},{},"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "other order": each_line("{2},{0},{1}"),
    "other case": " AREA ,Rate,\u00a0Price\n" + BODY,
    "title": 'Prices, by area and 5" rate\n\n' + CLEAN,
    "title that holds a name": "Target,price,\nDate,2024-01-01,\n,,\n" + CLEAN,
    "comments": "# area against price\n# by rate\n" + CLEAN,
    "commented header": "# " + CLEAN.replace(",", " "),
    "header against its comment sign": "#" + CLEAN,
    "header after a label": "price = f(area)\n\nData: " + CLEAN.replace(",", " "),
    "names in single quotes": "'area','rate','price'\n" + BODY,
    "units": HEADER + "\nm2,1/s,$\n" + BODY,
    "comments among the rows": CLEAN.replace("\n850", "\n# paused, for a while, here\n#\n850") + "# end\r\n",
    "ruled": "-----\n" + CLEAN + "-----\n\x1a",
    "minus last, wide digits": CLEAN.replace("-0.25", "0.25-").replace("1.5", "１．５"),
    "source": CLEAN + "Source: our own survey\n",
    "notes": CLEAN + '\nNotes\n* provisional, 2024\n"Areas are rounded,\nrates are not",,\n© 2024 Us, Inc., 3, 4\n\n',
    "notes below aligned text": each_line("{:>8} {:>8} {:>12}") + "\nSource: table 4 of 2024\nAll figures rounded",
    "notes below labelled rows": each_line("shop,{},{},{}") + "Source: us,,,\n资料来源：国家统计局\n",
    "aligned cells with spaces": each_line("New York   2024-01-01 10:00   {}  {}  {}"),
    "aligned with tabs": CLEAN.replace(",", "\t").replace("0\t", "0\t\t"),
    "row names": '"area" "rate" "price"\n' + "".join(f'"car {r[:2]}" {r.replace(",", " ")}\n' for r in BODY.split()),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "two header rows": "size,,money\n" + CLEAN,
    "header on two lines": '"area",rate,price,"seen\nby"\n' + BODY.replace("\n", ",me\n"),
    "row numbers": " area rate price\n" + "".join(f"{i} {r.replace(',', ' ')}\n" for i, r in enumerate(BODY.split())),
    "empty rows": "\n" + CLEAN.replace("\n850", "\n\n,,\n  \n850") + ",,\n\n",
    "notes with line ends": each_line('{},"a,\n""b""",{},{}'),
    "stray quotes": each_line('{},5" nails,{},{}'),
    "looks compressed": "x^," + CLEAN.replace("\n", "\nx^,")[:-3],
    "money": 'area,rate,price\n"1,200",-0.25%,"$3,456.50 "\n850,1.5%,"$2,000.25"\n'
    '"15,300",0.125 %,"$1,234,567.75"\n40,2%,$98.5\n',
    "continental": "area;rate;price\n1.200;−0,25;3.456,5 €\n850;1,5;2.000,25 €\n"
    "15.300;0,125;1.234.567,75 €\n40;2;98,5\n",
    "other groups": "area;rate;price\n1\u202f200;(0.25);3'456.5\n850;+1.5;2 000.25\n"
    "15300;.125;12,34,567.75\n4D1;2.;98.5\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_saved_forms_give_the_same_numbers(write, content):
    np.testing.assert_array_equal(read(write(content)), VALUES)


@pytest.mark.parametrize("name", ["title", "title that holds a name", "comments", "row numbers", "decimal commas"])
def test_the_header_is_found_from_the_target_alone(write, name):
    np.testing.assert_array_equal(read(write(SAVED[name]), x=()), VALUES)


@pytest.mark.parametrize("title", ["", "\ufeff", "Run 5\n\n", "# 3 columns\n"])
@pytest.mark.parametrize("sep", [",", "  ", ";"])
def test_columns_without_a_header_are_numbered(write, title, sep):
    body = BODY.replace(",", sep).replace(".", "," if sep == ";" else ".")
    np.testing.assert_array_equal(read(write(title + body), "c3", ()), VALUES)


def test_a_first_row_with_gaps_or_labels_is_not_lost_without_a_header(write):
    assert len(read(write("a,1,2,NA,NA\nb,2,3,4,5\nc,3,5,6,7\n"), "c3", "c2")) == 3
    for first in ("1'000 2'001", "1D3 2D3"):
        assert len(read(write(first + "\n2 5\n3 7\n"), "c2", "c1")) == 3
    with pytest.raises(fp.InputError, match="line 1 has 2 cells"):
        read(write("1,2\n2,3,4\n3,5,6\n4,4,4\n"), "c2", "c1")


def test_numbers_and_c_names_may_be_real_headers(write):
    np.testing.assert_array_equal(read(write("400,410,420\n" + BODY), "420", "4[01]0"), VALUES)
    np.testing.assert_array_equal(read(write("c3,c2,c1\n" + BODY), "c1", ("c3", "c2")), VALUES)


def test_options_settle_what_the_file_does_not(write):
    path = write("größe:price\n1:2\n3:-999.0\n4:5\nTotal:7\nSource: us: 2024\n", encoding="cp1252")
    values = read(path, x="Größe", sep=":", encoding="cp1252", na="-999", footer=2)
    np.testing.assert_array_equal(values, [[1, 2], [4, 5]])
    np.testing.assert_array_equal(read(write("area,rate,price\n0,0,0\n" + CLEAN), skip=2), VALUES)
    path = write("area;price\n1.200;2\n3;4\n")
    assert (read(path, x="area", decimal=".")[0, 0], read(path, x="area", decimal=",")[0, 0]) == (1.2, 1200)


REFUSED = {
    "word": (CLEAN.replace("1.5", "about 1"), r"line 3: column 'rate' holds 'about 1'.*--na"),
    "word below empty rows": (SAVED["empty rows"].replace("0.125", "x"), "line 8: column 'rate'"),
    "word below long cells": (SAVED["notes with line ends"].replace("0.125", "x"), "line 7: column 'rate'"),
    "mostly words": ("area,rate,price\n1,n.d.,1\n2,n.d.,2\n3,n.d.,3\n4,1.5,4\n5,2.5,5\n", "line 2.*'n.d.'"),
    "infinity": (CLEAN.replace("1.5", "-inf"), "line 3: column 'rate' is infinite"),
    "overflow": (CLEAN.replace("1.5", "1e999"), "line 3: column 'rate' is infinite"),
    "units": (HEADER + "\n" + BODY.replace(",", " kg,", 99), "line 2"),
    "a unit on each": ("area,rate,price\n1 kg,1,1\n2 kg,2,2\n3 kg,4,4\n", "line 2.*remove 'kg'"),
    "two currencies": (CLEAN.replace(",3456", ",$3456").replace(",98", ",€98"), "line 5.*one unit"),
    "percent and shares": (CLEAN.replace("-0.25", "25%"), "line 3.*one unit"),
    "ambiguous comma": ("area;rate;price\n1,200;1;2\n3;4;5\n", "'1,200'.*--decimal"),
    "ambiguous point": ("area;rate;price\n1.200;1;2\n3;4;5\n", "'1.200'.*--decimal"),
    "two marks": ("area;rate;price\n1,5;1,25;2\n3;4.5;5\n4;2;1\n", "line 3.*--decimal"),
    "long row": (CLEAN.replace("1.5", "1,5"), "line 3 has 4 cells"),
    "short row": (CLEAN.replace("850,", ""), "line 3 has 2 cells"),
    "short aligned row": (SAVED["aligned"].replace("1.5", "   "), "line 3 has 2 cells"),
    "open quote": (CLEAN.replace("850", '"850'), "line 3 has a quote"),
    "a second table": (CLEAN + "\narea,rate,price,tax\n1,2,3,4\n", "line 7"),
    "last row cut short": (CLEAN + "12", "line 6 has 1 cells"),
    "words in the last row": (CLEAN + "oops,oops,oops\n", "line 6: column 'area' holds 'oops'"),
    "a table below a note": (CLEAN + "Source: us\n1,2,3\n", "line 6 has 1 cells"),
    "long row in columns that are not used": (each_line("{},{},0,{},0").replace("1.5,", "1.5,7,"), "line 3 has 6"),
    "short row with a quoted separator": (CLEAN.replace("850,1.5,", '"8,50",'), "line 3 has 2 cells"),
    "numbers in disguise": ("area,rate,price\nUSD 1,1,1\nUSD 2,2,2\nUSD 3,4,4\n", "line 2.*cannot be a category"),
    "year first or last": ("area,rate,price\n24-01-01,1,1\n24-01-02,2,2\n", "'24-01-01'.*ymd"),
    "one word below the header": (CLEAN.replace("1200", "oops"), "line 2: column 'area'.*--category"),
    "word in a target": (CLEAN.replace("98.5", "oops"), "line 5: column 'price'.*missing value$"),
    "encoding": (("größe," + CLEAN).encode("cp1252"), "--encoding"),
    "no byte-order mark": (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
    "twice the name": (each_line("{0},{1},{1},{2}"), "columns 2 and 3 .* 'rate'"),
    "unknown": (CLEAN.replace("rate", "rates"), r"no column 'rate' \(did you mean 'rates'"),
    "empty": ("", "is empty"),
    "header only": (HEADER, "no rows"),
    "empty column": ("area,rate,price\n1,,2\n3,,4\n", "'rate' has no value in 2 of 2"),
    "cut gzip": (SAVED["gzip"][:-9], "cut short"),
    "cut workbook": (b"PK\x03\x04" + bytes(50), "workbook"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(write, content, message):
    with pytest.raises(fp.InputError, match=message):
        read(write(content))


def test_aligned_names_may_hold_spaces(write):
    path = write("floor area  rate (1/s)  price\n" + BODY.replace(",", "    "))
    np.testing.assert_array_equal(read(path, x=("floor area", "rate (1/s)")), VALUES)


def test_rows_that_resemble_comments_or_units_are_not_lost(write):
    assert len(read(write("item,area,price\nnails,1,2\n# of boxes,2,3\n#3,3,5\n"), x="area")) == 3
    assert len(read(write("area;price\n1'200.5;2'400.5\n1.5;3\n"), x="area")) == 2
    assert len(read(write("film,area,price\nUp,1,2\nHeat,2,3\nMission: Impossible,3,5\n"), x="area")) == 3
    assert len(read(write("age,remark,area,price\n1,a,1,2\n2,b,2,3\nNA,note: new,3,5\n"), x="area")) == 3
    assert "'Source: our own survey'" in read_dataset(write(SAVED["source"]), Choice("price")).notes[0]
    assert fp.fit(write(HEADER + "\nnd,nd,NA\n" + BODY), "price", na="nd", findings=False).dropped == 1
    assert "'m2', '1/s'" in read_dataset(write(SAVED["units"]), Choice("price")).notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "10 km,1,2\n20 km,2,3\nSource,3,5",
        "10 km,1,2\n20 km,2,3\nnew weir,NA,",
        "Site: A,1,\nSite: B,2,\nSite: C,,",
        "#A1,1,\n#A2,2,\n#A3,,",
        "Pad,1,\nTab,2,\nNote,,red",
    ],
)
def test_last_rows_that_resemble_notes_are_predicted(write, rows):
    model = fp.fit({"area": [1, 2, 3], "price": [2, 3, 5]}, "price")
    assert len(model.predict(write(f"name,area,other\n{rows}\n"))) == 3


@pytest.mark.parametrize("notes", ["Source: us\n", "Source: us,\nAll figures rounded,\n"])
def test_a_note_is_not_the_header_of_a_bare_matrix(write, notes):
    np.testing.assert_array_equal(read_matrix(write("1,2\n3,4\n5,7\n" + notes)), [[1, 2], [3, 4], [5, 7]])


def test_a_dash_is_a_minus_or_an_accountants_zero(write):
    np.testing.assert_array_equal(read(write("area,price\n–2, $-  \n1,$5\n"), x="area"), [[-2, 0], [1, 5]])


def test_missing_cells_are_dropped_and_counted(write):
    gaps = ["", "NA", "?", "n/a", "***", "NaN", " ", "#N/A", "-", "null"]
    path = write(CLEAN + "".join(f"1,{gap},2\n" for gap in gaps) + "NA,NA,NA\n,,\n")
    model = fp.fit(path, "price", findings=False)
    assert (model.rows, model.dropped, model.gaps) == (4, 11, {"rate": 11, "area": 1, "price": 1})
    with pytest.raises(fp.InputError, match=r"line \d+: column '\w+' has no value"):
        fp.fit(path, "price", missing="error")


def test_a_workbook_keeps_every_digit_and_names_its_rows(tmp_path):
    def save(last):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
            book.add_worksheet("About").write(0, 0, "Prices")
            sheet = book.add_worksheet("Data")
            sheet.write(1, 1, "A title")
            sheet.write_row(3, 1, ["day", "rate", "price"])
            for row, (day, rate) in enumerate([(2, 1 / 3), (13, 1e-12), (31, "1,000.5"), (31, last)], start=5):
                sheet.write_datetime(row, 1, datetime(2024, 1, day), book.add_format({"num_format": "d/m/yy"}))
                sheet.write_row(row, 2, [rate, 2 / 7])
        return path

    expected = np.column_stack([DAYS, [1 / 3, 1e-12, 1000.5], [2 / 7] * 3])
    np.testing.assert_allclose(read(save("?"), x=["day", "rate"]), expected, rtol=1e-15)
    with pytest.raises(fp.InputError, match="sheet 'Data', row 9: column 'rate' holds 'oops'"):
        read(save("oops"), x="rate")
    with pytest.raises(fp.InputError, match="'About', 'Data'"):
        read(save(1), sheet="Other")


def test_files_of_several_kinds_are_matched_by_name(write, tmp_path):
    write(CLEAN, "part [1].csv")
    write(each_line("{2};{0};{1}").upper().replace(".", ","), "part [2].csv")
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "part [3].parquet")
    np.testing.assert_array_equal(read(str(tmp_path / "part*")), np.tile(VALUES, (3, 1)))
    extra = write(each_line("{0},{1},{2},0").replace("price,0", "price,rate2"))
    with pytest.raises(fp.InputError, match=r"has 'rate2', which .* lacks"):
        read([tmp_path / "part [1].csv", extra], x="rate*")
    for paths, message in [([extra, extra], "twice"), (tmp_path, "folder"), (tmp_path / "none*", "no file")]:
        with pytest.raises(fp.InputError, match=message):
            read(paths)


def test_pipes_and_streams_leave_no_copy_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    np.testing.assert_array_equal(read(io.StringIO(CLEAN)), VALUES)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[SAVED["gzip"]], daemon=True).start()
    np.testing.assert_array_equal(read(pipe), VALUES)
    assert list(tmp_path.iterdir()) == [pipe]


WILD = [
    ("winequality-red_decimal_comma.csv", "quality", ["alcohol"], 1599, [1.8749749, 0.36084177]),
    ("auto-mpg.data", "mpg", ["horsepower", "weight"], 392, [45.640211, -0.047302863, -0.0057941574]),
    ("GLB.Ts+dSST.csv", "J-D", ["Year"], 138, [-14.076071, 0.0072381498]),
    ("Fish.csv", "Weight(g)", ["Vertical Length(cm)", "Height(cm)"], 159, [-502.58933, 27.213466, 20.80475]),
    ("world-data-2023.csv", "emissions", ["population", "land_area"], 188, [-68012.944, 0.0038862294, 0.12362293]),
    ("ENB2012_data.xlsx", "Y1", ["X1", "X5", "X7"], 768, [7.9314919, -34.525945, 6.851263, 20.437968]),
    ("china_income_2018_gbk.csv", "Y", ["X"], 31, [2372.6229, 0.62324208]),
]


@pytest.mark.parametrize(("name", "y", "x", "rows", "expected"), WILD, ids=[case[0] for case in WILD])
def test_public_files(reference, name, y, x, rows, expected):
    model = fp.fit(reference / "wild" / name, y, x, encoding="gbk" if "gbk" in name else None)
    assert model.rows == rows
    np.testing.assert_allclose([model.solution.intercept, *model.solution.coef], expected, rtol=1e-7)


def test_nist_files_as_published(reference):
    model = fp.fit(reference / "nist" / "Longley.dat", "y", findings=False)
    assert (model.rows, model.terms[-1]) == (16, "x6")
    np.testing.assert_allclose(model.solution.intercept, -3482258.63459582, rtol=1e-12)
