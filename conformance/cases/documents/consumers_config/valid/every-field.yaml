seeds:
  pending: /srv/pending
  processed: /srv/processed
  failed: /srv/failed
emissions:
  pending: ~/in
signals:
  projections: /srv/a.jsonl
  emissions: /srv/b.jsonl
