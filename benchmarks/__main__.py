"""Prints the table of docs/performance.md."""

import argparse
from pathlib import Path

from benchmarks import (
    annealing,
    cuts,
    energies,
    glasses,
    machines,
    magnets,
    processes,
    reconfiguration,
    tempering,
    training,
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help="S1 to S13, learning, quantum or memory; or all")
    parser.add_argument("--more", action="store_true", help="add other sizes and chain counts")
    parser.add_argument("--data", type=Path, help=f"holds {machines.TRAINED}, instances/, quantum/")
    options = parser.parse_args()
    rows = {
        "S1": lambda: glasses.sparse_glass(options.more),
        "S2": lambda: glasses.dense_glass(options.more),
        "S3": lambda: machines.block_gibbs(options.more, options.data),
        "S4": lambda: magnets.many_chains(options.more),
        "S5": lambda: magnets.one_chain(options.more),
        "S6": lambda: tempering.ladders(options.more),
        "S7": lambda: magnets.clusters(options.more),
        "S8": lambda: cuts.cuts(options.more, options.data),
        "S9": lambda: training.epochs(options.more, options.data),
        "S10": lambda: annealing.log_partitions(options.more, options.data),
        "S11": lambda: reconfiguration.steps(options.more),
        "S12": reconfiguration.time_to_accuracy,
        "S13": processes.first_result,
        "learning": lambda: training.likelihoods(options.data),
        "quantum": lambda: energies.energies(options.more, options.data),
        "memory": processes.memory,
    }
    if unknown := [name for name in options.rows if name not in rows]:
        parser.error(f"no row {unknown[0]}; the rows are {', '.join(rows)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    print("| Row | Work | ebm | Peer | Result | Target | Met |\n" + "|---" * 7 + "|")
    for name in options.rows or rows:
        for line in rows[name]():
            verdict = "ANSWERS DIFFER" if not line.agrees else "yes" if line.met else "**no**"
            print("| " + " | ".join([name, *line[:5], verdict]) + " |", flush=True)


main()
