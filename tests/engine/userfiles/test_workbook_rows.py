import datetime
import io

import openpyxl

from tests.support.task_files import read


def test_a_workbook_reads_as_its_author_sees_it():
    book = openpyxl.Workbook()
    book.active.title = "About"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Tasks")
    rows = [["Questions"], [], ["ID", "Question", "Answer"], [1, "Port?", 8123.0], []]
    for row in (*rows, [2.3, "Share?\nOf all", 0.07, "check"], [3, "When?", datetime.date(2026, 1, 2)]):
        sheet.append(row)
    sheet["C6"].number_format = "0%"
    book.save(saved := io.BytesIO())
    tasks, warnings = read("t.xlsx", saved.getvalue())
    assert [(task.line, task.id, task.prompt, task.answer) for task in tasks] == [
        (4, "1", "Port?", "8123"),
        (6, "2.3", "Share?\nOf all", "7%"),
        (7, "3", "When?", "2026-01-02"),
    ]
    assert warnings == ["t.xlsx: Not used: 'About', 'column D'."]
