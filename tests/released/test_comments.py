"""Comments that a release posted are still known as the bot's own."""

import pytest
from fake_github import BOT
from released.snapshots import each_release, load
from scenario import Scenario

pytestmark = each_release("comments")


@pytest.fixture
def posted(release):
    return load(release, "comments")


@pytest.fixture
def pull(tmp_path, posted):
    scenario = Scenario(tmp_path)
    scenario.open({}, posted["files"])
    yield scenario
    scenario.github.close()


def markers(*bodies):
    return [each.partition("\n")[0] for each in bodies]


def test_they_are_not_posted_twice_and_go_with_their_findings(pull, posted):
    github = pull.github
    github.record(github.reviews, BOT, state="COMMENTED", body=posted["review"])
    summary = github.record(github.issue_comments, BOT, body=posted["summary"])
    for each in posted["inline"]:
        place = {"original_line": each["line"], "original_commit_id": github.head}
        github.record(github.comments, BOT, **each, **place)
    ids = [each["id"] for each in github.comments]

    assert pull.run().outputs["findings"] == str(len(ids))
    assert [each["id"] for each in github.comments] == ids
    assert {verb for verb, _ in github.writes} <= {"PATCH"}

    pull.push(dict.fromkeys(posted["files"], ""))
    pull.run()
    assert github.comments == []
    assert github.issue_comments == [summary]
    assert "No new findings" in summary["body"]


def test_a_draft_review_that_a_release_left_is_cleared_away(pull, posted):
    github = pull.github
    draft = github.record(github.reviews, BOT, state="PENDING", body=posted["review"])
    pull.run()
    assert draft not in github.reviews
    assert len(github.comments) == len(posted["inline"])


def test_new_comments_have_the_same_markers(pull, posted):
    pull.run()
    inline = (each["body"] for each in pull.github.comments)
    assert markers(pull.github.reviews[0]["body"], pull.summary, *inline) == markers(
        posted["review"], posted["summary"], *(each["body"] for each in posted["inline"])
    )
