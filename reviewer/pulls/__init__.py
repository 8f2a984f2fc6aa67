"""The pull-request bot: assess a change, plan a review, post it."""
