"""Tables for spreadsheets. Schemata often begin with `=`, which in a CSV file a spreadsheet takes for a formula."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter

from gpexp.errors import InputError
from gpexp.store import files

MAX_ROWS, MAX_CELL, MAX_EXACT = 1_048_575, 32_767, 10**15


def to_xlsx(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write a workbook in which no text is a formula. Infinities and overlong integers are written as text.

    Parameters
    ----------
    table
        A DataFrame, or its pieces.
    path
        It ends in .xlsx.

    Examples
    --------
    >>> gpexp.to_xlsx(results.table("runs"), "runs.xlsx")
    """
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"{os.fspath(path)}: a workbook's name should end in .xlsx")
    buffer, row = io.BytesIO(), 0
    with xlsxwriter.Workbook(buffer, {"constant_memory": True}) as workbook:
        sheet, text = workbook.add_worksheet(), workbook.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for piece in [table] if isinstance(table, pd.DataFrame) else table:
            if row + len(piece) > MAX_ROWS:
                raise InputError(f"a workbook holds {MAX_ROWS:,} rows; ask for one run or generation, or use CSV")
            for cells in [*[piece.columns] * (row == 0), *piece.astype(object).to_numpy()]:
                for column, cell in enumerate(cells):
                    if isinstance(cell, str) and len(cell) > MAX_CELL:
                        raise InputError(
                            f"a cell has {len(cell):,} characters, and a workbook holds {MAX_CELL:,}; use CSV"
                        )
                    if pd.isna(cell):
                        continue
                    if isinstance(cell, str) or abs(cell) >= (MAX_EXACT if isinstance(cell, int) else np.inf):
                        sheet.write_string(row, column, str(cell), text)
                    else:
                        sheet.write(row, column, cell)
                row += 1
    files.write(Path(path), buffer.getvalue())
