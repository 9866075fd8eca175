"""The method as Li and Guan published it."""
