import pytest

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.evaluation.alarms import read_labels


@pytest.fixture
def read(tmp_path):
    def run(text):
        path = tmp_path / "labels.csv"
        path.write_bytes(text.encode())
        return read_labels(path)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "12.5,20\n83,90.5\n",
        "12.5 20\n\n83   90.5",
        "\ufeffstart,end\r\n12.5,20\r\n,\r\n83,90.5\r\n",
        "Tail camera, night shift\n\nStart (s);End (s);Note\n12,5;20;two men\n83;90,5;\n",
        "no\tend time\tstart time\n1\t20\t12.5\n2\t90.5\t83\n",
        "note\tstart\tend\nman 2\t12.5\t20\nman 3\t83\t90.5\n",
        "start,note,end\n12.5,went 2 to 3,20\n83,,90.5\n",
        "12,5 20,0\n83,0 90,5\n",
        "1.250e+01 2.000e+01\n8.300e+01 9.050e+01\n",
        "# seen by the day shift\n0:12.5 - 0:20\n1:23-1:30.5 on the belt\n",
        "00:00:12.5 to 00:00:20\n0:01:23 to 0:01:30.5\n",
        "00:00:12,500 --> 00:00:20,000\n00:01:23,000 --> 00:01:30,500\n",
        '"start","end","note"\n"12.5","20","a, b\nand c"\n"83 s","90.5 s",""\n',
        "\u5f00\u59cb\uff0c\u7ed3\u675f\n0\uff1a12.5\uff0c0\uff1a20\n83\uff0c90.5\n",
        "12.500000\t20.000000\tminer\n83.000000\t90.500000\tminer\n",
    ],
)
def test_times_are_read_however_they_were_typed(read, text):
    assert [row.span for row in read(text).rows] == [(12.5, 20), (83, 90.5)]


def test_a_zone_column_is_kept_and_may_be_left_blank(read):
    rows = read("zone,start,end\nbelt,1,2\n,3,4\n").rows
    assert [(row.line, row.zone) for row in rows] == [(2, "belt"), (3, None)]


def test_a_zones_name_may_hold_full_width_brackets(read):
    name = "\u673a\u5c3e\uff081\uff09"
    [row] = read(f"start,end,zone\n1,2,{name}\n").rows
    assert (row.is_for(name), row.is_for("belt")) == (True, False)


@pytest.mark.parametrize("text", ["", "\n", "start,end\n", "# nobody came\n"])
def test_no_rows_means_that_nothing_happens(read, text):
    assert read(text).rows == []


@pytest.mark.parametrize(
    "text",
    [
        "1,7,10,20,30.5,40,1,-1,-1,-1\n3,8,-5,0,10,10,0,-1,-1,-1\n",
        "1 7 10 20 30.5 40 1\n3 8 -5 0 10 10 0\n",
        "frame;id;left;top;width;height;conf\r\n1;7;10;20;30,5;40;1\r\n3;8;-5;0;10;10;0\r\n",
        "1.0, 7, 10, 20, 30.5, 40\n3e0, 8, -5, 0, 10, 10, 0\n",
    ],
)
def test_mot_boxes_count_frames_from_one_and_keep_dont_care(read, text):
    labels = read(text)
    assert labels.frames.tolist() == [0, 2]
    assert labels.boxes.tolist() == [[10, 20, 40.5, 60], [-5, 0, 5, 10]]
    assert labels.counted.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n9,5\n", "line 2: it ends (5) before it starts (9)"),
        ("start,end\n1,2\n5\n", "line 3: '' is not a time"),
        ("start,end\n1:75,2:00\n", "line 2: '1:75' is not a time"),
        ("1O,12\n20,30\n", "line 1"),
        ("1,10,20\n2,30,40\n", "add a header"),
        ("start;end\n1,200;1,300\n", "could be 1200 or 1.200"),
        ("start,duration\n10,20\n", "not frames or lengths"),
        ("start frame,end frame\n10,20\n", "not frames or lengths"),
        ("start (min),end (min)\n10,20\n", "not frames or lengths"),
        ("1,1,n/a,10,5,5\n", "line 1: expected a MOT box"),
        ("0,1,10,10,5,5\n", "frame (from 1)"),
        ("1,1,10,10,5,5\n2,1,10,10\n", "line 2"),
        ("frame,id,x1,y1,x2,y2\n1,1,10,10,50,50\n", "MOT's columns are"),
        ("frame,id,top,left,width,height\n1,1,10,10,50,50\n", "MOT's columns are"),
        ('start,end\n"1,2\n', "quotation mark"),
        ("some notes\n", "expected a start and an end"),
        ("1," * 2000, "over 2,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=r"labels\.csv") as refused:
        read(text)
    assert message in str(refused.value)


def test_labels_of_other_footage_are_refused(read):
    with pytest.raises(InputError, match="runs past the footage"):
        read("14:05:00,14:06:00\n").check_fits(600)
    with pytest.raises(InputError, match="labels frame 101"):
        read("101,1,10,10,5,5\n").check_fits(100, Size(640, 480))
    for box in ("900,10,50,50", "0.1,0.1,0.2,0.5"):
        with pytest.raises(InputError, match="do not fit"):
            read(f"1,1,{box}\n").check_fits(100, Size(640, 480))
