site_name: spinsweep
site_description: Parameter sweeps over spin systems
use_directory_urls: false # so that site/index.html opens without a server
strict: true
hooks: [docs/tools/pages.py]
exclude_docs: tools/
watch: [README.md, CHANGELOG.md, examples, src]
validation:
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true, base_path: !relative $config_dir}
  - toc: {permalink: true}

# docs/tools/pages.py adds the reference, and any page that is not listed here.
nav:
  - Home: index.md
  - Start:
      - first-sweep.md
      - xarray.md
      - bid-tutorial.md
      - hopfield-tutorial.md
  - Sweeps:
      - config.md
      - sampling.md
      - results.md
      - python.md
      - cluster.md
  - Models:
      - lattices.md
      - glasses.md
      - hopfield.md
      - learning.md
      - nk.md
      - mrf.md
  - Analyses:
      - transitions.md
      - conditioning.md
      - bid.md
      - own-data.md
      - dadapy.md
  - Evidence:
      - measurements.md
      - timings.md
      - verification.md
      - papers.md
  - Inside:
      - extending.md
      - architecture.md
      - storage.md
      - changelog.md
