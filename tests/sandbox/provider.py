"""A provider that a test drives by hand."""

import requests

ANNOUNCEMENT = {
    "baseUrl": "https://media.example",
    "mediaToken": "a&b",
    "capabilities": {"canSearchRemotely": True, "canPreview": True},
}


class Provider(requests.Session):
    def __init__(self, letsdj):
        super().__init__()
        self.trust_env = False
        self.headers["Authorization"] = f"Bearer {letsdj.token}"
        self.url = f"{letsdj.url}/providers"

    def poll(self, **query):
        return self.get(f"{self.url}/jobs", params=query)

    def claim(self, **query):
        return [job["id"] for job in self.poll(**query).json()["jobs"]]

    def report(self, job, state="working", **fields):
        return self.post(f"{self.url}/jobs/{job.id}", json={"state": state, **fields})

    def sync(self, *ids, **fields):
        tracks = [{"externalId": each, "title": each} for each in ids]
        return self.post(f"{self.url}/sync", json=ANNOUNCEMENT | {"final": False, "tracks": tracks} | fields)
