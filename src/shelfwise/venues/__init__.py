"""Where an item can be had: offers by place, and venues ranked for an item or a user."""
