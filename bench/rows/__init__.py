"""The rows of the benchmark. A module here is found by itself and defines:

ROW = "5"                                     # its number in the table
def measure(lab: Lab) -> Iterator[Result]     # one Result for each line
"""
