"""Groups a node's columns by their counts, so that a tree weighs each group only once.

Most features are rare, and few patterns of counts are shared among them. A split changes the
counts of only a few, which then leave their groups. On 180,000 Hindi tokens, the same tree takes
fifteen times as long to grow without this.
"""

from typing import NamedTuple

import numpy as np

from spacy_nerfr.support.arrays import Ints
from spacy_nerfr.support.kernels import kernel


class Twins(NamedTuple):
    """All are (columns,). Group 0 is for the columns that can no longer be tested.

    group_of, after   by column: its group, and the next column in a list, which may have left
    heads, copies     by group: the first column in its list that has not left, and how many stay
    candidates        the groups that are still worth weighing
    """

    group_of: Ints
    after: Ints
    heads: Ints
    copies: Ints
    candidates: Ints

    @classmethod
    def empty(cls, n_columns: int) -> "Twins":
        return cls(*np.zeros((len(cls._fields), n_columns), dtype=np.uint32))


@kernel
def regroup(
    members: Ints,
    cell_firsts: Ints,
    cell_tags: Ints,
    cells: Ints,
    sizes: Ints,
    min_cases: int,
    twins: Twins,
) -> tuple[int, int]:
    """Drops the `members` that are too rare. Returns how many stay, and the number of groups."""
    group_of, after, heads, copies, candidates = twins
    room = 2
    while room < 2 * len(members):
        room *= 2
    table, keys = np.zeros(room, dtype=np.uint32), np.empty(len(members) + 1, dtype=np.uint64)
    n_members = n_groups = 0
    for column in members:
        group_of[column] = 0
        if sizes[column] < min_cases:
            continue
        members[n_members] = column
        n_members += 1
        key = np.uint64(0)
        for cell in range(cell_firsts[column], cell_firsts[column + 1]):
            if cells[cell]:
                key ^= np.uint64(cells[cell]) << np.uint64(16) | np.uint64(cell_tags[cell])
                key *= np.uint64(0x9FB21C651E98DF25)
                key ^= key >> np.uint64(29)
        at = np.int64(key) & (room - 1)
        while table[at] and keys[table[at]] != key:
            at = (at + 1) & (room - 1)
        if not table[at]:
            n_groups += 1
            table[at] = candidates[n_groups - 1] = n_groups
            keys[n_groups], copies[n_groups] = key, 0
        group = table[at]
        group_of[column], after[column], heads[group] = group, heads[group], column
        copies[group] += 1
    return n_members, n_groups


@kernel
def set_apart(
    rows: Ints, columns: Ints, twins: Twins, n_groups: int, n_candidates: int
) -> tuple[int, int]:
    """Gives each column of these instances a group of its own. Returns the two new numbers."""
    group_of, after, heads, copies, candidates = twins
    for row in rows:
        for slot in range(columns.shape[1]):
            column = np.uint32(columns[row, slot])
            group = group_of[column]
            if copies[group] > 1:
                n_groups += 1
                group_of[column] = candidates[n_candidates] = n_groups
                heads[n_groups], copies[n_groups] = column, 1
                n_candidates += 1
                copies[group] -= 1
                while group_of[heads[group]] != group:
                    heads[group] = after[heads[group]]
    return n_groups, n_candidates


@kernel
def lowest_column(group: int, twins: Twins) -> int:
    lowest = column = twins.heads[group]
    for _ in range(np.int64(twins.copies[group]) - 1):
        column = twins.after[column]
        while twins.group_of[column] != group:
            column = twins.after[column]
        lowest = min(lowest, column)
    return int(np.int64(lowest))
