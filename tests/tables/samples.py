"""One small table in several forms, and the numbers that any table is read as."""

from datetime import date

import numpy as np

from footpoint.tables.choice import Choice
from footpoint.tables.dataset import read_dataset
from footpoint.tables.reading import Reading

VALUES = np.array([[1200, -0.25, 3456.5], [850, 1.5, 2000.25], [15300, 0.125, 1234567.75], [40, 2, 98.5]])
COLUMNS = dict(zip(("area", "rate", "price"), VALUES.T, strict=True))
CLEAN = "area,rate,price\n1200,-0.25,3456.5\n850,1.5,2000.25\n15300,0.125,1234567.75\n40,2,98.5\n"

DAYS = [(date(2024, 1, day) - date(1970, 1, 1)).days for day in (2, 13, 31)]


def read(data, y="price", x=("area", "rate"), **reading):
    block = read_dataset(data, Choice(y, x), Reading(**reading)).rows.load()
    return np.hstack([block.A, block.B])
