"""The sessions that some URLs stand for. Each is asked in its own thread, so none holds up another."""

import contextlib
import random
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import SplitResult, urlsplit

from wrapper.base.errors import CcwError, SettingError, one_error
from wrapper.client.fleet.member import Member, pods_of
from wrapper.client.local.sessions import known_sessions
from wrapper.config.settings import Settings, http_url

POLL_SECONDS = 3.0
ASKING_SECONDS = 6.0  # for a resolver that hangs, or a pod that answers drop by drop
GRACE_SECONDS = 0.5  # for the others, once those that are wanted have answered


class Fleet:
    def __init__(
        self, urls: Sequence[str], settings: Settings, token: Callable[[], str], *, with_local: bool
    ) -> None:
        """`with_local` is for a view that shows this machine's sessions too, which keep their names."""
        self._settings = settings
        self._token = token
        self._with_local = with_local
        self._follows = False
        self._state = threading.Condition()
        self.changes = 0
        # Until a name resolves, a member that is never asked stands for it.
        self._pods = {url: [Member(url, url, token, is_alone=True)] for url in map(_checked, urls)}
        self._pods[next(iter(self._pods))][0].transport()  # refuses a token that cannot be sent
        self._resolving: set[SplitResult] = set()
        self._unresolved = set(self._pods)
        self._polled_at = -POLL_SECONDS
        self._local: dict[str, str] = {}  # each one's instance id, by name
        self._given: dict[str, str] = {}  # the name of each pod so far, which it keeps at a new address
        self._give_up_at = 0.0

    def members(self, wanted: Sequence[str] = ()) -> list[Member]:
        """As they last answered, with any whose name is unknown. It polls when due, and never waits."""
        with self._state:
            self._poll_if_due()
            return [m for m in self._named() if not wanted or not m.view or _is_among(m, wanted)]

    def asked(self, wanted: Sequence[str] = (), *, briefly: bool = False) -> list[Member]:
        """Those that answer to these names, or all, once each has been asked."""

        def all_were_asked() -> bool:
            return all(member.was_asked for member in self._all())

        def has_wanted() -> bool:
            answered = [member for member in self._distinct() if member.was_asked]
            return bool(wanted) and all(sum(m.answers_to(name) for m in answered) == 1 for name in wanted)

        with self._state:
            self._poll_if_due()
            self._give_up_at = self._give_up_at or time.monotonic() + ASKING_SECONDS
            left = self._give_up_at - time.monotonic()
            if briefly or self._state.wait_for(lambda: all_were_asked() or has_wanted(), left):
                self._state.wait_for(all_were_asked, GRACE_SECONDS)
            return [member for member in self._named() if not wanted or _is_among(member, wanted)]

    def unknown_among(self, wanted: Sequence[str]) -> list[Member]:
        """The pods that have never answered, if several sessions share one of these names: so may they."""
        members = self.members()
        is_shared = any(sum(member.answers_to(name) for member in members) > 1 for name in wanted)
        return [m for m in members if is_shared and not m.view and not _is_among(m, wanted)]

    def only(self, name: str | None) -> Member:
        """The session of that name, or with no name the only one."""
        found = self.asked([name] if name else [])
        if len(found) > 1:
            listed = ", ".join(member.label for member in found)
            raise SettingError(f"--remote stands for several sessions; name one of {listed}")
        if not found:
            raise self.no_such(name or "")
        if problem := found[0].problem:
            raise problem
        return found[0]

    def no_such(self, name: str) -> CcwError:
        members = self.members()
        if problems := [str(member.problem) for member in members if not member.view]:
            unsure = [f"no session that answers is named {name!r}"] * (len(problems) < len(members))
            return one_error(unsure + problems)
        listed = ", ".join(member.label for member in members)
        return SettingError(f"there is no session named {name!r}; --remote stands for {listed}")

    def follow(self) -> None:
        """From now on, each session's own events have it asked at once. Call it before any other method."""
        self._follows = True

    def wait(self, changes: int) -> None:
        """Until `changes` is out of date, or a poll is due."""
        with self._state:
            due = self._polled_at + POLL_SECONDS - time.monotonic()
            self._state.wait_for(lambda: self.changes != changes, due)

    def _all(self) -> list[Member]:
        return [member for members in self._pods.values() for member in members]

    def _poll_if_due(self) -> None:
        if time.monotonic() - self._polled_at >= POLL_SECONDS:
            self._polled_at = time.monotonic()
            with contextlib.suppress(CcwError):  # whoever shows the local sessions reports that
                local = known_sessions(self._settings) if self._with_local else []
                self._local = {where.name: where.instance_id() for where in local}
            for url in self._pods.keys() - self._resolving:
                self._resolving.add(url)
                _in_thread(partial(self._poll, url))

    def _poll(self, url: SplitResult) -> None:
        """The name first, as the token must not follow an address that has gone to someone else."""
        try:
            pods, failure = pods_of(url), ""
        except (OSError, UnicodeError) as error:
            pods, failure = [], getattr(error, "strerror", "") or "it is not a valid name"
            if getattr(error, "errno", 0) == socket.EAI_AGAIN and url not in self._unresolved:
                with self._state:  # the resolver is in trouble, and the pods need not be
                    return self._resolving.remove(url)
        with self._state:
            self._resolving.remove(url)
            known = {} if url in self._unresolved else {member.url: member for member in self._pods[url]}
            members = [
                known.pop(pod.geturl()) if pod.geturl() in known else self._joined(url, pod, len(pods))
                for pod in pods
            ]
            for member in known.values():
                member.has_left = True
            if members:
                self._pods[url] = members
                self._unresolved.discard(url)
            elif url not in self._unresolved:
                self._pods[url] = [Member(url, url, self._token, is_alone=True)]
                self._unresolved.add(url)
            if failure:
                [absent] = self._pods[url]
                absent.problem, absent.was_asked = CcwError(f"cannot find {url.hostname}: {failure}"), True
            self._changed()
        for member in members:
            _in_thread(partial(self._ask, member))
        return None

    def _joined(self, url: SplitResult, pod: SplitResult, count: int) -> Member:
        member = Member(url, pod, self._token, is_alone=count == 1)
        if self._follows:
            _in_thread(partial(member.follow, self._changed))
        return member

    def _ask(self, member: Member) -> None:
        if member.was_asked:  # spread out, as an approval would wait behind a burst of polls
            time.sleep(random.uniform(0, POLL_SECONDS * 0.9))
        before = member.standing()
        if not member.has_left:
            member.ask(unless_asking=True)
        if member.standing() != before:  # the rest, such as its tokens, can wait for the next poll
            self._changed()

    def _changed(self) -> None:
        with self._state:
            self.changes += 1
            self._state.notify_all()

    def _distinct(self) -> list[Member]:
        """Each session once, however many addresses lead to it."""
        seen, members = set(self._local.values()) - {""}, []
        for member in sorted(self._all(), key=lambda member: not member.name):
            if (identity := (member.view and member.view.instance_id) or member.url) not in seen:
                seen |= {identity, member.url}
                members.append(member)
        return members

    def _named(self) -> list[Member]:
        """Each has the shortest name that fits no other. A name that was given is kept."""
        members = self._distinct()
        if unnamed := [m for m in members if m.view and (not m.name or m.name in self._local)]:
            claims = Counter([*self._local, *(name for member in members for name in set(member.names()))])
            for member in unnamed:
                pod, taken = member.names()[1], {*self._local, *(other.name for other in members)}
                if (name := self._given.get(pod, "")) not in member.names() or name in taken:
                    kept = {name for other, name in self._given.items() if other != pod}
                    free = (name for name in member.names() if claims[name] == 1 and name not in kept)
                    name = next(free, member.names()[-1])
                member.name = self._given[pod] = name
        return sorted(members, key=lambda member: member.label)


def _is_among(member: Member, wanted: Sequence[str]) -> bool:
    return any(map(member.answers_to, wanted))


def _checked(text: str) -> SplitResult:
    try:
        url = urlsplit(http_url(text))
    except ValueError:
        raise SettingError("--remote must be an http or https URL, such as http://agents:8080") from None
    if "@" in url.netloc or url.query or url.fragment:
        raise SettingError("--remote takes no user, query or fragment; the token comes from CCW_API_TOKEN")
    return url._replace(path=url.path.rstrip("/"))


def _in_thread(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()
