"""The step from version 3 to version 4, which 0.4.0 released. It is frozen."""

# A proposal that `follows` is for whichever projects learn it, as no person chose any.
# `decided` has the fingerprints of the texts that another graph's reviewer has settled.
GRAPH = """
    ALTER TABLE proposals ADD COLUMN follows INTEGER NOT NULL DEFAULT 1;
    UPDATE proposals SET follows = 0 WHERE state = 'approved';
    CREATE TABLE decided (
        fingerprint TEXT, source TEXT, PRIMARY KEY (fingerprint, source)
    ) WITHOUT ROWID;
    CREATE TRIGGER decisions_are_forgotten AFTER DELETE ON sources BEGIN
        DELETE FROM decided WHERE source = old.name;
    END
"""

# `former` is the project that a checkout was before its origin changed, and `birth` tells its
# repository from a later one at that path. Some projects have new ids, so each checkout's is
# worked out again.
# In a project, the lesson `older` is not served while `newer` stands. `fingerprint` is the newer's.
# A failure that `has_arguments` counts as a session's, but none of its words is ever sent.
BUILDLOG = """
    ALTER TABLE checkouts ADD COLUMN former TEXT;
    ALTER TABLE checkouts ADD COLUMN birth TEXT;
    ALTER TABLE checkouts ADD COLUMN rules_state TEXT;
    ALTER TABLE checkouts ADD COLUMN rules_problem TEXT;
    UPDATE checkouts SET git_state = '';
    CREATE TABLE reversals (
        project TEXT, older TEXT, newer TEXT NOT NULL, fingerprint TEXT NOT NULL,
        PRIMARY KEY (project, older)
    ) WITHOUT ROWID;
    ALTER TABLE failures ADD COLUMN has_arguments INTEGER NOT NULL DEFAULT 0;
    UPDATE failures SET has_arguments = 1;
    CREATE INDEX pinned_rules ON rules (number) WHERE is_pinned;
    CREATE INDEX rules_with_paths ON rules (paths) WHERE paths NOTNULL;
    CREATE INDEX rules_with_failure ON rules (number) WHERE instr(body, '"failure":');
    DROP TABLE rule_words;
    CREATE VIRTUAL TABLE rule_words USING fts5(rule, detail, history,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'");
    UPDATE rules SET is_indexed = 0
"""
