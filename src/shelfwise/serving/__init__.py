"""The live service without its HTTP: following the journal, answering, writing, logging and upkeep."""
