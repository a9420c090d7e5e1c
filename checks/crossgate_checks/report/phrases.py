"""The words for each code, which the title and the summary share."""

from collections.abc import Iterable
from typing import NamedTuple

from crossgate_checks.catalog import Catalog
from crossgate_checks.decision import CriticStanding, Exemption, PersonRule, Standing
from crossgate_checks.model.attempts import SLUG_PREFIX
from crossgate_checks.model.evidence import UNKNOWN
from crossgate_checks.text.wording import series


class RuleWords(NamedTuple):
    # The rule's subjects go in the braces.
    short: str
    full: str


_WHO_CLEARS = "Only a person with write access who is not an author can clear that."

PERSON_RULES = {
    PersonRule.POLICY_REPAIR: RuleWords("Repairs the policy", "It repairs the invalid policy file."),
    PersonRule.PAUSED: RuleWords("Autonomy is paused", "An admin has paused autonomy. {}."),
    PersonRule.UNEARNED: RuleWords(
        "Autonomy not yet earned ({})",
        "It touches areas with fewer clean merges in a row than `autonomy.earn_after`: {}.",
    ),
    PersonRule.REVERT_UNREAD: RuleWords(
        "Earned autonomy is suspended until a possible revert can be read",
        "A push or merge may hold a revert, and GitHub cannot be read to tell. Crossgate keeps trying, "
        "and until then earned autonomy is suspended in {}.",
    ),
    PersonRule.OUTSIDER: RuleWords(
        "Opened without write access", "It was opened by {}, who has no write access."
    ),
    PersonRule.APP_FROM_FORK: RuleWords("Opened by an app from a fork", "The app {} opened it from a fork."),
    PersonRule.CONTROL_FILE: RuleWords(
        "Changes what steers the gate, agents or reviewers",
        "It changes what steers the gate, the agents or the reviewers: {}.",
    ),
    PersonRule.PATH: RuleWords("Changes protected files", "`person_required.paths` covers {}."),
    PersonRule.BRANCH: RuleWords("Targets a protected branch", "`person_required.branches` covers {}."),
    PersonRule.LABEL: RuleWords("Labelled for a person", "`person_required.labels` covers {}."),
    PersonRule.REMOVED_LABEL: RuleWords(
        "A label that asks for a person was removed",
        "`person_required.labels` covers {}, which was removed or renamed. " + _WHO_CLEARS,
    ),
    PersonRule.DISMISSED_OBJECTION: RuleWords(
        "A change request was dismissed", "A change request by {} was dismissed. " + _WHO_CLEARS
    ),
    PersonRule.CARRIED_OBJECTION: RuleWords(
        "Changes were requested by {}",
        "It holds work from another pull request, where changes were requested: by {}. " + _WHO_CLEARS,
    ),
    PersonRule.CARRIED_LABEL: RuleWords(
        "Labelled for a person ({})",
        "It holds work from another pull request, which was labelled for a person: {}. " + _WHO_CLEARS,
    ),
    PersonRule.MODEL_OBJECTION: RuleWords(
        "The built-in reviewer's objection stands", "Only a person's approval sets aside the objection of {}."
    ),
    PersonRule.INCOMPLETE: RuleWords("Could not be read in full", "It could not be read in full: {}."),
    PersonRule.AGENT_RULES: RuleWords(
        "Not made under the repository's agent rules",
        "`agent_rules` is `require`, and these commits were not made under the default branch's rules: {}.",
    ),
}

STANDINGS = {
    Standing.COMMENTED: "Gave no approval of a kind that the policy accepts.",
    Standing.DISMISSED: "The review was dismissed.",
    Standing.UNLISTED_APP: "The policy does not list this app under `reviewers`.",
    Standing.MACHINE_USER: "The policy lists it under `machine_users` or `automation`: it is no person.",
    Standing.NO_WRITE_ACCESS: "Without write access, a review neither approves nor blocks.",
    Standing.CHANGES_REQUESTED: "It blocks until this reviewer approves or the review is dismissed.",
    Standing.AUTHOR: "Whoever opened, asked for, wrote or pushed the change cannot approve it.",
    Standing.SAME_FAMILY: "Its model family helped to build the change.",
    Standing.UNKNOWN_BUILDER: "The builder is not known, so it could be of this app's own family.",
    Standing.UNKNOWN_REVIEWER: "This app's model family is not known. The policy can give it, as `families`.",
    Standing.BY_RULE: (
        "`.claude/approvals.yml` lets this app approve with no model's review. Its approvals count once each "
        "`claude: approves` there is under the condition `claude/code_review = pass`."
    ),
    Standing.STALE: "It cannot be shown to have approved the present change. Ask for a new review.",
    Standing.CARRIED_OVER: "It approved an earlier commit with the same diff, which still counts.",
    Standing.COUNTS: "An independent approval of the present change.",
}

CRITICS = {
    CriticStanding.SHOWN: "A critic is self-declared, and this policy does not count it.",
    CriticStanding.UNKNOWN_BUILDER: "The critic does not count, because the builders are not all known.",
    CriticStanding.INCOMPLETE: (
        "The critic does not count: each commit must name one of a known family that is not a builder."
    ),
    CriticStanding.COUNTS: "The critic counts as one approval. It is self-declared.",
}

EXEMPTIONS = {
    Exemption.AUTHORS: "Every author is in `exempt.authors`, and there is no sign of an agent.",
    Exemption.PATHS: "Every changed file matches `exempt.paths`.",
    Exemption.UNDECLARED: "There is no sign of an agent, and `undeclared` is `pass`.",
}


def app_name(slug: str, catalog: Catalog) -> str:
    if (family := slug.removeprefix(SLUG_PREFIX)) != slug:
        return f"Crossgate's {catalog.families.get(family, family)} reviewer"
    return app.name if (app := catalog.reviewer(slug)) else slug


def family_names(families: Iterable[str], catalog: Catalog) -> list[str]:
    return [
        "unknown family" if family == UNKNOWN else catalog.families.get(family, family) for family in families
    ]


def numbers(pulls: Iterable[int]) -> str:
    return series([f"#{number}" for number in pulls], most=3)
