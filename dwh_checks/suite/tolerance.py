"""How many failing rows an owner accepts."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction


@dataclass(frozen=True)
class Tolerance:
    amount: Decimal = Decimal(0)
    is_percent: bool = False

    def __bool__(self) -> bool:
        return bool(self.amount)

    def __str__(self) -> str:
        return f"{self.amount:f}%" if self.is_percent else f"{self.amount:f}"

    def allows(self, failing: int, tested: int) -> bool:
        """Exact, and true at the limit.

        >>> Tolerance.parse("0.7%").allows(7, 1000), Tolerance.parse("0.7%").allows(8, 1000)
        (True, False)
        """
        return failing <= Fraction(self.amount) * (Fraction(tested, 100) if self.is_percent else 1)

    @classmethod
    def parse(cls, text: str) -> "Tolerance":
        if rows := re.fullmatch(r"([0-9]{1,18})(\s*rows?)?", text, re.IGNORECASE):
            return cls(Decimal(rows[1]))
        percent = re.fullmatch(r"([0-9]{1,3}(\.[0-9]{1,18})?|\.[0-9]{1,18})\s*%", text)
        if percent and Decimal(percent[1]) <= 100:
            return cls(Decimal(percent[1]), is_percent=True)
        raise ValueError(text)
