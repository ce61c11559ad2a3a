"""Saved spectra that were damaged afterwards: the same spectra or a ValueError, nothing else."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

import sgot
from helpers import collection
from sgot._spectrum import archive

DATA = Path(__file__).parents[1] / "data"
# More than a member's zip header and array header take together.
HEADER_BYTES = 210
SAMPLED_BYTES = 100


def saved(kind, folder):
    path = folder / "original.npz"
    if kind == "format 1":
        return (DATA / "format-1-fitted.npz").read_bytes()
    # Members must outgrow what zipfile reads at once, or it reaches their checksums by accident.
    collection(30, 8, 4, names=map(str, range(30)), dt=0.5).save(path)
    if kind == "compressed":
        np.savez_compressed(path, **dict(np.load(path)))
    return path.read_bytes()


def places_to_damage(contents, random):
    """Every byte of the headers and the directory, and a sample of the others."""
    with zipfile.ZipFile(io.BytesIO(contents)) as file:
        starts, directory = [each.header_offset for each in file.infolist()], file.start_dir
    headers = {start + offset for start in starts for offset in range(HEADER_BYTES)}
    sample = random.integers(len(contents), size=SAMPLED_BYTES).tolist()
    return sorted({*headers, *range(directory, len(contents)), *sample})


def outcome(path):
    """Everything that was loaded, or None for a refusal that names the file."""
    try:
        spectra = sgot.load(path)
    except ValueError as error:
        if str(path) not in str(error):
            raise
        return None
    arrays = {key: (each.shape, each.tobytes()) for key, each in spectra._to_arrays().items()}
    return arrays, spectra.recipe


@pytest.mark.filterwarnings("ignore")  # NumPy remarks on some damaged headers
@pytest.mark.parametrize("kind", ["new", "format 1", "compressed"])
def test_one_flipped_bit_anywhere(tmp_path, kind):
    contents, path, random = saved(kind, tmp_path), tmp_path / "x.npz", np.random.default_rng(0)
    path.write_bytes(contents)
    expected = outcome(path)
    assert expected is not None
    with path.open("rb+", buffering=0) as file:
        for place in places_to_damage(contents, random):
            file.seek(place)
            file.write(bytes([contents[place] ^ 1 << random.integers(8)]))
            assert outcome(path) in (None, expected), place
            file.seek(place)
            file.write(contents[place : place + 1])


def test_runs_of_zeros_and_lost_ends(tmp_path):
    contents, path = saved("new", tmp_path), tmp_path / "x.npz"
    expected = outcome(tmp_path / "original.npz")
    for start in range(0, len(contents), 512):
        zeroed = contents[:start] + bytes(len(contents[start:][:512])) + contents[start + 512 :]
        for damaged in zeroed, contents[:start]:
            path.write_bytes(damaged)
            assert outcome(path) in (None, expected), start


@pytest.mark.parametrize(
    ("offset", "message"),
    [(-13, "lists 2 of 3"), (0, "differ"), (-19, "impossible size")],
    ids=["the comment's length", "the name", "the size"],
)
def test_a_member_of_any_name_is_verified(tmp_path, offset, message):
    path = tmp_path / "x.npz"
    archive.write(path, {"sgot_format": 1, "optional": np.ones(3), "last": np.ones(3)})
    contents = bytearray(path.read_bytes())
    contents[contents.rindex(b"optional.npy") + offset] ^= 0x40
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=f"x.npz.*{message}"), archive.reading(path):
        pass


def test_a_header_that_drops_a_column(tmp_path):
    path = tmp_path / "x.npz"
    path.write_bytes(saved("new", tmp_path).replace(b"(120, 8)", b"(120, 7)"))
    with pytest.raises(ValueError, match=r"x\.npz.*right\.npy"):
        sgot.load(path)
