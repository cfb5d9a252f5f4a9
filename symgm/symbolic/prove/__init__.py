"""The prover: `tactics` chooses among the `methods`, over a `normal_form` and its `signs`."""

from symgm.symbolic.prove.tactics import prove_sign, prove_zero

__all__ = ["prove_sign", "prove_zero"]
