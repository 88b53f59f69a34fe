package io.shardwright.router.statement;

import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.Formats;
import io.shardwright.router.wire.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A statement with all that the client said about running it.
 *
 * @param binding null for a statement of a simple query
 * @param maxRows how many rows to give before suspending; 0 for all
 * @param last whether an implicit transaction ends with this statement
 */
public record Request(ClientStatement sql, @Nullable Binding binding, int maxRows, boolean last) {
    /**
     * What a Bind adds to a statement.
     *
     * @param reusable whether the nodes should keep the statement prepared
     */
    public record Binding(Description description, List<Value> values, Formats formats, boolean reusable) {}

    public static Request simple(ClientStatement sql, boolean last) {
        return new Request(sql, null, 0, last);
    }

    /** The same statement in other words. */
    public Request reworded(ClientStatement words) {
        return new Request(words, binding, maxRows, last);
    }

    /** A statement of the router's that does a part of this one's work, with its parameters. It gives all its rows. */
    public Request part(String text) {
        return new Request(ClientStatement.of(text), binding, 0, false);
    }

    /** The same statement in words, or with values, that hold only for this run. */
    public Request forOneRun(ClientStatement reworded, List<Value> values) {
        return new Request(
                reworded,
                binding == null ? null : new Binding(binding.description, values, binding.formats, false),
                maxRows,
                last);
    }

    public Request withAllRows() {
        return new Request(sql, binding, 0, last);
    }

    public int[] parameterTypes() {
        return (binding == null ? Description.NOTHING : binding.description).parameterTypes();
    }

    /** Null for a simple query, which has not been described, and for a statement that returns no rows. */
    public @Nullable List<Field> columns() {
        return binding == null ? null : binding.description.columns();
    }

    public List<Value> values() {
        return binding == null ? List.of() : binding.values;
    }

    public Formats formats() {
        return binding == null ? Formats.TEXT : binding.formats;
    }
}
