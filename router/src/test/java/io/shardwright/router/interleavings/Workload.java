package io.shardwright.router.interleavings;

/** What the clients of one run do, and what must hold. An instance serves one run. */
interface Workload {
    /** Gives the tables in use their first rows, whatever an earlier run left. */
    String setUp();

    /** Returns when all the clients have finished. A move may be under way. */
    void play() throws Exception;

    /** Checks what is left once the move has ended too. */
    void audit(Client auditor);
}
