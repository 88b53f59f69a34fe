package io.shardwright.cluster.commit;

import static io.shardwright.cluster.commit.AccessSet.Side.COMMITTER;
import static io.shardwright.cluster.commit.AccessSet.Side.READER;

import java.time.Duration;

/**
 * The commit barrier, as the statements that its parties send. It has two goals: a commit that anyone has seen a part of is
 * seen whole, and no snapshot holds a commit without those that were visible when it was made. Nobody waits for a party
 * whose {@link AccessSet} does not overlap its own.
 *
 * <ul>
 *   <li>A node that is about to prepare <em>enters</em> the barrier, and stays in it until the commit has ended there.
 *   <li>A statement <em>awaits</em> the commits that are prepared on its node, since they may be visible on another. While a
 *       node has had none for a while, its answer is a lease, under which the router leaves that step out.
 *   <li>A reader of several nodes <em>holds</em> the barrier on all of them while it takes its snapshots, after the commits
 *       that had entered have ended. See {@link BarrierHold}.
 *   <li>Every other commit <em>passes</em> the barrier: it waits for the readers that hold it, and then goes on alone.
 *       While a node has had no reader for a while, a busy router takes a lease and leaves that step out. The next reader
 *       waits until the lease has ended, so a commit that was sent under it began before that reader's snapshots.
 * </ul>
 *
 * <p>So a commit in a reader's snapshot began before the reader held the barrier, and whatever was visible then is visible
 * on every node before the first snapshot is taken.
 */
public final class Barrier {
    /** How long a lease lasts from the moment when it was asked for. barrier.sql waits a little longer to revoke it. */
    public static final Duration LEASE = Duration.ofMillis(20);

    /** The same for a lease on passing. */
    public static final Duration PASS_LEASE = Duration.ofMillis(10);

    /** For any role. It says whether it grants a lease on passing. */
    public static final String LEASE_PASSING = "SELECT shardwright.lease_passing()";

    /** For any role, given {@link #toAwait}. It says whether it grants a lease. */
    public static final String AWAIT = "SELECT shardwright.await_commits($1)";

    /** For any role, given {@link #toPass}. */
    public static final String PASS = "SELECT shardwright.pass_barrier($1) WHERE NOT shardwright.is_absent(1)";

    static final String REVOKE_LEASES = "SELECT shardwright.revoke_leases()";
    static final String ALLOW_LEASES = "SELECT shardwright.allow_leases()";

    private Barrier() {}

    public static String toAwait(AccessSet read) {
        return read.testedAgainst(COMMITTER);
    }

    public static String toPass(AccessSet written) {
        return written.testedAgainst(READER);
    }

    /** As {@link #PASS}, for a statement that is not kept prepared. */
    public static String pass(AccessSet written) {
        return "SELECT shardwright.pass_barrier('" + toPass(written) + "')";
    }

    static String enter(AccessSet written) {
        return "SELECT shardwright.enter_barrier('" + written.publishedBy(COMMITTER) + "', '" + toPass(written) + "')";
    }

    static String hold(AccessSet read, AccessSet needed, long leaseMillis, long doubtAfterMillis, boolean mayWait) {
        return "BEGIN; SELECT shardwright.hold_barrier('" + read.publishedBy(READER) + "', '" + toAwait(read) + "', '"
                + toAwait(needed) + "', " + leaseMillis + ", " + doubtAfterMillis + ", " + mayWait + ")";
    }

    /** It says whether the lease has lasted until now. */
    static String release(long deadline) {
        return "SELECT shardwright.is_before(" + deadline + "); ROLLBACK";
    }
}
