"""What must be true of a pull request in a random history.

It uses none of the bot's code, markers or ledger. It reads the commits as text, where a finding is
named by its function and a regression by its operator, and it remembers what people did.
"""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from fake_github import BOT
from scenario import suggestion


@lru_cache
def read_files(origin, commit):
    """`commit` is a hash."""
    files = {}
    for row in origin.git("grep", "", commit, "--", "*.py").splitlines():
        _, name, line = row.split(":", 2)
        files.setdefault(name, []).append(line)
    return files


class Oracle:
    def __init__(self, pull):
        self._pull, self._github, self._origin = pull, pull.github, pull.origin
        self._subjects = {}  # By a comment's id.
        self._passed = defaultdict(set)  # What each may have stood for since the last clean run.
        self._dismissed = set()
        self._places = defaultdict(set)
        self._renamed = set()
        self._shown = set()  # At the last clean run.
        self._retiring = set()  # A run that failed may have set out to retire their comments.
        self._unsure = set()  # The bot cannot know whether these were dismissed.

    def comments(self):
        return [each for each in self._github.comments if each["user"]["login"] == BOT]

    def returns(self, among=None, commit=None):
        return {
            match[1]: (path, number)
            for path, lines in read_files(self._origin, commit or self._github.head).items()
            for number, line in enumerate(lines, 1)
            if (match := re.search(r"relay\.(\w+)", line)) and (among is None or match[1] in among)
        }

    def findings(self):
        old = self._prints(self._origin.git("merge-base", "main", self._github.head))
        return {name: at for name, at in self._prints(self._github.head).items() if name not in old}

    def deleted(self, comment):
        name = self._subject(comment)
        if passed := self._passed[comment["id"]] - {name}:
            self._unsure |= passed | {name}
        else:
            (self._unsure if name in self._retiring else self._dismissed).add(name)

    def summary_deleted(self):
        """What the bot did since its last review is known only to the summary."""
        standing = set(map(self._subject, self.comments()))
        self._unsure |= (set(self._subjects.values()) - standing - self._dismissed) | self._renamed
        self._unsure |= self._retiring

    def renamed(self, old, new):
        self._renamed.add(new)
        for names in (self._dismissed, self._unsure):
            if old in names:
                names.add(new)
        if old not in self._shown:
            self._unsure.add(new)

    def before_run(self, regressions):
        """`regressions` is None if the run has no report for this change."""
        self._regressions, self._findings = regressions, self.findings()
        self._topics = self._findings | (regressions or {})
        self._earlier = {each["id"] for each in self.comments()}
        self._was_dismissed = set(self._dismissed)
        self._retiring |= set(map(self._subject, self.comments())) - self._topics.keys()
        for each in map(self._github.as_listed, self.comments()):
            self._passed[each["id"]] |= set(filter(None, [self._finding_beside(each)]))
        # One that turns up just where a dismissed one's function was looks like that one, renamed.
        gone = (self._dismissed | self._unsure) - self._topics.keys()
        for name, place in self._findings.items():
            earlier = (each for each in gone if place in self._places[each])
            if name not in self._dismissed and any(self._has_left(e, place[0]) for e in earlier):
                self._unsure.add(name)
            self._places[name].add(place)

    def after_any_run(self):
        posted = [self._subject(e) for e in self.comments() if e["id"] not in self._earlier]
        new = set(posted)
        assert len(new) == len(posted), "posted twice"
        assert not new & (self._was_dismissed - self._unsure), "a deleted comment came back"
        assert new <= self._topics.keys(), "a comment is about nothing"
        assert len(self._github.issue_comments) <= 1, "a second summary"

    def after_clean_run(self):
        listed = [self._github.as_listed(each) for each in self.comments()]
        answered = {each.get("in_reply_to_id") for each in self._github.comments}
        on_findings = [each for each in listed if "**debug-print**" in each["body"]]
        shown = Counter()
        for each in on_findings:
            if name := self._finding_beside(each):
                self._subjects[each["id"]] = name
                shown[name] += 1
            elif self._subject(each) not in self._findings:
                # A run that failed may have seen it beside another finding.
                passed = self._passed[each["id"]] & self._findings.keys()
                self._subjects[each["id"]] = min(passed, default=self._subject(each))
            if each["line"] and not name:
                assert suggestion(each) is None, "a stale suggestion"
            assert suggestion(each) in (None, ""), "a wrong suggestion"

        open_ = Counter(self._subject(each) for each in listed if each["id"] not in answered)
        said = Counter(map(self._subject, listed))
        assert all(said[name] == 1 for name in open_), "a duplicate"
        for name in open_.keys() - self._topics.keys():
            assert name.startswith("op") and self._regressions is None, "not retired"
        for name in self._topics.keys() - said.keys() - self._dismissed - self._unsure:
            assert not self._github.takes_comment(*self._topics[name]), f"{name} has no comment"
        self._check_summary(set(shown))
        self._passed.clear()
        self._shown, self._retiring = self._findings.keys(), set()

    def _check_summary(self, shown):
        summary = self._pull.summary
        assert self._github.head[:12] in summary
        stated = re.search(r"New at .*: (\d+) warning", summary)
        assert int(stated[1] if stated else 0) == len(self._findings)
        rows = re.findall(r"(?m)^- \[`(.*):(\d+)`\]\S* (\*\*)?debug-print", summary)
        assert sorted(((path, int(line)), not in_full) for path, line, in_full in rows) == sorted(
            (place, name in shown) for name, place in self._findings.items()
        ), "the summary is untrue"
        assert set(re.findall(r"`(op\d+)` by", summary)) == set(self._regressions or ())
        assert ("is stale" in summary) == (self._regressions is None)

    def _finding_beside(self, comment):
        """GitHub may move a comment to another function's print, which it does not stand for."""
        path, own = comment["path"], self._subject(comment)
        names = {place: name for name, place in self._findings.items()}
        name, earlier = names.get((path, comment["line"])), {own, *self._passed[comment["id"]]}
        is_answered = any(e.get("in_reply_to_id") == comment["id"] for e in self._github.comments)
        is_free = not (is_answered and own in self._findings)
        is_renamed = is_free and any(self._has_left(each, path) for each in earlier)
        return name if name in earlier or is_renamed else None

    def _has_left(self, function, path):
        lines = read_files(self._origin, self._github.head).get(path, ())
        return not any(line.startswith(f"def {function}(") for line in lines)

    def _subject(self, comment):
        if comment["id"] not in self._subjects:
            commit = comment["original_commit_id"]
            names = self._prints(commit) | self.returns(commit=commit)
            place = comment["path"], comment["original_line"]
            (self._subjects[comment["id"]],) = (name for name in names if names[name] == place)
        return self._subjects[comment["id"]]

    def _prints(self, commit):
        found = {}
        for path, lines in read_files(self._origin, commit).items():
            for number, line in enumerate(lines, 1):
                if line.startswith("def "):
                    function = line[4:].partition("(")[0]
                elif "print(" in line:
                    found[function] = path, number
        return found
