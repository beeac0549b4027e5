import json
import socket
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from footpoint.cli import main
from footpoint.playground.scene import MOST_POINTS
from footpoint.playground.server import LARGEST_BODY, listen

LINE = '{"points": [[0, 1], [1, 3]]}'


@pytest.fixture
def send(address):
    def send(body=None, path="/fit", **headers):
        connection = HTTPConnection(urlsplit(address).netloc, timeout=30)
        connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        status, text = response.status, response.read().decode()
        connection.close()
        return status, text

    return send


def test_a_scene_is_fitted(send):
    status, text = send(LINE)
    assert status == 200
    assert json.loads(text)["fit"]["coefficients"] == pytest.approx([1, 2])


def test_the_largest_scene_is_accepted(send):
    points = [[-(i + 1) / 21, -(i % 7 + 1) / 3] for i in range(MOST_POINTS)]
    status, text = send(json.dumps({"points": points, "loss": "huber", "degree": 7, "ridge": 10000}))
    assert status == 200
    assert len(json.loads(text)["fit"]["leverage"]) == MOST_POINTS


@pytest.mark.parametrize(
    ("body", "place"),
    [
        *((f'{{"points": [[0, {y}]]}}', "points.0.1") for y in ["NaN", "Infinity", "1e999", "5.1", '"1"', "true"]),
        *((f'{{"points": [], "degree": {degree}}}', "degree") for degree in [0, 8, 1.5, "true"]),
        *((f'{{"points": [], "ridge": {ridge}}}', "ridge") for ridge in [-1, 1e5, "NaN", '"auto"']),
        pytest.param(json.dumps({"points": [[0, 0]] * (MOST_POINTS + 1)}), "points", id="too many"),
        ('{"points": [[1, 2, 3]]}', "points.0"),
        ('{"points": [], "loss": "cubic"}', "loss"),
        ('{"points": [], "degre": 2}', "degre"),
        ("{}", "points"),
        ("[]", "the scene"),
        (b"\xff{", "the scene"),
        pytest.param("[" * 5000, "the scene", id="deep"),
    ],
)
def test_a_bad_scene_is_refused_by_name(send, body, place):
    status, text = send(body)
    assert status == 422
    assert json.loads(text)["error"].startswith(f"{place}: ")


def test_a_long_body_is_refused_whether_or_not_it_says_so(send):
    body = LINE.ljust(LARGEST_BODY + 1).encode()
    assert send(body)[0] == send(iter([body[:100], body[100:]]))[0] == 413
    assert send(body[:-1])[0] == 200


def test_only_json_is_read(send):
    assert send(LINE, **{"Content-Type": "text/plain"})[0] == 415


@pytest.mark.parametrize(("host", "status"), [("localhost:80", 200), ("a.test", 400), ("localhost.a.test", 400)])
def test_only_loopback_names_are_answered(send, host, status):
    assert send(LINE, Host=host)[0] == send(path="/", Host=host)[0] == status


def test_only_the_page_is_served(send):
    assert send(path="/main.js")[0] == 200
    assert send(path="/../server.py")[0] == 404


def test_it_listens_on_loopback():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_port_in_use_is_a_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="2"):
        main(["playground", "--port", str(taken.getsockname()[1])])
    assert "cannot listen on port" in capsys.readouterr().err


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(SystemExit, match="2"):
        main(["playground"])
    assert "[playground]" in capsys.readouterr().err
