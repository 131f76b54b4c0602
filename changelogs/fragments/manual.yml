---
minor_changes:
  - The manual is ordered by task. Guides are in ``docs/guides/`` and look-up pages in ``docs/reference/``, such as
    ``docs/reference/rights.md``. Each module's corner cases are in the notes that ``ansible-doc`` shows.
