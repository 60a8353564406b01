# Each target first installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
PYTEST := pytest -q -n 2 --dist loadfile
SHOP := build/shop.csv --basket InvoiceNo --item StockCode --label Description \
	--quantity Quantity --price UnitPrice --customer CustomerID

export PATH := $(PATH):$(CURDIR)/.venv/jdk/bin:$(CURDIR)/.venv/gecko/bin

.PHONY: demo test test-lowest lint reference bench java

demo: .venv/with-report
	mkdir -p build
	$(BIN)/basketry generate shop -o build/shop.csv
	$(BIN)/basketry share $(SHOP) --min-share 0.8% --min-size 2 --closed
	$(BIN)/basketry report $(SHOP) --category Category --split Region --currency '$$' \
		-o build/report.html

test: .venv/with-dev java
	$(BIN)/$(PYTEST) $(TESTS)

# The stand-ins follow an mlxtend that needs a newer NumPy, so they cannot be compared here.
test-lowest: $(LOWEST)/installed java
	$(LOWEST)/bin/$(PYTEST) --ignore tests/test_compat_mlxtend.py $(TESTS)

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/with-dev
	$(BIN)/python docs/make_reference.py

bench: .venv/with-bench java
	$(BIN)/python -m bench $(MEASURES)

# Spark needs Java 17 or later.
java: | $(BIN)/pip
	@java --version >/dev/null 2>&1 || if command -v micromamba >/dev/null; \
		then micromamba create --quiet --yes --prefix $(CURDIR)/.venv/jdk -c conda-forge openjdk=17; \
		else sudo=$$(command -v sudo); $$sudo apt-get update -qq \
			&& $$sudo apt-get install -y -qq default-jre-headless; fi

# The lowest version of each library that pyproject.toml admits.
$(LOWEST)/installed: .venv/with-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		--extra pandas --extra excel --extra report --extra spark pyproject.toml >$(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt \
		--editable '.[test]'
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
