"""The first stage: who is asking, what they may be shown, and which items are worth scoring."""
