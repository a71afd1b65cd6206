"""deploy/, checked by the real tools as far as they go without a container engine."""

import importlib
import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import prometheus_client
import pytest
import trustme
import yaml

from tests.brokers import free_port, until
from tests.sinks.servers import program, serving
from vobert_plugins.sinks import open_sinks
from vobert_workers.cli.arguments import ROLES, build_parser
from vobert_workers.pipeline.config import ModelSettings, load_config

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus/rules.yaml"


def run(name, package, *args, **options):
    done = subprocess.run(
        [program(name, f"install {package}"), *args], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kubectl(*args, **options):
    return run("kubectl", "conda-forge's kubernetes-client", *args, **options)


@pytest.mark.parametrize("folder", ["compose", "kubernetes"])
def test_the_configurations_load(folder, monkeypatch):
    monkeypatch.setenv("WEBHOOK_URL", "https://hooks.example")
    assert len(open_sinks(load_config(DEPLOY / folder / "vobert.toml").sinks)) == 1


def test_the_image_has_the_default_encoder_and_no_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert f"ARG ENCODER={ModelSettings().encoder}\n" in dockerfile
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE) == ["10001"]


def test_compose_accepts_the_file(tmp_path):
    command = ["--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json"]
    output = run(
        "docker-compose", "conda-forge's docker-compose", *command, env=os.environ | {"LOGS": tmp_path}
    )
    services = json.loads(output)["services"]
    assert build_parser().parse_args(services["worker"]["command"]).role == "all"
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(Path(v["source"]).exists() for v in service.get("volumes", []) if v["type"] == "bind")


@pytest.fixture
def manifests(tmp_path):
    """Every object, with the optional components switched on."""
    kustomization = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes") / "kustomization.yaml"
    kustomization.write_text(re.sub(r"(?m)^# (?=components|  -)", "", kustomization.read_text()))
    return list(yaml.safe_load_all(kubectl("kustomize", kustomization.parent)))


@pytest.fixture
def cluster(tmp_path):
    """kubectl's options for a Kubernetes API server with no nodes, which checks objects and runs nothing."""
    etcd = program("etcd", "install conda-forge's etcd")
    server = program("kube-apiserver", "install conda-forge's kubernetes-server")
    token, authority, key = secrets.token_hex(), trustme.CA(), tmp_path / "key"
    authority.cert_pem.write_to_path(tmp_path / "ca")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    (tmp_path / "tokens").write_text(f"{token},admin,1,system:masters\n")
    port, etcd_port = free_port(), free_port()
    store, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
    etcd_options = f"--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer}"
    server_options = f"""
        --etcd-servers={store} --secure-port={port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --endpoint-reconciler-type=none --token-auth-file=tokens --authorization-mode=RBAC
        --tls-cert-file=key --tls-private-key-file=key --service-account-issuer=test
        --service-account-key-file=key --service-account-signing-key-file=key
    """
    options = [f"--server=https://127.0.0.1:{port}", f"--token={token}", f"--kubeconfig={os.devnull}"]
    options += [f"--certificate-authority={tmp_path / 'ca'}", f"--cache-dir={tmp_path / 'cache'}"]
    with (
        serving([etcd, *etcd_options.split()], etcd_port, tmp_path),
        serving([server, *server_options.split()], port, tmp_path),
    ):
        until(
            lambda: (
                not subprocess.run(
                    ["kubectl", *options, "get", "--raw=/readyz"], capture_output=True
                ).returncode
            )
        )
        yield options


def test_kubernetes_admits_the_workers_under_its_strictest_policy(manifests, cluster):
    policy = {"pod-security.kubernetes.io/warn": "restricted"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "vobert", "labels": policy}}
    native = [item for item in manifests if item["kind"] != "ScaledObject"]  # that kind comes with KEDA
    apply = ["apply", "--validate=strict", "--warnings-as-errors", "--filename=-"]
    output = kubectl(*cluster, *apply, input=yaml.dump_all([namespace, *native]))
    assert output.count("deployment.apps/") == len(ROLES)


