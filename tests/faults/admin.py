"""What an admin does in the app itself. Its requests meet the same faults as any other."""

import asyncio

from tests.faults.record import PAUSE, change_of
from tests.faults.rules import Review


class Admin:
    def __init__(self, history):
        self._history, self._record, self._dice = history, history.record, history.dice
        self._share = self._dice.choice(history.focus.admin)
        self._deeds = self._dice.choice([[self._override], [self._pause], [self._override, self._pause]])

    async def maybe_act(self):
        """Say whether the admin did something."""
        pulls = sorted(self._record.repository.open_pulls, key=lambda pull: pull.number)
        if not pulls or self._dice.random() >= self._share:
            return False
        wire = self._history.wire
        deed = asyncio.ensure_future(self._dice.choice(self._deeds)(self._dice.choice(pulls)))
        while not deed.done():
            await wire.quiet()
            if not deed.done():
                wire.unstall()
                if wire.held:
                    wire.release(self._dice.randrange(len(wire.held)))
        return deed.result()

    async def _is_done(self, request):
        try:
            await request
        except Exception as error:  # The admin is told, and the step never happened.
            self._history.say(f"the admin is refused: {error!r}")
            return False
        return True

    async def _override(self, pull):
        record, saw = self._record, change_of(pull)
        if done := await self._is_done(self._history.world.override(pull, "admin")):
            override = Review(record.step + 1, "admin", "approved", saw, pull.sandbox.clock.second)
            record.amend(pull, overrides=(*record.pulls[pull.number].overrides, override))
            self._history.counts["overrides"] += 1
            self._history.note_step(f"the admin overrides #{pull.number}", done_in_app=pull.number)
        return done

    async def _pause(self, _):
        record, world = self._record, self._history.world
        if done := await self._is_done(
            (world.resume if record.paused else world.pause)(record.repository, "admin")
        ):
            record.paused = not record.paused
            self._history.counts["pauses"] += record.paused
            self._history.note_step(
                f"the admin {'pauses' if record.paused else 'resumes'}", done_in_app=PAUSE
            )
        return done
