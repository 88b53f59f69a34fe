package io.shardwright.cluster.commit;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.shardwright.core.text.Quoting;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;

/** One attempt of a {@link TwoPhaseCommit}, and the SQL of its steps. Each text is for the simple protocol. */
public final class TransactionId {
    /** Runs deferred constraints now, rather than at the commit. */
    public static final String SETTLE = "SET CONSTRAINTS ALL IMMEDIATE";

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final int DECISION_LENGTH = 32;

    private final String cluster;
    private final String decider;
    private final String secret;
    private final String decision;
    private final long createdNanos = System.nanoTime();

    private TransactionId(String cluster, String decider, String secret) {
        this.cluster = cluster;
        this.decider = decider;
        this.secret = secret;
        this.decision = Hashing.sha256().hashString(secret, UTF_8).toString().substring(0, DECISION_LENGTH);
    }

    /**
     * Starts an attempt.
     *
     * @param decider the written node that stays unprepared; choose the one that used temporary tables or NOTIFY
     */
    public static TransactionId create(String cluster, String decider) {
        checkArgument(cluster.indexOf(':') < 0 && decider.indexOf(':') < 0, "a name holds a colon");
        byte[] secret = new byte[16];
        RANDOM.nextBytes(secret);
        return new TransactionId(cluster, decider, HexFormat.of().formatHex(secret));
    }

    String decider() {
        return decider;
    }

    /** Records the decision to commit, in the decider's open transaction. */
    public String decideSql() {
        return SETTLE + "; SELECT shardwright.decide('" + secret + "')";
    }

    /**
     * On an error the transaction is not prepared, and may still need a ROLLBACK.
     *
     * @param hasEntered whether the node is in the {@link Barrier} already
     */
    public String prepareSql(String node, AccessSet written, boolean hasEntered) {
        return SETTLE + "; SELECT shardwright.require_recoverable(current_user); "
                + (written.isEmpty() ? "" : Barrier.REVOKE_LEASES + "; ")
                + (hasEntered ? "" : Barrier.enter(written) + "; ")
                + "PREPARE TRANSACTION " + quotedName(node);
    }

    public String commitPreparedSql(String node) {
        return "COMMIT PREPARED " + quotedName(node);
    }

    String rollbackPreparedSql(String node) {
        return "ROLLBACK PREPARED " + quotedName(node);
    }

    private String quotedName(String node) {
        return Quoting.literal(name(node).toString());
    }

    PreparedName name(String node) {
        return new PreparedName(cluster, decider, decision, node);
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - createdNanos);
    }

    @Override
    public String toString() {
        return decider + ":" + decision;
    }
}
