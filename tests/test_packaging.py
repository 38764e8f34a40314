import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
DECLARED = {canonicalize_name(Requirement(dependency).name) for dependency in DEPENDENCIES}
# These come with a declared library, which pins their version.
BROUGHT_BY = {"botocore": "boto3", "triton": "torch"}


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    package = shutil.copytree(
        ROOT / "factsum_ray", tmp_path / "factsum_ray", ignore=shutil.ignore_patterns("__pycache__", ".*")
    )
    files = {file.relative_to(tmp_path).as_posix() for file in package.rglob("*") if file.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files
        (notice,) = [wheel.read(name).decode() for name in wheel.namelist() if name.endswith("/NOTICE")]
    weights = {name for name in files if name.endswith((".npz", "/model.json"))}
    assert weights and not {name for name in weights if name not in notice}


def test_every_library_that_the_package_imports_is_declared():
    imported = set()
    for file in (ROOT / "factsum_ray").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    undeclared = {
        module
        for module in imported - sys.stdlib_module_names - {"factsum_ray"}
        if not DECLARED & set(map(canonicalize_name, providers.get(BROUGHT_BY.get(module, module), [])))
    }
    assert not undeclared


def test_every_dependency_is_pinned_for_the_cluster():
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    versions = {canonicalize_name(name): version for name, version in pins.items()}
    wanted = {canonicalize_name(entry.name): entry.specifier for entry in map(Requirement, DEPENDENCIES)}
    assert not {name for name, specifier in wanted.items() if name not in versions or versions[name] not in specifier}
