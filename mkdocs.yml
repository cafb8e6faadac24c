site_name: errbound
site_description: Pick a model, and get a certificate on its true error.
site_dir: build/site
use_directory_urls: false  # so that the pages open from disk
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # web fonts would need the network
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
  palette:
    primary: blue grey
    accent: indigo

extra_css: [site/style.css]
hooks: [docs/site/hooks.py]
exclude_docs: |
  /site/*.py
  __pycache__/

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/site/examples.py]
            docstring_style: numpy
            docstring_options:  # the goals are msgspec structs, whose signatures griffe cannot see
              warn_unknown_params: false
              warn_missing_types: false
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_symbol_type_heading: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            inherited_members: [fit, predict, predict_proba, decision_function, score]
            filters: ["!^_", "!^(ranking|regret)$"]  # a goal has these for errbound to call

nav:
  - Home: index.md
  - Learning:
      - Tutorial: learning/tutorial.md
      - The theory, as a tour: learning/theory.md
      - The guarantee: learning/guarantee.md
      - Glossary: learning/glossary.md
  - Tasks:
      - Certify a model for your table: tasks/table.md
      - Evaluate an LLM in CI: tasks/llm-evaluation.md
      - Serve a model: tasks/serving.md
      - Monitor a model in use: tasks/monitoring.md
      - Rerank candidates: tasks/reranking.md
  - Reference:
      - Tables:
          - Fit, predict and verify: reference/fit.md
          - Goals: reference/goals.md
          - Regression: reference/regression.md
          - Ranking, weights and fairness: reference/review.md
          - Reasons and readable models: reference/reasons.md
          - Export to ONNX: reference/export.md
          - The default learner: reference/learner.md
          - Large tables and clusters: reference/scaling.md
      - Any model's results:
          - evaluate and metrics: reference/evaluate.md
          - Read results in Python: reference/read-results.md
          - Certify: reference/certify.md
          - Evaluation logs and whole runs: reference/runs.md
          - Judges: reference/judges.md
          - Amounts and quantiles: reference/amounts.md
          - Compare: reference/compare.md
          - Select: reference/select.md
          - Plan: reference/plan.md
          - A reusable hold-out: reference/holdout.md
          - Monitor: reference/monitor.md
      - Lists and language:
          - Rerankers: reference/rerank.md
          - Language models: reference/language-models.md
          - Grammars: reference/grammars.md
      - Fit plus complexity:
          - Criteria: reference/criteria.md
          - ComplexitySearch: reference/complexity-search.md
          - Bounds: reference/bounds.md
          - Capacity: reference/capacity.md
          - Code lengths: reference/codes.md
          - Known distributions: reference/simulate.md
      - Files and source:
          - Running the command: reference/commands.md
          - Rows that are not independent: reference/units.md
          - Input files: reference/files.md
          - Stored formats: reference/formats.md
          - Reports and plots: reference/reports.md
          - Architecture: reference/architecture.md
  - Python API:
      - Estimators: reference/api/estimators.md
      - Results and planning: reference/api/results.md
      - Metrics: reference/api/metrics.md
      - Language: reference/api/language.md
      - Returned types and errors: reference/api/types.md
      - errbound.goals: reference/api/goals.md
      - errbound.bounds: reference/api/bounds.md
      - errbound.capacity: reference/api/capacity.md
      - errbound.codes: reference/api/codes.md
      - errbound.simulate: reference/api/simulate.md
      - errbound.report.plots: reference/api/plots.md
  - Measurements:
      - Tables: measurements/tables.md
      - Goals: measurements/goals.md
      - Reasons: measurements/reasons.md
      - Export: measurements/export.md
      - Regression: measurements/regression.md
      - Criteria: measurements/criteria.md
      - Certify and compare: measurements/results.md
      - Select: measurements/select.md
      - Judges: measurements/judges.md
      - A reusable hold-out: measurements/holdout.md
      - The drift alarm: measurements/monitor.md
      - Rerankers: measurements/rerank.md
      - Language models: measurements/language-models.md
      - Grammars: measurements/grammars.md
      - Files: measurements/files.md
      - The audit: measurements/audit.md
