package io.shardwright.router.interleavings;

/** A statement for {@link Lockstep}, with what decides whether it may wait. */
record Step(Sql sql, Locks locks) {
    /** Which of the locks that other clients can hold a statement takes. */
    enum Locks {
        NONE,
        /** One, or several in an order that the statement gives. */
        ORDERED,
        /** Several, in an order that PostgreSQL leaves open. */
        UNORDERED
    }

    static Step free(String text, Object... parameters) {
        return new Step(Sql.of(text, parameters), Locks.NONE);
    }

    static Step ordered(String text, Object... parameters) {
        return new Step(Sql.of(text, parameters), Locks.ORDERED);
    }

    static Step unordered(String text, Object... parameters) {
        return new Step(Sql.of(text, parameters), Locks.UNORDERED);
    }
}
