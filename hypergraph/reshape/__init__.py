"""The changes to regions that rules decide on, which are made between rounds of saturation."""
