import torch
from hypothesis import given
from hypothesis import strategies as st

from diffattack.diffusion.orthogonal import orthogonal


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 12))
def test_each_matrix_keeps_its_singular_vectors_at_values_near_one(seed, rows, columns):
    drawn = torch.randn(2, rows, columns, generator=torch.manual_seed(seed))
    left, values, right = torch.linalg.svd(drawn, full_matrices=False)
    uneven = torch.logspace(0, -1.5, values.shape[1]) * torch.tensor([[1e-3], [1e3]])
    evened = left.mT @ orthogonal(left * uneven[:, None] @ right) @ right.mT
    values = evened.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(evened, values.diag_embed(), atol=1e-3, rtol=0)
    assert 0.6 < values.min() <= values.max() < 1.3
