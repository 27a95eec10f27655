"""What a run may vary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

SAMPLE_SIZE = 20
TIMEOUT = 3600.0


@dataclass(frozen=True)
class Settings:
    catalog: str | None = None
    schema: str | None = None
    """Where to find a table that a file names without its schema."""
    schemas: Mapping[str, str] = field(default_factory=dict)
    """The same for single tables, by lower-case name. It comes before `schema`."""
    sample_size: int = SAMPLE_SIZE
    timeout: float = TIMEOUT
    """Seconds for each check."""
    mask: Sequence[str] = ()
    """Columns to mask in every check, as `column`, `table.column` or `schema.table.column`."""
    as_of: str | None = None
    screens: bool = True

    def __post_init__(self) -> None:
        if self.sample_size < 0:
            raise ValueError(f"sample_size is {self.sample_size}. Give 0 or more rows.")
        if not self.timeout > 0:
            raise ValueError(f"timeout is {self.timeout}. Give a number of seconds above 0.")
        if self.as_of is not None and not self.as_of.strip():
            raise ValueError("as_of is blank. Give a version or a time, or leave it out for today's data.")
        names = [self.mask] if isinstance(self.mask, str) else self.mask
        object.__setattr__(self, "mask", tuple(name.strip() for given in names for name in given.split(",")))
