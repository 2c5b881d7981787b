"""One cluster in several sites, from one inventory."""

import subprocess
import threading
import time
from contextlib import contextmanager

from integration.harness import Site, eventually
from lab import network, paths


def second_cluster(change):
    subprocess.run(["lab", "second", change], check=True, timeout=200)


class Sites(Site):
    """Its own variables are the group's. Each site has those of a host."""

    def __init__(self, folder, **variables):
        super().__init__(folder, **variables)
        self.variables = {"name": self.name} | {
            k: v for k, v in self.variables.items() if k not in ("namespace", "replsets")
        }
        self.sites = {}

    def add(self, host, second=False, **variables):
        site = self.sites[host] = Site(self.folder)
        site.variables = {"namespace": site.namespace, **variables}
        if second:
            site.kubeconfig = str(paths.STATE / network.SECOND.folder / "kubeconfig")
            site.variables |= {"kubeconfig": site.kubeconfig, "cluster_domain": network.SECOND.domains[0]}
        self.env = site.confined().env
        return site

    def start(self, *arguments, **options):
        hosts = {
            host: {f"mongodb_{key}": value for key, value in site.variables.items()}
            for host, site in self.sites.items()
        }
        return super().start(*arguments, **options | {"hosts": hosts})

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options), seconds=1200)

    def remove(self):
        for site in self.sites.values():
            site.remove()


@contextmanager
def on_two_clusters(folder, **variables):
    """There is only one second cluster, so all tests that use it are in one file."""
    second_cluster("start")
    both = Sites(folder, sites=["east", "west"], **variables)
    try:
        yield both
    finally:
        second_cluster("start")
        both.remove()
        eventually(lambda: not any(site.all("pod,pvc") for site in both.sites.values()), 300)
        second_cluster("stop")


@contextmanager
def counting_ready(*sites):
    """Fills a list with how many pods were ready, look by look."""
    counts, done = [], threading.Event()

    def look():
        while not done.is_set():
            before = [site.ready() for site in sites]
            # One that is down in both rounds was down at the moment between them.
            counts.append(sum(len(ready | site.ready()) for ready, site in zip(before, sites, strict=True)))
            time.sleep(0.5)

    watcher = threading.Thread(target=look)
    watcher.start()
    try:
        yield counts
    finally:
        done.set()
        watcher.join()
