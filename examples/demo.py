"""Run three shipped studies from Python, and say how each came out."""

import gpexp

STUDIES = {
    "xor": "how crossover keeps or loses schemata",
    "one-then-zeros": "bloat, against its exact curve",
    "inc-ignore": "bloat that starts with a solution",
}

if __name__ == "__main__":
    print("Running three studies. A first use also compiles, which takes a minute or two.", flush=True)
    finished = {name: gpexp.run(name) for name in STUDIES}
    for name, results in finished.items():
        runs, verdicts = results.table("runs"), results.verdicts().query("applies")
        outcome = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.verdict.value_counts().items())
        print(f"\n{name}: {STUDIES[name]}")
        print(f"  {runs.solved.sum()} of {len(runs)} runs were solved. Verdicts on the theory: {outcome}.")
        print(f"  Open {results.folder / 'report.html'}")
