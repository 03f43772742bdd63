"""A real control plane, and a stand-in for the kubelet that runs its pods without containers."""

import base64
import contextlib
import json
import re
import secrets
import ssl
import subprocess

from support import client
from support.certificates import certify
from support.checks import eventually
from support.network import UNPRIVILEGED, Host
from support.paths import BROOD, ROOT
from support.ports import reserved_address

PROGRAMS = ROOT / ".deps/kubernetes/bin"
CHART = ROOT / "deploy/helm/brood"


class ControlPlane(contextlib.ExitStack):
    """etcd, kube-apiserver and kube-controller-manager."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.config = folder / "kubeconfig"

    def start(self):
        etcd, peer, api = self._port(), self._port(), self._port()
        certificate, key = certify(self.folder)
        signer = self.folder / "signer.pem"
        client.run("openssl", "genrsa", "-out", signer)
        token = secrets.token_hex(16)
        (self.folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
        self._configure(f"https://127.0.0.1:{api}", certificate, token)
        self._spawn(
            "etcd",
            f"--data-dir={self.folder}/etcd.data",
            f"--listen-client-urls=http://127.0.0.1:{etcd}",
            f"--advertise-client-urls=http://127.0.0.1:{etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{peer}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={api}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={self.folder}/tokens",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=tests",
            f"--service-account-key-file={signer}",
            f"--service-account-signing-key-file={signer}",
        )
        eventually(lambda: self.kubectl("get", "--raw=/readyz", check=False).returncode == 0, 120)
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.config}",
            "--controllers=deployment,replicaset,serviceaccount,disruption,horizontalpodautoscaling",
            "--leader-elect=false",
            "--secure-port=0",
        )
        return self

    def _port(self):
        with reserved_address() as reservation:
            return reservation.getsockname()[1]

    def _configure(self, url, certificate, token):
        cluster = {"server": url, "certificate-authority": str(certificate)}
        config = {
            "clusters": [{"name": "tests", "cluster": cluster}],
            "users": [{"name": "tests", "user": {"token": token}}],
            "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
            "current-context": "tests",
        }
        self.config.touch(0o600)
        self.config.write_text(json.dumps(config))

    def _spawn(self, program, *flags):
        with (self.folder / f"{program}.log").open("wb") as log:
            process = subprocess.Popen([PROGRAMS / program, *flags], stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.kill)

    def run(self, program, *words, **how):
        env = {"KUBECONFIG": str(self.config), "HOME": str(self.folder)}
        return client.run(PROGRAMS / program, *words, env=env, **how)

    def kubectl(self, *words, **how):
        return self.run("kubectl", *words, **how)


class Namespace:
    """Admits only what meets the Pod Security level `restricted`."""

    def __init__(self, plane, name):
        self.plane = plane
        self.name = name
        plane.kubectl("create", "namespace", name)
        levels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        plane.kubectl("label", "namespace", name, *levels)

    def kubectl(self, *words, **how):
        return self.plane.kubectl(f"--namespace={self.name}", *words, **how)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json").stdout)

    def helm(self, verb, values, **how):
        words = (verb, "brood", CHART, f"--namespace={self.name}", "--values=-")
        return self.plane.run("helm", *words, stdin=json.dumps(values), **how)

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}


class Pod:
    """Runs the build's `brood` as the Pod's specification says, on a host of its own, with no
    capability and a read-only root. Volumes are below `folder`, and the user stays the same.
    """

    def __init__(self, namespace, found, folder):
        self.namespace = namespace
        self.name = found["metadata"]["name"]
        self.spec = found["spec"]
        [self.container] = self.spec["containers"]
        self.folder = folder / self.name
        self.host = Host()
        self._make_volumes()
        self.env = self._variables()
        with (self.folder / "log").open("wb") as log:
            command = self._confined(BROOD, *self.container["args"])
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def close(self):
        self.process.kill()
        self.process.wait()
        self.host.close()

    def _make_volumes(self):
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            path = self.folder / mount["mountPath"].lstrip("/")
            path.mkdir(parents=True)
            if secret := volumes[mount["name"]].get("secret"):
                for key, value in self.namespace.secret(secret["secretName"]).items():
                    (path / key).write_text(value)

    def _variables(self):
        fields = {"metadata.name": self.name, "status.podIP": self.host.address}
        mounts = tuple(mount["mountPath"] for mount in self.container["volumeMounts"])
        env = {}
        for variable in self.container["env"]:
            match variable:
                case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                    value = fields[path]
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self.namespace.secret(name)[key]
                case _:
                    value = re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], variable["value"])
            env[variable["name"]] = f"{self.folder}{value}" if value.startswith(mounts) else value
        return env

    def _confined(self, *command):
        script = """mount --bind "$0" "$0" &&
                    for path in / /tmp /dev/shm; do
                        mountpoint -q $path && mount -o remount,bind,ro $path
                    done && exec "$@" """
        variables = (f"{name}={value}" for name, value in self.env.items())
        mounted = ["unshare", "--mount", "sh", "-c", script, self.folder]
        return [*self.host.enter, *mounted, *UNPRIVILEGED, "env", "-i", *variables, *command]

    def exec(self, *words):
        return client.run(*self._confined(BROOD, *words)).stdout

    def port(self, name):
        [port] = (port for port in self.container["ports"] if port["name"] == name)
        return port["containerPort"]

    def passes(self, probe):
        """Like the kubelet, does not verify the certificate."""
        assert self.process.poll() is None, (self.folder / "log").read_text()
        get = self.container[probe]["httpGet"]
        url = f"{get['scheme'].lower()}://{self.host.address}:{self.port(get['port'])}{get['path']}"
        try:
            return client.request("GET", url, tls=ssl._create_unverified_context()).status == 200
        except OSError:
            return False

    def report_ready(self):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        patch = json.dumps({"status": status})
        self.namespace.kubectl("patch", "pod", self.name, "--subresource=status", "--patch", patch)
