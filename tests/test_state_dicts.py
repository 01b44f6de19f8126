"""PyTorch writes the files, in today's format and in that from before 1.6."""

import io

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from diffattack.state_dicts import read_state_dict

either_format = pytest.mark.parametrize("zipped", [True, False])


def saved(state, zipped):
    file = io.BytesIO()
    torch.save(state, file, _use_new_zipfile_serialization=zipped)
    return file.getvalue()


@either_format
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    shape=st.lists(st.integers(0, 4), max_size=3),
    dtype=st.sampled_from([torch.half, torch.float, torch.double, torch.long]),
)
def test_tensors_and_views_come_back_as_they_were(zipped, shape, dtype):
    whole = (9 * torch.randn(3, 2, *shape, generator=torch.Generator().manual_seed(0))).to(dtype)
    state = torch.nn.BatchNorm1d(2).state_dict(keep_vars=True)
    state |= {"whole": whole, "part": whole[1:, 1], "turned": whole.transpose(0, 1)}
    torch.testing.assert_close(read_state_dict(io.BytesIO(saved(state, zipped))), state)


@either_format
def test_a_file_cut_anywhere_is_refused(zipped):
    data = saved({"a": torch.ones(3), "b": torch.ones(2)}, zipped)
    for length in range(len(data)):
        with pytest.raises(ValueError, match="cut off"):
            read_state_dict(io.BytesIO(data[:length]))


def test_a_tensor_cannot_reach_past_its_storage():
    data = saved({"a": torch.ones(77)[:66]}, zipped=False)
    assert data.count(b"K\x42\x85") == 1  # The shape, (66,).
    with pytest.raises(ValueError, match="damaged"):
        read_state_dict(io.BytesIO(data.replace(b"K\x42\x85", b"K\xff\x85")))


@either_format
@pytest.mark.parametrize("state", [torch.ones(1), {"epoch": 3}, {"net": {"a": torch.ones(1)}}])
def test_anything_but_named_tensors_is_refused(zipped, state):
    with pytest.raises(ValueError, match="not a state dict"):
        read_state_dict(io.BytesIO(saved(state, zipped)))


@either_format
def test_code_is_refused_and_not_run(zipped, tmp_path):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(ValueError, match="such as code"):
        read_state_dict(io.BytesIO(saved({"a": Code()}, zipped)))
    assert not (tmp_path / "ran").exists()
