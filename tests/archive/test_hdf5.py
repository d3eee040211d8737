"""What we rely on in HDF5 itself."""

import h5py
import pytest

from sv.archive.files import open_file, read_strings, write_strings
from sv.archive.output import Output
from sv.errors import DataError


def test_plain_h5py_reads_the_root_attributes_as_text_and_ids_stay_out_of_the_heap(world):
    with h5py.File(world.models, locking=False) as file:
        assert (file.attrs["kind"], file.attrs["level"]) == ("adapted-gmms", "model")
        assert file["ids"].dtype.kind == "S" and list(file["ids"].asstr()) == list(world.enrolment)


def test_long_provenance_and_any_text_come_back(tmp_path):
    provenance, names = {"arguments": ["feats.h5"] * 20000}, ["Zoë", "", "a b "]
    with Output(tmp_path / "a.h5", provenance).archive("features") as file:
        write_strings(file, "ids", names)
    archive = open_file(tmp_path / "a.h5")
    assert archive.provenance == provenance and read_strings(archive.files[0], "ids") == names


def test_a_file_that_the_caller_has_open_is_not_called_damaged(tmp_path):
    with Output(tmp_path / "a.h5").archive("features"):
        pass
    with h5py.File(tmp_path / "a.h5", locking=True), pytest.raises(DataError, match="open in this program"):
        open_file(tmp_path / "a.h5")
