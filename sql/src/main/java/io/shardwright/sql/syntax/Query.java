package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A whole query. In {@code (SELECT ...) ORDER BY a} the body is itself a query; PostgreSQL reads the clauses of both as
 * if they were one query's.
 *
 * @param span includes the parentheses around it, if any
 * @param bare the span without them
 * @param limit LIMIT or FETCH; it has no item for {@code LIMIT ALL}, nor for {@code FETCH FIRST ROW ONLY}
 * @param impliedOne whether the limit is a FETCH without a count
 */
public record Query(
        Span span,
        Span bare,
        @Nullable With with,
        QueryBody body,
        Clause<SortItem> orderBy,
        Clause<Expression> limit,
        boolean impliedOne,
        boolean withTies,
        Clause<Expression> offset,
        Clause<Locking> locking)
        implements Dml, QueryBody {
    @Override
    public List<Node> children() {
        return Children.sorted(with, body, orderBy, limit, offset, locking);
    }

    /**
     * FOR UPDATE or one of its weaker kin.
     *
     * @param strength {@code update}, {@code no key update}, {@code share} or {@code key share}
     */
    public record Locking(Span span, String strength, List<Name> tables, boolean noWait, boolean skipLocked)
            implements Node.Leaf {

        /** Whether it covers the item of FROM that has this name. */
        public boolean appliesTo(String name) {
            return tables.isEmpty()
                    || tables.stream().anyMatch(table -> table.simple().equals(name));
        }
    }
}
