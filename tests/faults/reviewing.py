"""The reviewers' part in a story."""

from dataclasses import replace

from tests.faults.mix import OUTSIDER, PEOPLE
from tests.faults.record import change_of
from tests.faults.rules import CLAUDE, CODEX, GEMINI, STRANGE_APP, Review


class Reviewing:
    def _review(self, pull, state, by=None):
        by = by or self.dice.choice([*PEOPLE, *PEOPLE[1:], CLAUDE, GEMINI, GEMINI, OUTSIDER])
        if by == pull.author.login:
            return None
        made = pull.review(by, state)
        review = Review(self.record.step + 1, by, state, change_of(pull), made.submitted_at)
        self.record.amend(pull, reviews=(*self.record.pulls[pull.number].reviews, review))
        return f"{by} reviews #_: {state}"

    def approve(self, pull):
        return self._review(pull, "approved")

    def object(self, pull):
        return self._review(pull, "changes_requested")

    def remark(self, pull):
        pull.review(self._person(), "commented")
        return "someone comments in a review of #_"

    def dismiss(self, pull):
        reviews = self.record.pulls[pull.number].reviews
        standing = {review.by: review for review in reviews if not review.dismissed_by}
        if not standing:
            return None
        gone = standing[self.dice.choice(sorted(standing))]
        by = self.dice.choice([*PEOPLE, STRANGE_APP, gone.by])
        pull.dismiss(gone.by, by=by)
        self.record.amend(
            pull, reviews=tuple(replace(r, dismissed_by=by) if r is gone else r for r in reviews)
        )
        return f"{by} dismisses the review of #_ by {gone.by}"

    def clean_comment(self, pull):
        if not self._once_a_second("comment", pull):
            return None
        text = f"Codex Review: Didn't find any major issues.\n\n**Reviewed commit:** `{pull.head.sha[:10]}`"
        made = pull.comment(CODEX, text)
        comment = Review(self.record.step + 1, CODEX, "approved", change_of(pull), made.created_at)
        self.record.amend(pull, clean_comments=(*self.record.pulls[pull.number].clean_comments, comment))
        return "Codex finds nothing wrong in #_"

    def find_fault(self, pull):
        if not (pull.comments and self._once_a_second("comment", pull)):
            return None
        made = pull.review(CODEX, "commented", threads=1)
        review = Review(self.record.step + 1, CODEX, "commented", change_of(pull), made.submitted_at)
        self.record.amend(pull, findings=(*self.record.pulls[pull.number].findings, review))
        return "Codex has findings in #_"

    def reply(self, pull):
        pull.reply(CODEX)
        return "Codex replies in a thread of #_"

    def withdraw_comment(self, pull):
        if not pull.comments:
            return None
        pull.delete_comment(pull.comments[-1])
        self.record.amend(pull, clean_comments=self.record.pulls[pull.number].clean_comments[:-1])
        return "Codex's last comment on #_ is deleted"
