"""The step of Muon (Jordan et al. 2024), in matrix products, which every device has."""

from torch import Tensor

QUINTIC = (3.4445, -4.7750, 2.0315)  # Five rounds of it bring each singular value near 1.


def orthogonal(matrices: Tensor) -> Tensor:
    """Each matrix of (..., M, N) with its singular vectors kept, and its singular values evened."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    linear, cubic, quintic = QUINTIC
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = linear * matrices + (cubic * gram + quintic * gram @ gram) @ matrices
    return matrices
