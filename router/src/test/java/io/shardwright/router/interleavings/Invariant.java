package io.shardwright.router.interleavings;

/** What holds on one PostgreSQL, whatever the order in which its clients' statements arrive. */
enum Invariant {
    SAME_ANSWER("a step gives what it gave on one server"),
    SAME_WAITS("a step waits for another client exactly if it did on one server"),
    NO_LOST_UPDATE("every acknowledged change is there at the end"),
    ONLY_COMMITTED("no read or notification shows a transaction that has not committed"),
    WHOLE_COMMITS("a snapshot holds all of a commit or none of it"),
    SEEN_BY_ALL("a commit that was acknowledged, seen or announced is in every later snapshot"),
    COMMIT_ORDER("a snapshot that holds a commit holds those that were visible when it was made"),
    NOTIFIED("a listener hears of every commit that notified it"),
    ONE_SNAPSHOT("a write and its inputs use one snapshot"),
    FULL_CLAIMS("SKIP LOCKED returns as many free rows as its limit asks for"),
    CLAIMED_ONCE("no two workers claim one job"),
    ROW_FOLLOWED("a statement finds a row whose key is changing exactly once, or fails with 40001"),
    UNIQUE_KEYS("no two clients succeed in inserting one value"),
    NO_ORPHANS("every child row has its parent"),
    WITH_PARENT("a row of a child table lies with its parent, or with the NULL key if it has none"),
    ONE_CLOCK("now() is one instant for a transaction, in its triggers too"),
    OWN_SESSION("no client has a role or setting of another"),
    NO_NEW_DEADLOCK("what cannot deadlock on one server does not deadlock"),
    NO_NEW_ERROR("a statement fails only as it could on one server, or with 40001"),
    PROGRESS("every statement and every move ends"),
    VERIFIED("verify finds nothing");

    /** A broken invariant. */
    static final class Violation extends AssertionError {
        private final Invariant invariant;

        private Violation(Invariant invariant, String detail) {
            super(invariant + " (" + invariant.meaning + "): " + detail);
            this.invariant = invariant;
        }

        Invariant invariant() {
            return invariant;
        }
    }

    private final String meaning;

    Invariant(String meaning) {
        this.meaning = meaning;
    }

    Violation broken(String detail) {
        return new Violation(this, detail);
    }

    void require(boolean holds, String detail) {
        if (!holds) {
            throw broken(detail);
        }
    }

    void requireEqual(Object expected, Object actual, String what) {
        require(expected.equals(actual), what + " should be " + expected + ", but is " + actual);
    }
}
