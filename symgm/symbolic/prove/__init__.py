"""The prover: `goals` chooses a method, over the normal forms of `algebra` and the `signs` they can have."""

from symgm.symbolic.prove.tactics import prove_sign, prove_zero

__all__ = ["prove_sign", "prove_zero"]
