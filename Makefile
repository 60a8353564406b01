# Each target first installs what it needs into $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SHOP := build/shop.csv --basket InvoiceNo --item StockCode --label Description \
	--quantity Quantity --price UnitPrice --customer CustomerID

export PATH := $(PATH):$(CURDIR)/.venv/jdk/bin:$(CURDIR)/.venv/gecko/bin
# Many tests start Python, which would otherwise compile the package's sources each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint reference bench java

demo: $(VENV)/with-report
	mkdir -p build
	$(BIN)/basketry generate shop -o build/shop.csv
	$(BIN)/basketry share $(SHOP) --min-share 0.8% --min-size 2 --closed
	$(BIN)/basketry report $(SHOP) --category Category --split Region --currency '$$' \
		-o build/report.html

test: $(VENV)/with-test java
	$(BIN)/pytest -q -n 2 --dist loadfile $(TESTS)

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/with-dev
	$(BIN)/python docs/make_reference.py

bench: $(VENV)/with-bench java
	$(BIN)/python -m bench $(MEASURES)

# Spark needs Java 17 or later.
java: | $(BIN)/pip
	@java --version >/dev/null 2>&1 || if command -v micromamba >/dev/null; \
		then micromamba create --quiet --yes --prefix $(CURDIR)/.venv/jdk -c conda-forge openjdk=17; \
		else sudo=$$(command -v sudo); $$sudo apt-get update -qq \
			&& $$sudo apt-get install -y -qq default-jre-headless; fi

$(VENV)/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
