package io.shardwright.sql.prune;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.schema.Column;
import io.shardwright.sql.plan.Arguments;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Optional;

/**
 * An expression without columns that a column is compared with, or is given.
 *
 * @param column it has a key type
 * @param fixed whether the expression stands in the schema, so that its literals are not among the statement's
 */
public record Operand(Expression expression, Column column, Use use, boolean fixed) {
    private static final Arguments NO_ARGUMENTS = new Arguments(List.of(), Optional.empty());

    /** What is done with the value. Assignment rounds and trims, and keeps a NULL; comparison does neither. */
    public enum Use {
        COMPARED,
        COMPARED_AS_ARRAY,
        ASSIGNED
    }

    /** The values as the statement's text has them, with no parameter bound and no time zone known. */
    public Optional<List<KeyValue>> values() {
        return values(new Constants(null, NO_ARGUMENTS));
    }

    /** Empty if only PostgreSQL can tell. The list has no value for a compared NULL, which matches nothing. */
    public Optional<List<KeyValue>> values(Constants given) {
        Constants constants = fixed ? new Constants(null, given.arguments()) : given;
        return Optional.ofNullable(
                switch (use) {
                    case COMPARED ->
                        constants.compared(expression, column.keyType().orElseThrow());
                    case COMPARED_AS_ARRAY ->
                        constants.elements(expression, column.keyType().orElseThrow());
                    case ASSIGNED -> constants.assigned(expression, column);
                });
    }
}
