"""The Helm chart against a real control plane, which `make test-helm` installs."""

import contextlib
import itertools
import json
import re

import pytest
import yaml

from conftest import backends
from kubernetes import CHART, ControlPlane, Namespace, Pod
from support import client
from support.certificates import certify
from support.checks import eventually
from support.cluster import Cluster
from support.paths import BROOD, ROOT
from support.s3 import KEY_ID, SECRET

serial = itertools.count(1)

LEAST = {
    "image": {"repository": "brood"},
    "catalog": {"url": "postgres://brood:hidden@db/brood"},
    "store": {"url": "s3://bucket", "accessKeyId": "id", "secretAccessKey": "hidden"},
}
MOST = {
    "image": {"repository": "brood", "tag": "1", "pullSecrets": [{"name": "pull"}]},
    "catalog": {"existingSecret": "catalog"},
    "store": {"url": "s3://bucket/a", "endpoint": "https://s3", "existingSecret": "store"},
    "tls": {"existingSecret": "tls"},
    "node": {"storageClass": "fast"},
    "autoscaling": {"enabled": False},
    "disruptionBudget": {"maxUnavailable": "10%"},
    "service": {"type": "LoadBalancer", "annotations": {"a": "b"}, "postgresPort": 5432},
    "networkPolicy": {"clients": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]},
    "options": {"cooldown": "5m", "history_rows": 1000000, "open_signup": True},
    "podAnnotations": {"a": "b"},
    "nodeSelector": {"disk": "nvme"},
    "tolerations": [{"key": "warehouse", "operator": "Exists"}],
}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as plane:
        yield plane.start()


@pytest.fixture
def namespace(plane):
    return Namespace(plane, f"test{next(serial)}")


def validate(namespace, manifests):
    strictly = ("--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors")
    return namespace.kubectl("apply", *strictly, "--filename=-", stdin=manifests, check=False)


@pytest.mark.parametrize("values", [LEAST, MOST], ids=["least", "most"])
def test_server_accepts_every_manifest(namespace, values):
    namespace.plane.run("helm", "lint", "--strict", CHART, "--values=-", stdin=json.dumps(values))
    manifests = namespace.helm("template", values).stdout
    checked = validate(namespace, manifests)
    assert checked.returncode == 0, checked.stderr
    assert "hidden" not in manifests
    kinds = {manifest["kind"] for manifest in yaml.safe_load_all(manifests)}
    always = {"Deployment", "Service", "PodDisruptionBudget", "NetworkPolicy"}
    assert kinds == always | ({"Secret", "HorizontalPodAutoscaler"} if values is LEAST else set())


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("readinessProbe", "readyProbe", "readyProbe"),
        ("runAsNonRoot: true", "runAsNonRoot: false", 'violate PodSecurity "restricted'),
    ],
)
def test_server_refuses_a_spoilt_manifest(namespace, right, wrong, complaint):
    checked = validate(namespace, namespace.helm("template", LEAST).stdout.replace(right, wrong))
    assert checked.returncode != 0
    assert complaint in checked.stderr


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"image": {}}, "image.repository is required"),
        ({"catalog": {}}, "catalog.url or catalog.existingSecret is required"),
        ({"store": {"existingSecret": "store"}}, "store.url is required"),
        ({"store": {"url": "s3://bucket"}}, "store.accessKeyId or store.existingSecret"),
        ({"options": {"drain_timeout": "1h"}}, "options.drain_timeout cannot be set"),
        ({"options": {"s3_secret_access_key": "x"}}, "options.s3_secret_access_key cannot be set"),
        ({"node": {"memoryGB": 8}}, "memoryGB"),
    ],
)
def test_bad_values_are_named(namespace, change, complaint):
    assert complaint in namespace.helm("template", LEAST | change, check=False).stderr


def test_chart_agrees_with_the_program_and_the_image(namespace):
    manifests = namespace.helm("template", MOST).stdout
    options = re.findall(r"--([\w-]+)", client.run(BROOD, "serve", "--help").stdout)
    variables = {name.lower().replace("_", "-") for name in re.findall(r"BROOD_(\w+)\n", manifests)}
    assert {"peer", "history-rows"} < variables <= set(options)
    assert 'value: "1000000"' in manifests
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert version in client.run(BROOD, "--version").stdout.split()
    [user] = re.findall(r"runAsUser: (\d+)", manifests)
    assert f"USER {user}:" in (ROOT / "Dockerfile").read_text()


@pytest.fixture
def pods(namespace, tmp_path):
    """The three ready pods of a release, on a catalog and a prefix that no node has used."""
    unused = Cluster(tmp_path, backends, nodes=0)
    certificate, key = certify(tmp_path)
    namespace.kubectl("create", "secret", "tls", "tls", f"--cert={certificate}", f"--key={key}")
    store = {"url": unused.env["BROOD_STORE"], "endpoint": backends.s3.url}
    values = LEAST | {
        "catalog": {"url": unused.env["BROOD_CATALOG"]},
        "store": store | {"accessKeyId": KEY_ID, "secretAccessKey": SECRET},
        "tls": {"existingSecret": "tls"},
        "options": {"node_timeout": "30s"},
    }
    namespace.helm("install", values)
    # The autoscaler raises the Deployment to its minimum, and each Pod has to pass admission.
    eventually(lambda: len(namespace.get("pods")["items"]) == 3, 120)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(unused.discard)
        pods = [
            cleanup.enter_context(contextlib.closing(Pod(namespace, found, tmp_path)))
            for found in namespace.get("pods")["items"]
        ]
        for pod, probe in itertools.product(pods, ("startup", "liveness", "readiness")):
            eventually(lambda: pod.passes(f"{probe}Probe"))  # noqa: B023
        yield pods


def connect(pod, token):
    address = f"host={pod.host.address} port={pod.port('postgres')}"
    return client.connect(f"{address} user=admin password={token} dbname=my_db sslmode=require")


def test_pods_form_a_cluster_and_one_drains(namespace, pods):
    first, second, third = pods
    token = third.exec("token", "recover").split()[-1]
    with connect(first, token) as connection:
        connection.execute("CREATE TABLE t AS FROM range(1000000); CHECKPOINT")
        with connect(second, token) as other:
            assert other.value("SELECT count(*) FROM t") == 1000000

        connection.execute("BEGIN; INSERT INTO t VALUES (-1)")
        first.process.terminate()
        eventually(lambda: not first.passes("readinessProbe"))
        assert first.passes("livenessProbe")
        connection.execute("COMMIT")
    assert first.process.wait() == 0
    with connect(third, token) as connection:
        assert connection.value("SELECT count(*) FROM t") == 1000001

    delay = first.container["lifecycle"]["preStop"]["sleep"]["seconds"]
    drain = int(first.env["BROOD_DRAIN_TIMEOUT"].removesuffix("s"))
    assert first.spec["terminationGracePeriodSeconds"] > delay + drain


def test_budget_lets_one_pod_go_at_a_time(namespace, pods):
    def evict(pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        path = f"/api/v1/namespaces/{namespace.name}/pods/{pod.name}/eviction"
        how = {"stdin": json.dumps(eviction), "check": False}
        return namespace.kubectl("create", f"--raw={path}", "--filename=-", **how)

    for pod in pods:
        pod.report_ready()
    eventually(lambda: namespace.get("pdb", "brood")["status"]["disruptionsAllowed"] == 1)
    assert evict(pods[0]).returncode == 0
    assert "disruption budget" in evict(pods[1]).stderr
