package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement about a session's settings, prepared statements, cursors or notifications. */
public sealed interface SessionCommand extends Statement, Node.Leaf {

    /**
     * SET or RESET, in any spelling other than SET TRANSACTION and SET CONSTRAINTS.
     *
     * @param names the settings touched, in lower case, as {@code timezone}; none for RESET ALL. SET SESSION
     *     AUTHORIZATION touches {@code session_authorization} and then {@code role}
     * @param values the decoded items of the value; none for RESET, DEFAULT, FROM CURRENT and SESSION CHARACTERISTICS
     * @param reset whether the statement is RESET, or sets the default
     */
    record SetSetting(Span span, List<String> names, List<String> values, boolean local, boolean reset)
            implements SessionCommand {
        public boolean isResetAll() {
            return names.isEmpty();
        }
    }

    /** SHOW. The name is as in {@link SetSetting}, or {@code all}. */
    record Show(Span span, String name) implements SessionCommand {}

    /** PREPARE. */
    record Prepare(Span span, String name, List<TypeName> types, Statement body) implements SessionCommand {
        @Override
        public List<Node> children() {
            return Children.of(types, body);
        }
    }

    /** EXECUTE. */
    record Execute(Span span, String name, List<Expression> arguments) implements SessionCommand {
        @Override
        public List<Node> children() {
            return Children.of(arguments);
        }
    }

    /** DEALLOCATE. The name is null for ALL. */
    record Deallocate(Span span, @Nullable String name) implements SessionCommand {}

    /** DISCARD. */
    record Discard(Span span, Discarded target) implements SessionCommand {}

    /** What {@link Discard} drops. */
    enum Discarded {
        ALL,
        PLANS,
        SEQUENCES,
        TEMPORARY
    }

    /** DECLARE. {@code scroll} is null unless SCROLL or NO SCROLL is given. */
    record Declare(
            Span span,
            String name,
            boolean binary,
            @Nullable Boolean scroll,
            boolean hold,
            Query query) implements SessionCommand {
        @Override
        public List<Node> children() {
            return List.of(query);
        }
    }

    /**
     * FETCH or MOVE. NEXT is forward 1, PRIOR backward 1, FIRST absolute 1 and LAST absolute -1.
     *
     * @param count may be negative; {@link Long#MAX_VALUE} for ALL
     */
    record Fetch(Span span, String cursor, boolean move, Direction direction, long count) implements SessionCommand {}

    /** How {@link Fetch} counts. */
    enum Direction {
        FORWARD,
        BACKWARD,
        ABSOLUTE,
        RELATIVE
    }

    /** CLOSE. The cursor is null for ALL. */
    record Close(Span span, @Nullable String cursor) implements SessionCommand {}

    /** LISTEN. */
    record Listen(Span span, String channel) implements SessionCommand {}

    /** UNLISTEN. The channel is null for {@code *}. */
    record Unlisten(Span span, @Nullable String channel) implements SessionCommand {}

    /** NOTIFY. */
    record Notify(Span span, String channel) implements SessionCommand {}
}
