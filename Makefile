PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-long test-release test-oldest test-deap fuzz lint paper bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	@echo "Installing into .venv, which takes a minute or two."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --editable ".[dev]" > .venv/install.log 2>&1 || { cat .venv/install.log; exit 1; }
	@touch $@

demo: $(INSTALLED)
	@$(BIN)/python examples/demo.py

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --dist worksteal

test-long: $(INSTALLED)
	THOROUGH=1 $(BIN)/pytest -q -n auto --dist worksteal -rP -m "long or hypothesis"

test-release: $(INSTALLED)
	$(BIN)/pytest -q -m release tests/test_release.py

# Each dependency at its lower bound in pyproject.toml.
# DEAP before 1.4.3 has operators that raise on this Python, and the tests call them all.
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml | sed "s/^deap==.*/deap==1.4.3/" > build/oldest/bounds.txt
	build/oldest/bin/pip install --quiet --constraint build/oldest/bounds.txt --editable ".[dev]"
	build/oldest/bin/pytest -q -n auto --dist worksteal

# DEAP 1.4.1's mutInsert raises a NameError.
test-deap: $(INSTALLED)
	for version in 1.3.3 1.4.1; do \
		$(BIN)/pip install --quiet --no-deps --upgrade --target build/deap-$$version deap==$$version && \
		PYTHONPATH=build/deap-$$version $(BIN)/pytest -q -n auto -k "not mutInsert and not can_raise" \
			tests/recording/test_operator_models.py tests/recording/test_selection_models.py \
			tests/recording/test_loops.py || exit 1; \
	done

fuzz: $(INSTALLED)
	FUZZ_CASES=500000 $(BIN)/pytest -q -n auto tests/programs/test_fuzz.py

# mypy and import-linter do not follow the package-dir mapping, so they read an installed copy.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --no-compile --target build/flat .
	cd build/flat && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache gpexp
	cd build/flat && ../../$(BIN)/lint-imports --config ../../pyproject.toml --no-cache

paper: $(INSTALLED)
	$(BIN)/gpexp reproduce --out results/reproduce
	rm -rf results/paper
	mkdir -p results/paper/figures
	cp results/reproduce/figures/*.png results/paper/figures
	cp results/reproduce/README.md results/reproduce/claims.csv results/reproduce/assumptions.csv results/paper

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)
