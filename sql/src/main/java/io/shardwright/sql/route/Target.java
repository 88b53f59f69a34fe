package io.shardwright.sql.route;

/** Where a statement goes, given its literals and arguments. */
public sealed interface Target {
    /** It only reads reference tables, so every node can run it as it is. */
    record AnyNode() implements Target {}

    /** This node can run it as it is. */
    record OneNode(String node) implements Target {}

    /** No node can run it as it is. */
    record NeedsPlan() implements Target {}
}
