"""The pull-request bot: finds what a change introduces, and posts it as a GitHub review.

`bot` runs the steps: `assess` checks the change, `plan` decides what to post, edit and delete, and
`publish` does that. A *remark* is a new finding, a *topic* is a remark or a regression, and to
*retire* a comment is to delete it because its topic is gone.
"""
