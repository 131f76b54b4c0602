---
title: gitops.argocd
changelog_nice_yaml: true
changelog_sort: version
changes_file: changelog.yaml
changes_format: combined
ignore_other_fragment_extensions: true
keep_fragments: false
notesdir: fragments
output:
  - file: CHANGELOG.md
    format: md
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
use_fqcn: true
# Without it, the tool copies all of .cache before it reads the plugins.
vcs: auto
