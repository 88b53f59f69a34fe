package io.shardwright.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement that reads or writes rows. */
public sealed interface Dml extends Statement permits Query, Dml.Write {
    @Nullable
    With with();

    /** INSERT, UPDATE, DELETE or MERGE. */
    sealed interface Write extends Dml {
        FromItem.TableRef target();

        Clause<SelectItem> returning();
    }

    /**
     * INSERT.
     *
     * @param columns spans the parentheses
     * @param source null for DEFAULT VALUES
     * @param sourceSpan the source, or the words DEFAULT VALUES
     */
    record Insert(
            Span span,
            @Nullable With with,
            FromItem.TableRef target,
            Clause<TargetColumn> columns,
            Overriding overriding,
            @Nullable Query source,
            Span sourceSpan,
            @Nullable OnConflict onConflict,
            Clause<SelectItem> returning)
            implements Write {
        @Override
        public List<Node> children() {
            return Children.of(with, target, columns, source, onConflict, returning);
        }
    }

    /** UPDATE. */
    record Update(
            Span span,
            @Nullable With with,
            FromItem.TableRef target,
            Clause<Assignment> set,
            Clause<FromItem> from,
            Clause<Expression> where,
            Clause<SelectItem> returning)
            implements Write {
        @Override
        public List<Node> children() {
            return Children.of(with, target, set, from, where, returning);
        }
    }

    /** DELETE. */
    record Delete(
            Span span,
            @Nullable With with,
            FromItem.TableRef target,
            Clause<FromItem> using,
            Clause<Expression> where,
            Clause<SelectItem> returning)
            implements Write {
        @Override
        public List<Node> children() {
            return Children.of(with, target, using, where, returning);
        }
    }

    /** MERGE. */
    record Merge(
            Span span,
            @Nullable With with,
            FromItem.TableRef target,
            FromItem source,
            Expression on,
            List<MergeWhen> whens,
            Clause<SelectItem> returning)
            implements Write {
        @Override
        public List<Node> children() {
            return Children.of(with, target, source, on, whens, returning);
        }
    }

    /**
     * A column that is written.
     *
     * @param partial whether only a field or element of it is written
     */
    record TargetColumn(Span span, String name, boolean partial, List<Expression> subscripts) implements Node {
        @Override
        public List<Node> children() {
            return Children.of(subscripts);
        }
    }

    /**
     * {@code a = value} or {@code (a, b) = value}.
     *
     * @param multiple whether the columns are in parentheses, so that the value is a row or a subquery
     */
    record Assignment(Span span, List<TargetColumn> columns, boolean multiple, Expression value) implements Node {
        @Override
        public List<Node> children() {
            return Children.of(columns, value);
        }
    }

    /**
     * ON CONFLICT. The action is DO NOTHING if {@code set} is absent.
     *
     * @param target the indexed columns and expressions
     */
    record OnConflict(
            Span span,
            Clause<Expression> target,
            Clause<Expression> targetWhere,
            @Nullable String constraint,
            Clause<Assignment> set,
            Clause<Expression> where)
            implements Node {
        @Override
        public List<Node> children() {
            return Children.of(target, targetWhere, set, where);
        }
    }

    /**
     * A WHEN of MERGE.
     *
     * @param condition spans {@code AND condition}
     * @param values null unless the action is an INSERT with VALUES
     */
    record MergeWhen(
            Span span,
            Match match,
            Clause<Expression> condition,
            MergeAction action,
            Clause<Assignment> set,
            Clause<TargetColumn> columns,
            Overriding overriding,
            QueryBody.@Nullable ValuesRow values)
            implements Node {
        @Override
        public List<Node> children() {
            return Children.of(condition, set, columns, values);
        }
    }

    /** Which rows a {@link MergeWhen} applies to. A plain NOT MATCHED is by target. */
    enum Match {
        MATCHED,
        NOT_MATCHED_BY_TARGET,
        NOT_MATCHED_BY_SOURCE
    }

    /** What a {@link MergeWhen} does. */
    enum MergeAction {
        INSERT,
        UPDATE,
        DELETE,
        NOTHING
    }

    /** The OVERRIDING clause of an INSERT. */
    enum Overriding {
        NONE,
        SYSTEM_VALUE,
        USER_VALUE
    }
}
