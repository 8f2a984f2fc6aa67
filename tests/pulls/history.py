"""Random things that people do to a pull request, and that go wrong at GitHub."""

import json
import random
from itertools import count

from fake_github import Fault
from oracle import Oracle, read_files


class History:
    """A file is a list of functions, each a list of lines: `def`, its body, and `return`."""

    def __init__(self, pull, seed):
        self.pull, self.github, self.origin = pull, pull.github, pull.origin
        self.random = random.Random(seed)
        self.oracle = Oracle(pull)
        self._numbers = count()
        self._regressed = set()
        pull.open({name: _text(self._functions(2)) for name in ("a.py", "b.py")}, {})
        self.origin.git("branch", "root", "main")
        self._heads = []
        self.add_file()
        self.add_file()

    def act(self):
        weights = {
            self.edit: 8,
            self.mend_file: 3,
            self.revert: 5,
            self.add_file: 1,
            self.rename_file: 1,
            self.move_function: 1,
            self.force_push: 2,
            self.advance_base: 1,
            self.rebase: 1,
            self.change_base: 2,
            self.regress: 3,
            self.reply: 4,
            self.delete_comment: 3,
            self.delete_summary: 1,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__)
        action()

    def fault(self):
        """On any request: a blip or an outage, or a person who acts at that very moment."""
        choose = self.random.choice
        person = {"action": choose([self.delete_comment, self.delete_summary, self.edit])}
        kind = choose(
            [{}, {"after": True}, {"after": True}, {"status": 403}, {"status": 422}, person]
        )
        request, most = choose(
            [(".", 12), ("POST /repos", 0), ("POST /repos", 1), ("PATCH", 1), ("graphql", 1)]
        )
        times = 1 if "action" in kind else choose([1, 1, 2, 99])
        return Fault(request, times=times, spared=self.random.randint(0, most), **kind)

    def report(self):
        """A validation of this change or of another, with the regressions that the bot may show."""
        head, is_fresh = self.github.head, self.random.random() < 0.8
        commits = {"base": self.origin.git("rev-parse", "main"), "head": head}
        found = self.oracle.returns(self._regressed) if is_fresh else self.oracle.returns()
        failures = [
            dict.fromkeys(["operator", "route", "kind", "stage", "detail", "symptom"], name)
            | {"cases": 1, "changed_line": f"{path}:{line}"}
            | {"changed_code": f"return relay.{name}(data)"}
            for name, (path, line) in found.items()
        ]
        model = dict.fromkeys(["model", "ir", "route", "detail"], "m")
        document = {
            "version": 1,
            "models": [model | {"verdict": "regressed" if failures else "equivalent"}],
            "failures": failures,
            "commits": commits if is_fresh else commits | {"head": "0" * 40},
        }
        return json.dumps(document), found if is_fresh else None

    def edit(self):
        files = self._files()
        functions = self.random.choice(list(files.values()))
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randrange(len(functions))
            function, kind = functions[at], self.random.randrange(6)
            body = function[1:-1]
            if kind == 0:
                functions[at:at] = self._functions(1)
            elif kind == 1 and len(functions) > 1:
                del functions[at]
            elif kind == 2:
                function.insert(self.random.randint(1, len(body) + 1), "    data = data + 1")
            elif kind == 3:
                function[1:-1] = self.random.sample(body, len(body))
            else:
                quiet = [line for line in body if "print" not in line]
                function[1:-1] = quiet + ["    print(data)"] * (quiet == body)
        self._push(files)

    def mend_file(self):
        files = self._files()
        for function in self.random.choice(list(files.values())):
            function[:] = [line for line in function if "print" not in line]
        self._push(files)

    def revert(self):
        self._push(self._files(self.random.choice(self._heads[-3:])))

    def add_file(self):
        self._push(self._files() | {f"new{next(self._numbers)}.py": self._functions(3)})

    def rename_file(self):
        files = self._files()
        files[f"moved{next(self._numbers)}.py"] = files.pop(self.random.choice(list(files)))
        self._push(files)

    def rename_function(self):
        files = self._files()
        function = self.random.choice(self.random.choice(list(files.values())))
        old, new = function[0][4:].partition("(")[0], f"convert_{next(self._numbers)}"
        function[0] = function[0].replace(old, new)
        self._push(files)
        self.oracle.renamed(old, new)

    def move_function(self):
        files = self._files()
        source, target = self.random.choices(list(files.values()), k=2)
        if len(source) > 1:
            function = source.pop(self.random.randrange(len(source)))
            target.insert(self.random.randint(0, len(target)), function)
        self._push(files)

    def force_push(self):
        """Back to what it was at some time, in one commit."""
        files = self._files(self.random.choice(self._heads))
        self.origin.git("reset", "--quiet", "--hard", self.origin.git("merge-base", "main", "HEAD"))
        self._push(files)

    def advance_base(self):
        self.pull.advance_base({f"base{next(self._numbers)}.py": _text(self._functions(2))})

    def rebase(self):
        files = self._files()
        theirs = self._files(self.origin.git("rev-parse", "main")).items()
        kept = {tuple(each[-1:]) for functions in files.values() for each in functions}
        files |= {
            name: functions
            for name, functions in theirs
            if name not in files and all(tuple(each[-1:]) not in kept for each in functions)
        }
        self.origin.git("reset", "--quiet", "--hard", "main")
        self._push(files)

    def change_base(self):
        """To a branch that has all but the last commit, or to the first one."""
        self.origin.git("branch", "--force", "main", self.random.choice(["topic~1", "root"]))

    def regress(self):
        names = sorted(self.oracle.returns())
        self._regressed = set(self.random.sample(names, min(len(names), self.random.randint(0, 2))))

    def reply(self):
        if comments := self.oracle.comments():
            self.github.reply(self.random.choice(comments))

    def delete_comment(self):
        if comments := self.oracle.comments():
            comment = self.random.choice(comments)
            self.oracle.deleted(comment)
            self.github.comments.remove(comment)

    def delete_summary(self):
        self.oracle.summary_deleted()
        self.github.issue_comments.clear()

    def _functions(self, how_many):
        return [
            [f"def convert_{number}(inputs, params):", "    data = inputs[0]"]
            + ["    print(data)"] * (self.random.random() < 0.7)
            + [f"    return relay.op{number}(data)"]
            for number in (next(self._numbers) for _ in range(how_many))
        ]

    def _files(self, commit=None):
        return {
            name: [each.splitlines() for each in "\n".join(lines).split("\n\n\n")[1:]]
            for name, lines in read_files(self.origin, commit or self.github.head).items()
        }

    def _push(self, files):
        for path in self.origin.root.glob("*.py"):
            path.unlink()
        self.pull.push({name: _text(functions) for name, functions in files.items()})
        self._heads.append(self.github.head)


def _text(functions):
    return "\n\n\n".join(["from tvm import relay", *map("\n".join, functions)]) + "\n"
