"""Types the commands of docs/cluster.md into bash, on a machine that has only the checkout and stand_ins.py."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from factsum_ray.store.location import Location
from factsum_ray.store.runs import Run

ROOT = Path(__file__).parents[2]
AWS, A40, KUBERNETES = "AWS, from an empty account", "Your own A40 machines", "Kubernetes"
STAY_LOCAL = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
SYSTEM_PATH = "/usr/bin:/bin"
CREATED = ["corpus", "nightly", "ranked", "run", "runs", "summaries"]  # by the manual's other pages


def commands(heading):
    sections = dict(part.split("\n", 1) for part in (ROOT / "docs" / "cluster.md").read_text().split("\n## "))
    blocks = re.findall(r"```sh\n(.*?) *```", sections["Before you start"] + sections[heading], re.DOTALL)
    return "".join(map(textwrap.dedent, blocks))


@contextmanager
def manual_cluster(start_head, bucket, recipe):
    """A real head with the settings of the cluster files, but for the recipe. Yields what the stand-ins need."""
    job = {"FACTSUM_DATA": f"{bucket}/politifact", "FACTSUM_OUT": f"{bucket}/runs/politifact"}
    with start_head(cpus=2, env=job | {"FACTSUM_RECIPE": str(recipe)}) as access:
        yield {
            "job": job,
            "token": access["RAY_AUTH_TOKEN"],
            "dashboard_port": urlsplit(access["RAY_API_SERVER_ADDRESS"]).port,
            "s3": {name: value for name, value in os.environ.items() if name.startswith("AWS_")},
            "stay_local": STAY_LOCAL,
        }


def make_checkout(folder, corpus):
    shutil.copytree(corpus, folder / "corpus")
    for name in ("cluster", "factsum_ray", "jobs", "tests/corpus"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, folder)
    for name in CREATED[1:]:
        (folder / name).mkdir()
        (folder / name / "large.jsonl").touch()
    return folder


def type_in(text, cluster, corpus, folder, port, timeout=600):
    """Returns bash's exit status and output. The tunnel takes a free port: 8265 may be somebody's own dashboard."""
    (folder / "cluster.json").write_text(json.dumps(cluster | {"tunnel_port": port}))
    (programs := folder / "bin").mkdir()
    for name in ("aws", "docker", "kubectl", "ray"):
        stand_in = f'"{sys.executable}" "{Path(__file__).with_name("stand_ins.py")}" "{folder}" {name}'
        (programs / name).write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        (programs / name).chmod(0o755)
    bucket = urlsplit(cluster["job"]["FACTSUM_OUT"]).netloc
    text = text.replace("BUCKET=your-bucket", f"BUCKET={bucket}").replace(":8265", f":{port}")
    # With job control (-m), as in a terminal, a command in the background shares the shell's input.
    typed = f"set -meuo pipefail\n{text}echo typed to the end\n"
    env = {"HOME": str(folder), "PATH": f"{programs}:{SYSTEM_PATH}"}
    checkout = make_checkout(folder / "checkout", corpus)
    try:
        with (folder / "terminal").open("w") as terminal:
            streams = {"input": typed.encode(), "stdout": terminal, "stderr": terminal}
            shell = subprocess.run(["bash"], **streams, cwd=checkout, env=env, timeout=timeout, start_new_session=True)
    finally:
        (folder / "shell-ended").touch()
    return shell.returncode, (folder / "terminal").read_text()


def require_only_code(files):
    assert {"factsum_ray/corpus/reading.py", "tests/corpus/test_reading.py", "jobs/full_pipeline.py"} <= files
    assert not {file.partition("/")[0] for file in files} & set(CREATED)


@pytest.fixture(scope="module")
def cluster(require, start_head, bucket, tiny_recipe):
    for program in ("curl", "perl", "rsync"):
        require(shutil.which(program, path=SYSTEM_PATH), program)
    with manual_cluster(start_head, bucket, tiny_recipe) as described:
        yield described


@pytest.mark.parametrize("heading", [AWS, A40, KUBERNETES])
def test_the_commands_work_as_typed(heading, cluster, finished, messy_data, free_ports, tmp_path):
    out = Location.of(cluster["job"]["FACTSUM_OUT"])
    out.delete()
    Location.of(finished / "steps").copy_to(out / "steps")  # so that the job need not train again
    status, terminal = type_in(commands(heading), cluster, messy_data, tmp_path, *free_ports(1))
    assert status == 0 and terminal.splitlines()[-1] == "typed to the end", terminal
    assert re.search(r"Job '\w+' succeeded", terminal)
    assert Run.open(out.uri).metrics == Run.open(finished).metrics
    assert (tmp_path / "checkout" / "report.html").read_bytes() == (out / "report.html").read_bytes()
    assert not (tmp_path / "head").exists()
    if heading != KUBERNETES:
        node = tmp_path / "node"
        require_only_code({file.relative_to(node).as_posix() for file in node.rglob("*")})


@pytest.mark.parametrize(
    ("heading", "left_out", "symptom"),
    [
        (AWS, r"</dev/null(?= &)", "swallowed: "),
        (AWS, r"export RAY_API.*\ncurl.*", "Could not find any running Ray instance"),
        (KUBERNETES, r"kubectl wait.*", "NotFound"),
    ],
)
def test_the_stand_ins_notice_what_is_left_out(heading, left_out, symptom, cluster, messy_data, free_ports, tmp_path):
    text = re.sub(r"aws s3 .*", "", re.sub(left_out, "", commands(heading)))
    _, terminal = type_in(text, cluster, messy_data, tmp_path, *free_ports(1))
    assert "typed to the end" not in terminal.splitlines() and "succeeded" not in terminal
    assert symptom in terminal


def test_rays_own_commands_take_the_manuals_options(monkeypatch):
    from ray.scripts.scripts import cli

    monkeypatch.chdir(ROOT)
    lines = re.findall(r"^ray (up|dashboard|down) ([^<\n]+)", commands(AWS) + commands(A40), re.MULTILINE)
    parsed = [cli.commands[verb].make_context(verb, words.split()).params for verb, words in lines]
    assert [options.get("yes") or options["port"] for options in parsed] == [True, 8265, True] * 2


def test_a_working_dir_upload_holds_the_code_and_no_data(sample, tmp_path):
    from ray._private.runtime_env.packaging import create_package

    create_package(str(make_checkout(tmp_path / "checkout", sample)), tmp_path / "upload.zip", include_gitignore=True)
    with zipfile.ZipFile(tmp_path / "upload.zip") as upload:
        require_only_code(set(upload.namelist()))
