package io.shardwright.cluster.commit;

import java.util.Optional;

/**
 * The name under which one node holds a prepared transaction: all that recovery needs to finish it. It includes the
 * participant because names are unique in a server, and two nodes may be databases of one server.
 *
 * @param decision the key of the decision's row on the decider
 */
record PreparedName(String cluster, String decider, String decision, String participant) {
    private static final String FORMAT = "shardwright1";

    /** Empty for the prepared transactions of other programs. */
    static Optional<PreparedName> parse(String gid) {
        String[] parts = gid.split(":", -1);
        return parts.length == 5 && parts[0].equals(FORMAT)
                ? Optional.of(new PreparedName(parts[1], parts[2], parts[3], parts[4]))
                : Optional.empty();
    }

    @Override
    public String toString() {
        return String.join(":", FORMAT, cluster, decider, decision, participant);
    }
}
