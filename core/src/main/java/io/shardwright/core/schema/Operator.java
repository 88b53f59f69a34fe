package io.shardwright.core.schema;

/** An operator that is not built into PostgreSQL, with the function that it calls. */
public record Operator(String schema, String symbol, TableName function) {}
