"""The artificial ant on the Santa Fe trail (Koza 1992): fitness is the pellets eaten, of 89, in 600 steps."""

from collections.abc import Callable
from operator import methodcaller
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.form import DeapForm
from gpexp.behaviour.base import Hashed, hashed
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.common.options import Model
from gpexp.problem import Problem
from gpexp.programs.trees import Trees

SIDE, STEPS, PELLETS = 32, 600, 89
TRAIL = """
.###............................
...#............................
...#.....................###....
...#....................#....#..
...#....................#....#..
...####.#####........##.........
............#................#..
............#.......#...........
............#.......#...........
............#.......#........#..
....................#...........
............#...................
............#................#..
............#.......#...........
............#.......#.....###...
.................#.....#........
................................
............#...................
............#...#.......#.......
............#...#..........#....
............#...#...............
............#...#...............
............#.............#.....
............#..........#........
...##..#####....#...............
.#..............#...............
.#..............#...............
.#......#######.................
.#.....#........................
.......#........................
..####..........................
................................
"""
_FOOD = np.array([[cell == "#" for cell in row] for row in TRAIL.split()])
_IF_FOOD_AHEAD, _, _, _MOVE, _LEFT, _RIGHT = range(6)

Routine = Callable[[Any], object]


def build(options: Model) -> Problem:
    # A program compiles to a routine, which takes an ant: an object with `food_ahead`, `move`, `left` and `right`.
    pset = gp.PrimitiveSet("main", 0)
    pset.addPrimitive(_if_food_ahead, 2, name="if_food_ahead")
    pset.addPrimitive(_in_turn, 2, name="prog2")
    pset.addPrimitive(_in_turn, 3, name="prog3")
    for action in ("move", "left", "right"):
        pset.addTerminal(methodcaller(action), name=action)
    form = DeapForm(pset)
    return Problem(
        pset=pset,
        score=lambda individual: score_flat(form.trees([individual]))[0],
        score_flat=score_flat,
        inviable_flat=inviable_flat,
        behaviour=Hashed(_routes, width=8),
        goal="max",
        target=PELLETS,
        initial_depth=(2, 5),
    )


def _if_food_ahead(then: Routine, otherwise: Routine) -> Routine:
    return lambda ant: (then if ant.food_ahead() else otherwise)(ant)


def _in_turn(*routines: Routine) -> Routine:
    return lambda ant: [routine(ant) for routine in routines]


def score_flat(programs: Trees) -> Floats:
    return _walk(programs.codes, programs.offsets, programs.spans, _FOOD, np.zeros(0, bool))[0]


def _routes(programs: Trees) -> Ints:
    """An ant's behaviour is the steps that it takes on the trail."""
    return _walk(programs.codes, programs.offsets, programs.spans, _FOOD, np.zeros(0, bool))[1]


def inviable_flat(programs: Trees) -> Bools:
    """The nodes that are never reached."""
    _walk(programs.codes, programs.offsets, programs.spans, _FOOD, reached := np.zeros(len(programs.codes), bool))
    return ~reached


@kernel
def _walk(codes: Ints, offsets: Ints, spans: Ints, trail: Ints, reached: Bools) -> tuple[Floats, Ints]:
    """The program runs again and again. Each move or turn is a step, and the grid is a torus.

    It gives the pellets that each eats, and a hash of its steps. It marks the nodes that are `reached`, unless that is
    empty.
    """
    eaten, routes = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1, np.uint64)
    # Where a condition's first branch ends, and where to go on from then.
    jumps = np.empty((np.diff(offsets).max(), 2), np.int64)
    for program in range(len(eaten)):
        food, node, waiting = trail.copy(), offsets[program], 0
        row = column = down = steps = 0
        across = 1
        while steps < STEPS and eaten[program] < PELLETS:
            code, ahead = codes[node], ((row + down) % SIDE, (column + across) % SIDE)
            if len(reached):
                reached[node] = True
            if code == _IF_FOOD_AHEAD and food[ahead]:
                jumps[waiting, 0], jumps[waiting, 1] = node + 1 + spans[node + 1], node + spans[node]
                waiting += 1
            elif code == _IF_FOOD_AHEAD:
                node += spans[node + 1]
            elif code == _MOVE:
                row, column = ahead
                eaten[program] += food[ahead]
                food[ahead] = False
            elif code == _LEFT:
                down, across = -across, down
            elif code == _RIGHT:
                down, across = across, -down
            if code >= _MOVE:
                routes[program] = hashed(routes[program], code)
            steps, node = steps + (code >= _MOVE), node + 1
            while waiting and node == jumps[waiting - 1, 0]:
                node, waiting = jumps[waiting - 1, 1], waiting - 1
            if node == offsets[program + 1]:
                node = offsets[program]
    return eaten, routes
