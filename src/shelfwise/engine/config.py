"""The settings of every stage, as the sections of `shelfwise.toml`."""

from typing import Annotated

import msgspec

from shelfwise.candidates.business import BusinessConfig
from shelfwise.candidates.sources import DEFAULT_LIMITS
from shelfwise.core.settings import Settings, require_one_of
from shelfwise.engine.onboarding import Question
from shelfwise.pages.composers import COMPOSERS
from shelfwise.pages.layout import PageConfig
from shelfwise.pages.wording import WordingConfig
from shelfwise.ranking.model import RulesVersion, TrainingConfig
from shelfwise.ranking.rules import ScoringConfig
from shelfwise.snapshot.plan import LearningConfig


class CatalogConfig(Settings, frozen=True):
    leave_out: tuple[str, ...] = ()  # item ids, with * and ? as wildcards


class Config(Settings, frozen=True):
    catalog: CatalogConfig = CatalogConfig()
    learning: LearningConfig = LearningConfig()
    candidates: dict[str, Annotated[int, msgspec.Meta(ge=0, le=2000)]] = {}  # noqa: RUF012 (msgspec copies it)
    training: TrainingConfig = TrainingConfig()
    pages: PageConfig = PageConfig()
    scoring: ScoringConfig = ScoringConfig()
    business: BusinessConfig = BusinessConfig()
    wording: WordingConfig = WordingConfig()
    questionnaire: dict[str, Question] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        for source in self.candidates:
            require_one_of(DEFAULT_LIMITS, source, "candidate source")
        require_one_of(COMPOSERS, self.pages.compose, "composer")

    @property
    def limits(self) -> dict[str, int]:
        return DEFAULT_LIMITS | self.candidates

    @property
    def rules(self) -> RulesVersion:
        return RulesVersion(self.scoring, self.limits)
