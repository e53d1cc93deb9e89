import json
import os
import shutil
import tempfile
import zlib
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hopsage.errors import HopsageError
from hopsage.storage.folder import check_target, load, read_manifest, save
from hopsage.storage.version import FORMAT_VERSION

STATE = {"kind": "shop", "vectors": np.arange(12.0).reshape(4, 3), "parts": [{"items": pa.table({"id": ["a", "b"]})}]}
FILES = ["manifest.json", "manifest.crc32", "0.npy", "1.arrow"]

leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
leaves |= arrays.arrays(st.sampled_from(["?", "u1", "i8", "f4", "M8[us]"]), arrays.array_shapes(min_dims=0, min_side=0))
trees = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@pytest.fixture
def model(tmp_path):
    save(tmp_path / "model", STATE)
    return tmp_path / "model"


def rewrite_manifest(model, change):
    """Edit a manifest and give it a matching checksum."""
    path = model / "version-000001" / "manifest.json"
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    path.with_suffix(".crc32").write_text(str(zlib.crc32(path.read_bytes())))


@given(st.dictionaries(st.text(), trees, max_size=3))
def test_any_state_comes_back(state):
    with tempfile.TemporaryDirectory() as folder:
        save(folder, state)
        np.testing.assert_equal(load(folder), state)


@pytest.mark.parametrize(
    "table",
    [
        pa.table({}),
        pa.table({"a": [1, 2, 3]}).select([]),
        pa.table({"a": pa.array([], pa.string())}),
        pa.table({"a": [None, None], "b": [[1.5], None]}),
        pa.table({"a": pa.chunked_array([pa.array([word]).dictionary_encode() for word in "xy"])}),
    ],
)
def test_unusual_tables_come_back(tmp_path, table):
    save(tmp_path, {"table": table})
    loaded = load(tmp_path)["table"]
    assert (loaded.schema, loaded.num_rows, loaded.to_pydict()) == (table.schema, table.num_rows, table.to_pydict())


def test_arrays_come_back_plain_contiguous_and_private(tmp_path):
    save(tmp_path, {"x": np.arange(6, dtype=np.int32).reshape(2, 3).T})
    array = load(tmp_path)["x"]
    assert type(array) is np.ndarray and array.flags.c_contiguous and array.dtype == np.int32
    array[:] = 0
    assert load(tmp_path)["x"].tolist() == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("state", [{"x": np.array([object()])}, {"x": {1: "a"}}, {"x": object()}])
def test_what_would_not_come_back_is_not_saved(model, state):
    with pytest.raises(TypeError):
        save(model, state)
    assert load(model)["kind"] == "shop"


def test_a_loaded_state_can_be_saved_over_itself_and_stays_readable(model):
    loaded = load(model)
    save(model, loaded)
    assert [path.name for path in model.glob("version-*")] == ["version-000002"]
    for state in loaded, load(model):
        assert state["vectors"].sum() == 66
        assert state["parts"] == STATE["parts"]


def test_the_manifest_describes_the_model(model):
    manifest = read_manifest(model)
    assert (manifest.version, manifest.format_version) == ("version-000001", FORMAT_VERSION)
    assert manifest.state == {"kind": "shop", "vectors": None, "parts": [{"items": None}]}
    assert manifest.size == sum((model / manifest.version / name).stat().st_size for name in FILES)


def test_files_get_ordinary_modes(model, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    for path in model.rglob("[!.]*"):
        assert path.stat().st_mode == (tmp_path / ("folder" if path.is_dir() else "file")).stat().st_mode


def test_loading_writes_nothing(model):
    paths = [model, *model.rglob("*")]
    for path in paths:
        os.utime(path, (0, 0))
    load(model)
    assert {path.stat().st_mtime for path in paths} == {0}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["cut", "flip", "delete", "link"])
def test_a_damaged_file_is_refused_by_name(model, name, harm):
    path = model / "version-000001" / name
    content = path.read_bytes()
    path.rename(model.parent / name)
    if harm == "link":
        path.symlink_to(model.parent / name)
    elif harm != "delete":
        path.write_bytes(content[:-1] + (bytes([content[-1] ^ 1]) if harm == "flip" else b""))
    with pytest.raises(HopsageError, match=f"damaged.*{name}"):
        load(model)


def test_an_edited_manifest_is_refused(model):
    path = model / "version-000001" / "manifest.json"
    path.write_text(path.read_text().replace("shop", "ship"))
    with pytest.raises(HopsageError, match=r"manifest\.json does not match"):
        read_manifest(model)


def test_a_newer_format_is_refused(model):
    rewrite_manifest(model, lambda content: content.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(HopsageError, match=rf"format {FORMAT_VERSION + 1}.*Upgrade"):
        load(model)


def test_a_manifest_cannot_name_a_file_outside_its_folder(model):
    shutil.copy(model / "version-000001" / "0.npy", model.parent)
    rewrite_manifest(model, lambda content: content["files"][0].update(name="../../0.npy"))
    with pytest.raises(HopsageError, match="outside"):
        load(model)


def test_a_damaged_pointer_is_refused_and_can_be_saved_over(model):
    (model / "CURRENT").write_text("../elsewhere")
    with pytest.raises(HopsageError, match="CURRENT does not name a version"):
        load(model)
    save(model, {"n": 1})
    assert load(model) == {"n": 1}


@pytest.mark.parametrize(("name", "message"), [("nothing", "no model at"), (".", "not a hopsage model")])
def test_loading_what_is_not_a_model_says_so(tmp_path, name, message):
    with pytest.raises(HopsageError, match=message):
        load(tmp_path / name)


@pytest.mark.parametrize("name", ["notes.txt", "CURRENT"])
@pytest.mark.parametrize("target", [".", "{}", "{}/model"])
def test_other_files_are_never_saved_over(tmp_path, name, target):
    (tmp_path / name).write_text("mine")
    with pytest.raises(HopsageError, match="Choose"):
        save(tmp_path / target.format(name), STATE)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_other_files_beside_a_model_are_kept(model):
    (model / "notes.txt").write_text("mine")
    save(model, STATE)
    assert (model / "notes.txt").read_text() == "mine"


def test_checking_a_target_creates_nothing(tmp_path):
    check_target(tmp_path / "new" / "model")
    assert not list(tmp_path.iterdir())


def test_an_unwritable_target_is_refused(tmp_path, monkeypatch):
    # Modes do not stop root, which is who runs the tests in a container.
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=PermissionError(13, "Permission denied")))
    with pytest.raises(HopsageError, match=r"Cannot save.*Permission denied"):
        check_target(tmp_path / "model")
