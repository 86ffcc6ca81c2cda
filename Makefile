# Each target sets up what it needs. docs/contributing.md describes them.

# The first interpreter that is new enough, since plain python3 is an old one on some systems.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
CODE ?= code
WORKERS ?= 2
VSIX ?= dist/evalens.vsix

BIN := .venv/bin
PACKAGE := .venv/.installed
DEV_TOOLS := .venv/.installed-dev
NODE_TOOLS := vscode-extension/node_modules/.installed

.PHONY: demo test lint schemas vsix install-extension bench screenshots

# With the environment active, the examples' own `python` commands find the packages that they import.
demo: $(PACKAGE)
	VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/evalens run examples/support-bot examples/maths

test: $(DEV_TOOLS)
	$(BIN)/pytest -n $(WORKERS) --dist loadfile $(ARGS)

lint: $(DEV_TOOLS) $(NODE_TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd vscode-extension && npm run --silent lint

schemas: $(PACKAGE)
	$(BIN)/evalens schema --write schemas
	$(BIN)/evalens schema --reference > docs/reference.md
	$(BIN)/python -m evalens.sdk.generate

vsix: $(PACKAGE) $(NODE_TOOLS)
	rm -rf vscode-extension/dist
	mkdir -p vscode-extension/dist "$(dir $(VSIX))"
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir vscode-extension/dist .
	cp LICENSE vscode-extension/dist
	cd vscode-extension && npm run --silent package -- --out dist/evalens.vsix
	mv vscode-extension/dist/evalens.vsix "$(VSIX)"

install-extension: vsix
	@command -v $(firstword $(CODE)) >/dev/null || { echo "There is no '$(CODE)' on PATH. Set CODE, or run" \
		"'Extensions: Install from VSIX...' in VS Code and choose $(VSIX)."; exit 1; }
	$(CODE) --install-extension "$(VSIX)" --force

bench: $(PACKAGE) bench/node_modules/.installed bench/rivals/node_modules/.installed
	@$(BIN)/python bench/run.py $(ARGS)

screenshots: $(DEV_TOOLS) vsix
	PYTHONPATH=tests $(BIN)/python -m components.screenshot "$(VSIX)" docs/images

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "evalens needs Python 3.11 or later. Install it, or set PYTHON."; exit 1; }
	$(PYTHON) -m venv .venv

$(PACKAGE): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(DEV_TOOLS): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(PACKAGE)

%/node_modules/.installed: %/package.json
	@command -v npm >/dev/null || { echo "This needs Node.js 20 or later, with npm."; exit 1; }
	cd $* && npm install --no-audit --no-fund --no-package-lock --ignore-scripts --loglevel=error
	touch $@
