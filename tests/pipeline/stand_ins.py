"""The programs that docs/cluster.md calls and a test cannot: `stand_ins.py FOLDER PROGRAM ARGUMENT...`.

Each does what the real one does wherever a line of the manual could go wrong. `ray job` is Ray's own. FOLDER has
`cluster.json`, which describes the running head and its S3 server, and keeps what one call leaves for the next.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

FOLDER, PROGRAM, *ARGUMENTS = sys.argv[1:]
STATE = Path(FOLDER)
CLUSTER = json.loads((STATE / "cluster.json").read_text())
TUNNEL_SECONDS = 1


def require(condition, message):
    if not condition:
        sys.exit(f"{PROGRAM}: {message}")


def require_the_heads_settings(text):
    """The head was started beforehand, so the cluster file must ask for the places that it has."""
    for name, value in CLUSTER["job"].items():
        require(re.search(rf"{name}\W+(value: \")?{re.escape(value)}['\"]", text), f"the file's {name} is not {value}")


def aws(service, verb, *arguments):
    if (service, verb) == ("cloudformation", "deploy"):
        parser = argparse.ArgumentParser()
        for option in ("--stack-name", "--template-file", "--capabilities", "--parameter-overrides"):
            parser.add_argument(option, required=True, nargs="+")
        given = parser.parse_args(arguments)
        template = Path(*given.template_file).read_text()
        values = dict(pair.split("=") for pair in given.parameter_overrides)
        require(re.fullmatch(re.search("AllowedPattern: '(.+)'", template)[1], values["SshFrom"]), "bad SshFrom")
        require(CLUSTER["job"]["FACTSUM_OUT"].startswith(f"s3://{values['Bucket']}/runs/"), "the roles lack the bucket")
        return
    os.environ.update(CLUSTER["s3"])
    import boto3

    client = boto3.client("s3")
    bucket, _, key = next(word for word in arguments if word.startswith("s3://"))[5:].partition("/")
    match service, verb, *arguments:
        case "s3", "mb", _:
            with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
                client.create_bucket(Bucket=bucket)
        case "s3", "sync", folder, _:
            require(Path(folder).is_dir(), f"The user-provided path {folder} does not exist.")
            for file in filter(Path.is_file, Path(folder).rglob("*")):
                client.upload_file(str(file), bucket, f"{key}/{file.relative_to(folder)}")
        case "s3", "cp", _, ".":
            client.download_file(bucket, key, Path(key).name)
        case _:
            require(False, "no such command")


def ray(verb, *arguments):
    if verb == "job":
        return real_ray(verb, *arguments)
    file = Path(next(word for word in arguments if word.endswith(".yaml")))
    # Ray asks before it starts or ends machines. Then it runs `ssh -tt`, which reads whatever is typed.
    require(verb == "dashboard" or "--yes" in arguments or sys.stdin.readline() == "y\n", "Aborted!")
    if typed := sys.stdin.read():
        print(f"swallowed: {typed}", flush=True)
    if verb == "up":
        return ray_up(file)
    require((STATE / "head").read_text() == file.name, "Head node of cluster not found!")
    return tunnel() if verb == "dashboard" else (STATE / "head").unlink()


def ray_up(file):
    import yaml

    config = yaml.safe_load(file.read_text())
    require_the_heads_settings("".join(config["setup_commands"]))
    filters = [f"--exclude={pattern}" for pattern in config["rsync_exclude"]]
    filters += [f"--filter=dir-merge,- {name}" for name in config["rsync_filter"]]
    subprocess.run(["rsync", "-a", *filters, config["file_mounts"]["~/factsum-ray"] + "/", STATE / "node"], check=True)
    token = Path.home() / ".ray" / "auth_token"
    token.parent.mkdir()
    token.touch(0o600)
    token.write_text(CLUSTER["token"])
    (STATE / "head").write_text(file.name)


def tunnel():
    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    time.sleep(TUNNEL_SECONDS)
    with socket.create_server(("127.0.0.1", CLUSTER["tunnel_port"])) as listener:
        listener.settimeout(0.2)
        while not (STATE / "shell-ended").exists():
            with suppress(TimeoutError):
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", CLUSTER["dashboard_port"]))
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=copy, args=direction, daemon=True).start()


def real_ray(*arguments):
    """As on a laptop: the heads that run on this machine for the tests cannot be seen."""
    if str(CLUSTER["tunnel_port"]) in os.environ.get("RAY_API_SERVER_ADDRESS", ""):
        with socket.socket() as probe:  # at once: importing Ray may take longer than the tunnel does
            require(not probe.connect_ex(("127.0.0.1", CLUSTER["tunnel_port"])), "the tunnel is not open yet")
    os.environ.update(CLUSTER["stay_local"], RAY_TMPDIR=FOLDER)
    from ray._private import services
    from ray.scripts.scripts import main

    services.psutil.process_iter = lambda *_: iter(())
    sys.argv = ["ray", *arguments]
    main()


def docker(verb, *arguments):
    match verb, *arguments:
        case "build", "-f", file, "-t", image, ".":
            sent = re.findall(r"^!(.+)", Path(".dockerignore").read_text(), re.MULTILINE)
            for sources in re.findall(r"^COPY (.+) \S+$", Path(file).read_text(), re.MULTILINE):
                require(all(name in sent and Path(name).exists() for name in sources.split()), f"no {sources}")
            (STATE / "built").write_text(image)
        case "push", image:
            require((STATE / "built").read_text() == image, "no such image")
            (STATE / "pushed").write_text(image)
        case _:
            require(False, "no such command")


def kubectl(verb, *arguments):
    """The Job is created, and its pod starts, only while somebody waits for that."""
    import yaml

    if (verb, *arguments) == ("apply", "-f", "-"):
        require_the_heads_settings(text := sys.stdin.read())
        require(f"&image {(STATE / 'pushed').read_text()}\n" in text, "ErrImagePull")
        (STATE / "rayjob").write_text(text)
        return
    rayjob = yaml.safe_load((STATE / "rayjob").read_text())
    require(f"job/{rayjob['metadata']['name']}" in arguments, "no such job")
    if verb == "wait" and "--for=create" in arguments:
        (STATE / "job").touch()
        return
    require((STATE / "job").exists(), 'Error from server (NotFound): jobs.batch "factsum" not found')
    if verb == "wait" and "--for=jsonpath={.status.ready}=1" in arguments:
        (STATE / "pod").touch()
        return
    require(verb == "logs" and "--follow" in arguments, "no such command")
    require((STATE / "pod").exists(), "container is waiting to start: ContainerCreating")
    os.environ["RAY_AUTH_TOKEN"] = CLUSTER["token"]  # the Job's pod submits the entry point, with the Secret
    entrypoint = rayjob["spec"]["entrypoint"].replace("/app/", "").split()
    real_ray("job", "submit", f"--address=http://127.0.0.1:{CLUSTER['dashboard_port']}", "--", *entrypoint)


{"aws": aws, "docker": docker, "kubectl": kubectl, "ray": ray}[PROGRAM](*ARGUMENTS)
