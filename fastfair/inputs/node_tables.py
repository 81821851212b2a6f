"""Tables with a node id and attributes in each row."""

from typing import Any

from fastfair.ids import IdIndex, id_array
from fastfair.inputs.joins import ColumnSet
from fastfair.inputs.tables import typed_table


def read_node_tables(nodes: Any, index: IdIndex) -> list[ColumnSet]:
    table = typed_table(nodes)
    return [
        ColumnSet(
            "the node table",
            table.column_names[1:],
            lambda place: table[place + 1].to_numpy(),
            id_array(table[0]),
        )
    ]
