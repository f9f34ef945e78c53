import hashlib
import json
import socket
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlparse

import pytest

from dbcascade.datasets.catalog import CATALOG, describe_source
from dbcascade.datasets.loading import UnavailableError, load_dataset

OFFLINE_DATASETS = [
    name for name, entry in CATALOG.items() if entry.provider or describe_source(name) == "bundled"
]


def build_phoneme_responses(n_rows):
    """Return OpenML's responses for a `phoneme` dataset of `n_rows` rows, by API endpoint."""
    feature_names = list("abcde")
    header = "".join(f"@attribute {name} numeric\n" for name in feature_names)
    rows = "".join(f"{index % 7},1,2,3,4,{1 + index % 2}\n" for index in range(n_rows))
    arff = f"@relation r\n{header}@attribute Class {{1,2}}\n@data\n{rows}".encode()
    description = {
        "id": "1489",
        "name": "phoneme",
        "version": "1",
        "status": "active",
        "format": "ARFF",
        "url": "https://openml.invalid/download/1",
        "file_id": "1",
        "description": "",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
    }
    columns = [
        {
            "index": str(index),
            "name": name,
            "data_type": "nominal" if name == "Class" else "numeric",
            "is_target": "true" if name == "Class" else "false",
            "is_ignore": "false",
            "is_row_identifier": "false",
            "number_of_missing_values": "0",
        }
        for index, name in enumerate([*feature_names, "Class"])
    ]
    return {
        "download": arff,
        "data": json.dumps({"data_set_description": description}).encode(),
        "features": json.dumps({"data_features": {"feature": columns}}).encode(),
        "qualities": json.dumps({"data_qualities": {"quality": []}}).encode(),
    }


class OpenMLHandler(BaseHTTPRequestHandler):
    timeout = 60  # instead of the default timeout that the client sets

    def do_GET(self):
        self.server.n_requests += 1
        self.send_response(200)
        endpoint = self.path.split("/")[-2]
        fault = self.server.fault if endpoint == "download" else None
        body = self.server.responses[endpoint]
        if fault == "closed within a chunk":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s" % (len(body), body)
        self.end_headers()
        self.wfile.write(body[:1000] if fault else body)
        if fault == "stalled":
            self.rfile.read()  # returns when the client disconnects

    def log_message(self, *args):
        pass


@pytest.fixture
def openml_server(monkeypatch):
    """Redirect OpenML requests to a loopback server that serves its `responses` attribute."""
    with HTTPServer(("127.0.0.1", 0), OpenMLHandler) as server:
        server.n_requests = 0
        server.fault = None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        monkeypatch.setattr(
            "sklearn.datasets._openml.urlopen",
            lambda request: opener.open(base_url + urlparse(request.full_url).path),
        )
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", OFFLINE_DATASETS)
def test_offline_dataset_has_catalog_shape(name):
    assert load_dataset(name).table.shape == CATALOG[name].shape


def test_openml_dataset_is_fetched_once_and_cached(openml_server):
    openml_server.responses = build_phoneme_responses(5404)
    assert load_dataset("phoneme").table.shape == (5404, 5)
    n_initial_requests = openml_server.n_requests
    assert load_dataset("phoneme").classes.tolist() == [1, 2]
    assert openml_server.n_requests == n_initial_requests > 0


def test_openml_dataset_with_wrong_shape_is_rejected(openml_server):
    openml_server.responses = build_phoneme_responses(50)
    with pytest.raises(UnavailableError, match=r"shape \(50, 5\)"):
        load_dataset("phoneme")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("stalled", "timed out"), ("closed", "checksum"), ("closed within a chunk", "IncompleteRead")],
)
def test_failed_download_is_reported_and_can_be_repeated(openml_server, monkeypatch, fault, reason):
    openml_server.responses = build_phoneme_responses(5404)
    openml_server.fault = fault
    with monkeypatch.context() as patch:
        if fault == "stalled":
            patch.setattr("dbcascade.datasets.loading.OPENML_TIMEOUT_SECONDS", 0.3)
        with pytest.raises(UnavailableError, match=f"could not be fetched from OpenML.*{reason}"):
            load_dataset("phoneme")
    assert socket.getdefaulttimeout() is None
    openml_server.fault = None
    assert load_dataset("phoneme").table.shape == (5404, 5)


def test_data_directory_takes_precedence_over_openml(churn, monkeypatch):
    churn.rename(columns={"churned": "class"}).to_csv("german.csv.gz", index=False)
    monkeypatch.setenv("DBCASCADE_DATA", ".")
    assert len(load_dataset("german").labels) == 240
