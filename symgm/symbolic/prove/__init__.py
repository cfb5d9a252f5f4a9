"""The prover: `tactics` chooses a method, over a `normal_form` and the `signs` that this can have."""

from symgm.symbolic.prove.tactics import prove_sign, prove_zero

__all__ = ["prove_sign", "prove_zero"]
