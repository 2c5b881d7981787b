---
ancestor: null
releases:
  0.1.0:
    release_date: "2026-12-25"
    changes:
      release_summary: Deploys, changes and grows MongoDB replica sets and sharded clusters from an inventory.
