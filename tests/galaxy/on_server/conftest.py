"""A user of the running server, with a history of their own."""

import gzip
import os
import time

import pytest
from bioblend.galaxy import GalaxyInstance
from galaxy_tools.local.history import add_examples
from galaxy_tools.local.server import Server

PATIENCE = 600
_BUSY = {"new", "upload", "queued", "running", "waiting", "setting_metadata"}


class History:
    def __init__(self, galaxy, id):
        self.galaxy, self.id = galaxy, id

    def upload(self, name, content, build="?", datatype="auto"):
        """`content` is text or a text file."""
        if not isinstance(content, str):
            content = (gzip.decompress if content.suffix == ".gz" else bytes)(content.read_bytes()).decode()
        element = {"src": "pasted", "paste_content": content, "ext": datatype, "dbkey": build, "name": name}
        payload = {"history_id": self.id, "targets": [{"destination": {"type": "hdas"}, "elements": [element]}]}
        submitted = self.galaxy.make_post_request(f"{self.galaxy.url}/tools/fetch", payload)
        self.wait()
        return {"src": "hda", "id": submitted["outputs"][0]["id"]}

    def collect(self, name, datasets):
        members = [{"name": element, **dataset} for element, dataset in datasets.items()]
        description = {"name": name, "collection_type": "list", "element_identifiers": members}
        return {"src": "hdca", "id": self.galaxy.histories.create_dataset_collection(self.id, description)["id"]}

    def wait(self):
        deadline = time.monotonic() + PATIENCE
        while _BUSY & {job["state"] for job in self.galaxy.jobs.get_jobs(history_id=self.id)}:
            assert time.monotonic() < deadline, "A job is still running."
            time.sleep(1)

    def run(self, tool, inputs, state="ok"):
        """The finished job, which must be in this state."""
        submitted = self.galaxy.tools.run_tool(self.id, f"epicast_{tool}", inputs)
        self.wait()
        job = self.galaxy.jobs.show_job(submitted["jobs"][0]["id"], full_details=True)
        assert job["state"] == state, job["stderr"]
        return job

    def objections(self, tool, inputs):
        """What the form shows beside its fields. With any, it cannot be run."""
        return self.galaxy.tools.build(f"epicast_{tool}", inputs, history_id=self.id)["errors"]

    def contents(self):
        """What the history shows, by name."""
        shown = self.galaxy.histories.show_history(self.id, contents=True, visible=True, deleted=False)
        return {item["name"]: item for item in shown}

    def reference(self, name):
        item = self.contents()[name]
        return {"src": "hda" if item["history_content_type"] == "dataset" else "hdca", "id": item["id"]}

    def elements(self, collection):
        """Datasets by identifier, nested as the collection is."""

        def members(found):
            return {
                one["element_identifier"]: members(one["object"]) if "elements" in one["object"] else one["object"]
                for one in found["elements"]
            }

        found = members(self.galaxy.dataset_collections.show_dataset_collection(collection["id"]))
        assert found, "The collection is empty."
        return found

    def details(self, dataset):
        return self.galaxy.datasets.show_dataset(dataset["id"])

    def download(self, dataset):
        # Without `raw`, a report would come as a zip file.
        reply = self.galaxy.make_get_request(
            f"{self.galaxy.url}/datasets/{dataset['id']}/display", params={"raw": True}
        )
        reply.raise_for_status()
        return reply.content

    def text(self, dataset):
        return self.download(dataset).decode()


@pytest.fixture(scope="session")
def server():
    return Server(*(os.environ[f"EPICAST_GALAXY_{name}"] for name in ("URL", "PASSWORD", "KEY")))


@pytest.fixture(scope="session")
def galaxy(server):
    return GalaxyInstance(server.url, server.key)


@pytest.fixture
def history(galaxy, request):
    return History(galaxy, galaxy.histories.create_history(request.node.name)["id"])


@pytest.fixture
def examples(server, galaxy, request):
    """A copy of the example history, as `serve` creates it."""
    original = History(galaxy, add_examples(server))
    original.wait()
    copy = galaxy.make_post_request(f"{galaxy.url}/histories", {"history_id": original.id, "name": request.node.name})
    return History(galaxy, copy["id"])
