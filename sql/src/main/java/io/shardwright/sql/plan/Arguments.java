package io.shardwright.sql.plan;

import io.shardwright.core.key.KeyValue;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a client bound to a statement's parameters, and the session state that gives literals their meaning.
 *
 * @param zone the session's time zone, unless it is one that only PostgreSQL can interpret
 * @param found the shard keys that global indexes have given for this run of the statement
 * @param rowNodes by their positions, the rows of an INSERT's VALUES that go to other nodes than those of their keys
 * @param located for some ids, the node that has the row; empty if no node has
 * @param local references that lead only to rows on the nodes where they are stored
 */
public record Arguments(
        List<Parameter> parameters,
        Optional<ZoneId> zone,
        Map<IndexQuery, List<List<KeyValue>>> found,
        Map<Integer, String> rowNodes,
        Map<RowId, Optional<String>> located,
        Set<References> local,
        SessionValues session) {
    public Arguments(List<Parameter> parameters, Optional<ZoneId> zone) {
        this(parameters, zone, Map.of(), Map.of(), Map.of(), Set.of(), SessionValues.UNKNOWN);
    }

    public Arguments withFound(Map<IndexQuery, List<List<KeyValue>>> keys) {
        return new Arguments(parameters, zone, keys, rowNodes, located, local, session);
    }

    public Arguments withRowNodes(Map<Integer, String> nodes) {
        return new Arguments(parameters, zone, found, nodes, located, local, session);
    }

    public Arguments withLocated(Map<RowId, Optional<String>> rows) {
        return new Arguments(parameters, zone, found, rowNodes, rows, local, session);
    }

    public Arguments withLocal(Set<References> references) {
        return new Arguments(parameters, zone, found, rowNodes, located, references, session);
    }

    public Arguments withSession(SessionValues values) {
        return new Arguments(parameters, zone, found, rowNodes, located, local, values);
    }

    /** Whether the statement's nodes depend on where some rows were found to be. */
    public boolean restOnLookups() {
        return !found.isEmpty() || !located.isEmpty();
    }

    /**
     * One bound value.
     *
     * @param type the OID of the type that PostgreSQL gave the parameter; for a domain, that of its base type
     * @param value in PostgreSQL's binary form or as UTF-8 text; null for NULL
     */
    public record Parameter(int type, boolean binary, byte @Nullable [] value) {}
}
