"""What a user installs."""

import re
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

from hopsage.errors import missing_extra

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_wheel_holds_the_whole_package_and_nothing_else(tmp_path, monkeypatch):
    build = pytest.importorskip("hatchling.build")
    monkeypatch.chdir(ROOT)
    with tarfile.open(tmp_path / build.build_sdist(tmp_path)) as sdist:
        sdist.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / f"hopsage-{PROJECT['version']}")
    with zipfile.ZipFile(tmp_path / build.build_wheel(tmp_path)) as wheel:
        names = set(wheel.namelist())
    about = {name for name in names if ".dist-info/" in name}
    source = (path for path in (ROOT / "src").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert names - about == {path.relative_to(ROOT / "src").as_posix() for path in source}
    assert "hopsage/py.typed" in names
    assert any(name.endswith("/LICENSE") for name in about)


def test_a_missing_extra_names_its_own_packages():
    message = str(missing_extra("This", "images", ImportError("No module named 'PIL'")))
    advice = message.partition("pip install ")[2]
    assert sorted(re.findall(r'"(.+?)"', advice)) == sorted(PROJECT["optional-dependencies"]["images"])


def test_the_changelog_starts_with_this_version():
    assert re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[0] == PROJECT["version"]
