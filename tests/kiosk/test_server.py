import http.client
import json
import socket
from urllib.parse import urlsplit

import pytest

from edge_agent.errors import InputError
from edge_agent.kiosk import serve_page
from edge_agent.settings import Settings
from tests.support import wait_for


class Client:
    def __init__(self, url):
        self.host = urlsplit(url).netloc
        self.stream = self.request("GET", "/events")
        hello = next(line for line in self.stream if line.startswith(b"data:"))
        self.own = {"Origin": f"http://{self.host}", "X-Page-Token": json.loads(hello[5:])["token"]}

    def request(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection(self.host, timeout=60)
        connection.request(method, path, body, {"Connection": "close", **dict(headers)})
        return connection.getresponse()

    def begin(self, **changes):
        headers = {name: value for name, value in (self.own | changes).items() if value}
        body = json.dumps({"arrival": {"age": 6, "consent": True}})
        return self.request("POST", "/do/begin", body, headers).status


@pytest.fixture
def client(booth):
    with booth.served() as url:
        yield Client(url)


def test_only_the_page_itself_can_open_the_microphone(booth, client):
    other = client.host.replace("127.0.0.1", "rebound.example")
    assert client.begin(Origin="http://127.0.0.1:1") == 403
    assert client.begin(Origin="null") == 403
    assert client.begin(Origin=None) == 403
    assert client.begin(Host=other, Origin=f"http://{other}") == 403
    assert client.begin(**{"Sec-Fetch-Site": "same-site"}) == 403
    assert client.begin(**{"X-Page-Token": "guess"}) == 400
    assert client.request("GET", "/events", headers={"Host": other}).status == 403
    assert booth.room.openings == 0
    assert client.begin() == 200
    wait_for(lambda: booth.room.state == "listening")
    client.stream.close()
    wait_for(lambda: booth.room.state == "closed")


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/do/begin", "{", 400),
        ("/do/begin", "[]", 400),
        ("/do/begin", "[" * 4000, 400),
        ("/do/begin", '{"self": 1, "arrival": {}}', 400),
        ("/do/begin", '{"arrival": {"age": NaN, "consent": true}}', 400),
        ("/do/begin", " " * 5000, 413),
        ("/do/connect", "{}", 400),
    ],
    ids=["broken", "list", "deep", "extra", "nan", "large", "unknown"],
)
def test_a_bad_request_is_refused(client, path, body, status):
    assert client.request("POST", path, body, client.own).status == status


def test_no_other_file_is_served(client):
    for path in ("/../desk.py", "/%2e%2e/desk.py", "/media/999", "/emoji/..%2Fx", "/emoji/x"):
        assert client.request("GET", path).status == 404


def test_a_taken_port_is_an_error_only_if_the_page_was_asked_for():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with serve_page(Settings(kiosk_port=port), None, None, None, None) as url:
            assert url is None
        asked = serve_page(Settings(kiosk=True, kiosk_port=port), None, None, None, None)
        with pytest.raises(InputError, match="set kiosk_port"), asked:
            pass
