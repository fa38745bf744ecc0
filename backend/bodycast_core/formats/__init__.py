"""File formats and messages that more than one package reads or writes."""
