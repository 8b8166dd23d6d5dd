"""What a workspace says about itself."""

import msgspec


class Status(msgspec.Struct, frozen=True):
    events: int
    users: int
    items: int
    first_event: str | None  # ISO, in UTC
    last_event: str | None
    imports: int
    live: str | None  # the promoted model
    candidate: str | None  # the newest model
    models: list[str]


class Training(msgspec.Struct, frozen=True):
    model: str
    learned: bool  # False where there was too little data, and the model scores by counts
    target: str
    weaker: tuple[str, ...]
    horizon: str
    repeats: bool
    features: int
    cuts: int
    examples: int
    positives: int

    def lines(self) -> list[str]:
        weaker = f" Weaker actions are features: {', '.join(self.weaker)}." if self.weaker else ""
        lines = [f"Target: {self.target} within {self.horizon}.{weaker}"]
        if not self.repeats:
            lines.append("Repeats are off: nobody is offered what they have had.")
        if self.learned:
            lines.append(
                f"Learned from {self.examples:,} examples ({self.positives:,} positive) "
                f"at {self.cuts} past moments, with {self.features} features."
            )
        else:
            lines.append(
                f"Too little data to learn from: {self.positives:,} positive examples of {self.examples:,}. "
                "Pages will come from counts. Train again when the log has grown."
            )
        return [*lines, f"Model {self.model}"]
