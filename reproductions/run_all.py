"""Runs every script, the cheapest tables first, and writes results/README.md. It takes hours."""

import harness
import best
import figure1
import figure3
import figure4
import report
import speede_inference
import speede_rules
import speede_table1
import speede_table2
import table1
import table2
import table3
import table4
import tables
import theorem1

TABLES = [
    script.TABLE
    for script in (table2, speede_table1, table4, figure4, table3, figure3, figure1, speede_table2)
]


def main() -> None:
    tables.check_choices([row for table in (*TABLES, best.TABLE) for row in table.rows])
    for script in (table1, theorem1, speede_rules, speede_inference):
        script.main()
    for table in TABLES:
        table.reproduce()
    harness.FLAGS.slow = True
    table2.TABLE.reproduce()
    best.TABLE.reproduce()  # Its figure shows the other tables' models too.
    report.main()


if __name__ == "__main__":
    harness.run(main)
