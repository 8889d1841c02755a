site_name: Reprior
site_description: Class proportions and adapted models under label shift
# With these two settings, site/index.html opens from disk and loads nothing from the network.
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

# The hook writes the pages under reference/ from the code.
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  /generator/
  __pycache__/
watch: [reprior, service]

markdown_extensions: [tables, toc, pymdownx.superfences]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Tasks:
      - tutorial.md
      - certainty.md
      - audits.md
      - series.md
      - serving.md
      - streams.md
      - deployment.md
      - operations.md
  - Your data and models:
      - data.md
      - ordered-labels.md
      - how-to.md
      - own-model.md
      - python.md
  - Background:
      - methods.md
      - model.md
      - artifact.md
      - benchmarks.md
      - architecture.md
  - Reference:
      - reference.md
      - reference/options.md
      - reference/methods.md
      - reference/result.md
      - reference/routes.md
      - reference/schemas.md
      - reference/python.md
      - reference/commands.md
      - reference/settings.md
      - reference/codes.md
