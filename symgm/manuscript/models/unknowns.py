"""The values that one trial gives to the names, the unknown functions and the matrices of a relation."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

from flint import arb, arb_mat

from symgm.errors import NotComputed, Undefined
from symgm.manuscript.models.arithmetic import as_number, entries, whole_number
from symgm.manuscript.models.chance import UnknownLaw, Variable
from symgm.manuscript.models.draws import Draws, Value, key_of
from symgm.manuscript.models.setting import NameKinds
from symgm.manuscript.models.shapes import is_identity
from symgm.manuscript.notation.tree import ONES, Node

MOST_ENTRIES = 400  # of a matrix


class Unknowns(ABC):
    """Gives each unknown its value. `bound` holds the variables of the operators that are being evaluated."""

    def __init__(self, setting: NameKinds, draws: Draws) -> None:
        self.setting, self.draws, self.law = setting, draws, UnknownLaw(draws)
        self.bound: dict[Hashable, Value] = {}
        self.drawn: dict[Hashable, Value] = {}
        self.shown: dict[
            Hashable, tuple[Node, list[Value]]
        ] = {}  # the name and arguments of each drawn value
        self.outcomes: dict[
            Hashable, tuple[Variable, int]
        ] = {}  # the variable and outcome of each random one
        self.probe: int | None = None  # the number of a test point, at which two events are compared
        self._drawing: set[str] = set()

    @abstractmethod
    def value(self, node: Node) -> Value:
        """Return the enclosure of a formula."""

    def number(self, node: Node) -> arb:
        """Return the enclosure of a formula that must be a number."""
        return as_number(self.value(node))

    def whole(self, node: Node) -> int:
        """Return the value of a formula that must be a whole number."""
        if (found := whole_number(self.number(node))) is None:
            raise Undefined("a limit or an index is no whole number")
        return found

    def indices(self, node: Node) -> tuple[Hashable, list[arb]]:
        """Return what tells a name from the others of its label, and the values of its indices."""
        values = [self.number(x.args[0] if x.kind == "upper" else x) for x in node.args if x.kind != "label"]
        return (node.name, *[x.name if x.kind == "label" else x.kind == "upper" for x in node.args]), values

    def identity_of(self, node: Node) -> Hashable:
        """Return the key by which a variable is bound."""
        label, values = self.indices(node) if node.args else (node.name, [])
        return (label, *map(key_of, values)) if node.args else label

    def named(self, node: Node) -> Value:
        """Return the value of a name."""
        if self.bound and (key := self.identity_of(node)) in self.bound:
            return self.bound[key]
        shapes = self.setting.shapes
        if shapes.found or shapes.kinds:
            if whole := shapes.entries.get(node.family):
                return self._entry(self.named(whole), [self.whole(x) for x in node.args])
            if is_identity(node) or node.name == ONES:
                return self._constant(node)
        label, values = self.indices(node)
        x = self.setting.dependent.get(node.family) if self.setting.order else None
        return self.unknown(node, label, values, [self.value(x)] if x and x != node else [])

    def called(self, node: Node) -> Value:
        """Return the value of an unknown function. A conditional density is a quotient of joint ones."""
        head, *arguments = node.args
        if node.name == "_" and self.setting.shapes.found:
            return self._entry(self.value(arguments[0]), [self.whole(x) for x in head.args])
        (label, values), args = self.indices(head), [self.argument(x) for x in arguments]
        if head.family not in self.setting.joint:
            return self.unknown(head, (label, len(args)), values, args)
        given = args[1 + min(node.name.replace(";", "|").find("|") % 99, len(args)) :]
        top, bottom = (self._joint(head, label, values, own) for own in (args, given))
        return top / as_number(bottom)

    def argument(self, node: Node) -> Value:
        """Return a function's argument as a number, even if it is a relation."""
        if node.kind in ("relation", "and", "or", "not"):
            return self.unknown(node, (node.kind, node.name), [], [self.argument(x) for x in node.args])
        return self.value(node)

    def _joint(self, head: Node, label: Hashable, indices: list[arb], args: list[Value]) -> Value:
        ordered = sorted({repr(key_of(x)): x for x in args}.items(), key=lambda pair: pair[0][:12])
        return self.unknown(head, (label, "joint"), indices, [x for _, x in ordered]) if args else arb(1)

    def unknown(self, node: Node, label: Hashable, indices: list[arb], args: Sequence[Value]) -> Value:
        """Return the value of the name `node`, with these values of its indices and arguments."""
        if any(y.contains(0) and not y.rad() < 1e-9 for x in (*indices, *args) for y in entries(x)):
            raise Undefined("an argument has no value")
        setting, place = self.setting, tuple(map(key_of, indices))
        varying = [y for x in (*indices, *args) for y in entries(x)] if setting.is_smooth else []
        is_smooth = bool(varying) and node.family not in setting.integers
        key: tuple = (label,) if is_smooth else (label, place, *map(key_of, args))
        if node.name in setting.random:
            is_alike = node.name in setting.known.identical or setting.assumed == "identically distributed"
            is_alike &= not args
            own = (label, place, *map(key_of, args))
            key = (node.name,) if is_alike else key
            variable = Variable(
                own, key, own if setting.is_independent and not args else None, setting.outcomes
            )
            if self.probe is None:
                key = (*key, self.law.value_of(variable))
                self.outcomes[key] = variable, key[-1]
            else:
                key = (own, "probe", self.probe)
                self.law.touched.append(variable)
            is_smooth &= not is_alike
        if key not in self.drawn:
            self.drawn[key] = self.draw(node, key, bool(args))
            self.shown[key] = node, [*indices, *args]
        value = self.drawn[key]
        if not is_smooth:
            return value
        value = value * self.draws.smooth(key, varying)
        if isinstance(value, arb_mat):  # so that its entries do not all vary in proportion
            value += self.draw(node, (key, 1), True) * self.draws.smooth((key, 1), varying)
        return value

    def draw(self, node: Node, key: Hashable, is_called: bool = False) -> Value:
        """Return a new value of the name's kind, within its range."""
        setting, draws = self.setting, self.draws
        if node.kind == "name" and (shape := setting.shapes.of(node)):
            return self._array(node, key, *self._dimensions(shape))
        low, high = self._ends(node.family) if node.family in setting.bounds else (None, None)
        if node.family in setting.integers:
            return self._integer(node, key, low, high)
        is_positive = setting.is_positive(node, is_called) and node.name not in setting.random
        value = draws.number(key, is_positive)
        if node.name in setting.random and not is_called:  # so that a mean has no sign by chance
            value = value if draws.spread != "unit" else value * (1 + draws.bits(key, 0) % 2) / 2
        return draws.within(value, low, high, key)

    def _ends(self, family: str) -> tuple[arb | None, arb | None]:
        """Return the ends of a range, except those that depend on a name that is still being drawn."""
        ends: dict[str, arb] = {}
        self._drawing.add(family)
        try:
            for sign, bound in self.setting.bounds[family]:
                if all(x.family not in self._drawing and not x.args for x in bound.free):
                    end, old = self.number(bound), ends.get(sign[0])
                    if family in self.setting.integers and sign in "<>":
                        end += 0.5 if sign == ">" else -0.5
                    if end.is_finite() and (old is None or (end > old) == (sign[0] == ">")):
                        ends[sign[0]] = end
        finally:
            self._drawing.discard(family)
        return ends.get(">"), ends.get("<")

    def _integer(self, node: Node, key: Hashable, low: arb | None, high: arb | None) -> arb:
        """Return a small whole number. Different names get different ones, as far as their ranges allow."""
        draws, setting, family = self.draws, self.setting, node.family
        families, has_arrays = setting.integers, bool(setting.shapes.found)
        if family in setting.subscripts:
            value = 1 + draws.bits(key) % 2
        elif family.endswith("_") or node.name in setting.random:
            value = 2 + draws.bits(key) % 3
        elif setting.random and not has_arrays:  # each term doubles the outcomes
            value = (2, 3, 1, 4)[(draws.seed + families.index(family)) % 4]
        elif draws.spread == "wide" and setting.is_compared:
            value = 1 + draws.bits(key) % (9 if has_arrays or len(setting.all.of_kind("sum")) > 2 else 40)
        elif draws.spread in ("signed", "wide") and setting.is_rough and not has_arrays:
            value = 1 + draws.bits(key) % 7
        else:
            place = sorted(families, key=draws.bits).index(family)
            value = 2 + place + (draws.seed % 3 if place or not has_arrays else draws.seed % 6 in (1, 5))
        first = None if low is None else whole_number(low.mid().ceil())
        last = None if high is None else whole_number(high.mid().floor())
        if first is not None and last is not None and not first <= value <= last:
            return arb(first + draws.bits(key) % max(last - first + 1, 1))
        if first is not None and value < first:
            return arb(first + value - 2)
        return arb(last - value + 2 if last is not None and value > last else value)

    def _dimensions(self, shape: tuple[Node, Node]) -> tuple[int, int]:
        rows, columns = map(self.whole, shape)
        if min(rows, columns) < 1:  # on which FLINT would abort the process
            raise Undefined("a dimension is not positive")
        if rows * columns > MOST_ENTRIES:
            raise NotComputed("its matrices are too large")
        return rows, columns

    def _array(self, node: Node, key: Hashable, rows: int, columns: int) -> arb_mat:
        draws, shapes = self.draws, self.setting.shapes
        is_square = shapes.is_square(node)
        bits = [draws.bits(key, k) for k in range(rows * columns)]
        scale = 1 if draws.spread == "simple" else 47
        found = arb_mat(rows, columns, [arb(x % (4 * scale) - scale) / scale for x in bits])
        if not is_square:
            return found
        is_symmetric = shapes.is_symmetric(node) or self.setting.assumed == "symmetric"
        if (
            is_symmetric
            and node.family in self.setting.known.indefinite
            and draws.spread in ("signed", "wide")
        ):
            return found + found.transpose()
        if is_symmetric:
            return found * found.transpose() / rows + 1
        # Mostly with a positive determinant, so that its logarithm is real.
        return found + (0 if draws.spread in ("signed", "wide") else 2 * rows)

    def _constant(self, node: Node) -> Value:
        """Return a column of ones, or an identity matrix, which is 1 if its order is not stated."""
        if not (shape := self.setting.shapes.of(node)):
            return arb(1)
        rows, columns = self._dimensions(shape)
        return arb_mat(rows, columns, [1] * rows) if node.name == ONES else arb_mat(rows, columns) + 1

    def _entry(self, array: Value, place: list[int]) -> arb:
        row, column = (*place, 1)[:2]
        if not (isinstance(array, arb_mat) and 0 < row <= array.nrows() and 0 < column <= array.ncols()):
            raise Undefined("an index lies outside its vector")
        return array[row - 1, column - 1]
