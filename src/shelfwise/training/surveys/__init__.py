"""Learning from survey answers: their examples, their weights, the four levers and the choice among them."""
