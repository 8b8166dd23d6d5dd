"""Files in, checked events out: reads exports as they come, and accounts for every row."""