def test_the_manifests_fit_the_workers(manifests):
    config = load_config(DEPLOY / "compose/vobert.toml")
    pods = {
        m["metadata"]["name"]: m["spec"]["template"]["spec"] for m in manifests if m["kind"] == "Deployment"
    }
    roles = {name: build_parser().parse_args(pod["containers"][0]["args"]).role for name, pod in pods.items()}
    assert sorted(roles.values()) == sorted(ROLES)
    for name, pod in pods.items():
        [worker] = pod["containers"]
        assert worker["ports"][0]["containerPort"] == config.metrics.port
        assert (
            ("cuda" in worker["image"])
            == ("nvidia.com/gpu" in worker["resources"]["limits"])
            == (roles[name] == "score")
        )
    scalers = [m["spec"] for m in manifests if m["kind"] == "ScaledObject"]
    groups = {
        roles[s["scaleTargetRef"]["name"]]: s["triggers"][0]["metadata"]["consumerGroup"] for s in scalers
    }
    assert groups == {role: config.kafka.named(role) for role in ("parse", "window", "score")}


HEALTHY = {
    **{f'vobert_ready{{role="{role}"}}': "1x600" for role in ROLES},
    'vobert_sink_held{sink="siem"}': "0x600",
    'vobert_lag_records{role="parse"}': "0 9000 " * 300,
    'vobert_records_lost_total{role="parse"}': "0x600",
    'vobert_records_refused_total{role="parse"}': "0+1x600",
    'vobert_records_refused_total{role="forward.siem"}': "0x600",
    "vobert_lines_received_total": "0+1000x600",
    "vobert_retrain_advised": "0x600",
    "vobert_model_ignored": "0x600",
    "vobert_windows_closed_early_total": "0x600",
}
TROUBLES = {
    "VobertRoleMissing": {'vobert_ready{role="score"}': "1x400"},
    "VobertSinkMissing": {'vobert_sink_held{sink="siem"}': "0x480"},
    "VobertSinkHeld": {'vobert_sink_held{sink="siem"}': "1x600", 'vobert_ready{role="forward"}': "0x600"},
    "VobertNotReady": {'vobert_ready{role="window"}': "0x600"},
    "VobertRecordsLost": {'vobert_records_lost_total{role="parse"}': "0x490 7x100"},
    "VobertNoLines": {name: "5x600" for name in HEALTHY if "_total" in name},
    "VobertFallingBehind": {'vobert_lag_records{role="parse"}': "0+500x600"},
    "VobertAlertsRefused": {'vobert_records_refused_total{role="forward.siem"}': "0x490 1x100"},
    "VobertRecordsRefused": {'vobert_records_refused_total{role="parse"}': "0+20x600"},
    "VobertWindowsCutShort": {"vobert_windows_closed_early_total": "0+1x600"},
    "VobertModelStale": {"vobert_retrain_advised": "1x600"},
    "VobertModelIgnored": {"vobert_model_ignored": "1x600"},
}


def test_the_rules_use_metrics_that_workers_have():
    for module in ("worker", "roles.score"):
        importlib.import_module(f"vobert_workers.kafka.{module}")
    exported = re.findall(r"# TYPE (\w+)", prometheus_client.generate_latest().decode())
    assert set(re.findall(r"vobert_\w+", RULES.read_text())) <= set(exported)


def test_each_rule_fires_for_its_own_trouble_alone(tmp_path):
    def case(trouble):
        firing = [{"labels": f'{{alertname="{trouble}"}}', "value": 1}] if trouble else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        series = HEALTHY | TROUBLES.get(trouble, {})
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values.strip()} for name, values in series.items()],
            "promql_expr_test": [{"expr": query, "eval_time": "500m", "exp_samples": firing}],
        }

    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(TROUBLES)
    tests = {
        "rule_files": [str(RULES)],
        "evaluation_interval": "5m",
        "tests": list(map(case, [None, *TROUBLES])),
    }
    (tmp_path / "tests.yaml").write_text(yaml.dump(tests))
    assert "SUCCESS" in run("promtool", "Debian's prometheus", "test", "rules", tmp_path / "tests.yaml")
