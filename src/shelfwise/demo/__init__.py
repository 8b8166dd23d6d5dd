"""`shelfwise demo`: a real log, a server, virtual users, and a shop that shows how a site is wired up."""
